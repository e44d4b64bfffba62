"""Playing chunks on a Ray cluster. The nodes need uno-env, and get the players from here."""

import contextlib
import dataclasses
import functools
import importlib.util
import itertools
import logging
import os
import socket
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from uno_env import Rules, UnoError, __version__
from uno_env.support.errors import quoted

from ...players.faults import FaultPolicy
from ...support.terminal import notify
from ..entrants import Entrant, load_in_worker
from ..plan import TournamentPlan
from ..play import ChunkRunner, JobResults, Work
from ..schedule import Chunk
from .parcel import pack

_CHUNKS_AHEAD = 4
_RETRIES = 10
_SECONDS_TO_CONNECT, _FIRST_NOTICE_SECONDS = 5, 60


class Cluster:
    """A Ray cluster, which is joined for the first games and left on `close`.

    Raises `UnoError` at once if Ray is not installed, or nothing listens at the address.
    """

    def __init__(self, address: str):
        _check_address(address)
        self._address, self._session = address, contextlib.ExitStack()
        # Each player whose files the nodes have, with the spec and the path that they load it by.
        self._packed: dict[tuple[Any, ...], Entrant] = {}

    def play(self, plan: TournamentPlan, work: Work, chunks: Iterator[Any]) -> JobResults:
        """Do `work` on the chunks, and yield each with its result, in order.

        Ray plays again what a lost worker or node held.
        """
        # Under `uv run`, Ray would upload the current folder and look for its project in a parcel.
        os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        import ray

        # The nodes share no folder.
        chunks = (
            dataclasses.replace(e, journals={}) if isinstance(e, Chunk) else e for e in chunks
        )
        entrants = self._send(plan.entrants)
        task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_play)
        running: deque[tuple[Any, Any]] = deque()
        try:
            while True:
                # Asked anew each time, since nodes come and go.
                room = _CHUNKS_AHEAD * max(1, _count_cores())
                for chunk in itertools.islice(chunks, max(0, room - len(running))):
                    reference = task.remote(
                        __version__, plan.rules, entrants, plan.fault_policy, work, chunk
                    )
                    running.append((chunk, reference))
                if not running:
                    return
                chunk, reference = running[0]
                seconds = _FIRST_NOTICE_SECONDS
                while not ray.wait([reference], timeout=seconds)[0]:
                    awaited = f"games of {chunk.lineup}" if isinstance(chunk, Chunk) else "a node"
                    notify(
                        f"Still waiting for {awaited}. If a player hangs, set --decision-seconds."
                    )
                    seconds *= 4
                running.popleft()
                yield chunk, ray.get(reference)
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", None) or error).strip().splitlines()[-1]
            raise UnoError(
                f"The cluster could not play a chunk: {cause} Every node needs uno-env "
                f"{__version__} and whatever the players import or read. "
                "The games so far are saved."
            ) from None
        finally:
            if running:  # leaving ends them
                self.close()

    def close(self) -> None:
        self._session.close()
        self._packed = {}

    def _send(self, entrants: Sequence[Entrant]) -> tuple[Entrant, ...]:
        """Return the entrants as the nodes load them, once the nodes have their files.

        Ray takes a parcel only on joining, so a player with new files makes this join anew.
        """
        keys = [(each.spec, each.sha256, each.is_object, each.info.files) for each in entrants]
        pairs = list(zip(keys, entrants, strict=True))
        if not self._packed or any(e.source and key not in self._packed for key, e in pairs):
            self.close()
            parcel = self._session.enter_context(tempfile.TemporaryDirectory())
            packed = {key: pack(each, Path(parcel), n) for n, (key, each) in enumerate(pairs)}
            self._join(parcel if any(each.source for each in packed.values()) else None)
            self._packed = packed
        sent = ((each, self._packed.get(key, each)) for key, each in pairs)
        return tuple(dataclasses.replace(e, spec=far.spec, source=far.source) for e, far in sent)

    def _join(self, parcel: str | None) -> None:
        import ray

        files = {"working_dir": parcel} if parcel else None
        address = self._address
        try:
            ray.init(address, runtime_env=files, logging_level=logging.ERROR, log_to_driver=False)
        except ConnectionError as error:
            raise _no_cluster(address, error) from None
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise UnoError(
                f"Ray refused to join the cluster at {address}: {str(error).rstrip('.')}. Mend "
                "that, or leave out --ray-address."
            ) from None
        self._session.callback(ray.shutdown)
        notify(f"Joined the Ray cluster. Cores: {_count_cores()}.")


def _count_cores() -> int:
    import ray

    return int(ray.cluster_resources().get("CPU", 0))


def _check_address(address: str) -> None:
    """Raise `UnoError` if Ray is not installed, or nothing listens at the address.

    Ray itself would retry a wrong address for minutes.
    """
    if not importlib.util.find_spec("ray"):
        raise UnoError('--ray-address needs Ray. Install the extra: pip install ".[ray]"')
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise UnoError(f"--ray-address takes HOST:PORT or auto, not {quoted(address)}.")
    try:
        socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise _no_cluster(address, error) from None


def _no_cluster(address: str, error: Exception) -> UnoError:
    return UnoError(
        f"Cannot join a Ray cluster at {address}: {str(error).rstrip('.')}. "
        "Start one with `ray start --head`, and give the address that it prints."
    )


def _play(
    version: str,
    rules: Rules,
    entrants: tuple[Entrant, ...],
    fault_policy: FaultPolicy,
    work: Work,
    chunk: Any,
) -> Any:
    """Do `work` as a Ray task. `version` is that of uno-env on the machine that sent it."""
    if version != __version__:
        raise UnoError(f"A node has uno-env {__version__}.")
    return work(_runner(rules, entrants, fault_policy), chunk)


@functools.lru_cache(maxsize=1)
def _runner(rules: Rules, entrants: tuple[Entrant, ...], fault_policy: FaultPolicy) -> ChunkRunner:
    """Return a worker's runner, which is cached so that the players are loaded only once."""
    return ChunkRunner(rules, load_in_worker(entrants, rules, fault_policy))
