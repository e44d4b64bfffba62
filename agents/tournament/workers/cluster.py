"""Playing chunks on a Ray cluster. The nodes need uno-env, and get the players from here."""

import dataclasses
import functools
import importlib.util
import itertools
import logging
import os
import shutil
import socket
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from uno_env import Rules, UnoError, __version__
from uno_env.support.errors import quoted

from ...players.faults import Fault, Handling
from ...run_files import code_file
from ..entrants import Entrant, check_unchanged, load_again
from ..plan import TournamentPlan
from ..play import ChunkRunner, Played
from ..schedule import Chunk

_CHUNKS_AHEAD = 4
_RETRIES = 10
_SECONDS_TO_CONNECT, _FIRST_NOTICE_SECONDS = 5, 60
_ON_EVERY_NODE = ("uno_env", "uno_agents")


def check_cluster(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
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


def play_on_cluster(
    plan: TournamentPlan, address: str, notify: Callable[[str], None], chunks: Iterator[Chunk]
) -> Generator[tuple[Chunk, Played | Fault], None, None]:
    """Each chunk with its result, in order. Ray plays again what a lost worker or node held."""
    # Under `uv run`, Ray would upload the current folder and look for its project in our parcel.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    import ray

    def count_cores() -> int:
        return int(ray.cluster_resources().get("CPU", 0))

    with tempfile.TemporaryDirectory() as parcel:
        entrants = tuple(_pack(each, Path(parcel), n) for n, each in enumerate(plan.entrants))
        files = {"working_dir": parcel} if any(each.source for each in entrants) else None
        try:
            ray.init(address, runtime_env=files, logging_level=logging.ERROR, log_to_driver=False)
        except ConnectionError as error:
            raise _no_cluster(address, error) from None
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise UnoError(
                f"Ray refused to join the cluster at {address}: {str(error).rstrip('.')}. Mend "
                "that, or leave out --ray-address."
            ) from None
        task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_play)
        running: deque[tuple[Chunk, Any]] = deque()
        try:
            notify(f"Joined the Ray cluster. Cores: {count_cores()}.")
            while True:
                # Asked anew each time, since nodes come and go.
                room = _CHUNKS_AHEAD * max(1, count_cores())
                for chunk in itertools.islice(chunks, max(0, room - len(running))):
                    reference = task.remote(__version__, plan.rules, entrants, plan.handling, chunk)
                    running.append((chunk, reference))
                if not running:
                    return
                chunk, reference = running.popleft()
                seconds = _FIRST_NOTICE_SECONDS
                while not ray.wait([reference], timeout=seconds)[0]:
                    notify(
                        f"Still waiting for games of {chunk.lineup}. If a player hangs, set "
                        "--decision-seconds."
                    )
                    seconds *= 4
                yield chunk, ray.get(reference)
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", None) or error).strip().splitlines()[-1]
            raise UnoError(
                f"The cluster could not play a chunk: {cause} Every node needs uno-env "
                f"{__version__} and whatever the players import or read. "
                "The games so far are saved."
            ) from None
        finally:
            ray.shutdown()


def _no_cluster(address: str, error: Exception) -> UnoError:
    return UnoError(
        f"Cannot join a Ray cluster at {address}: {str(error).rstrip('.')}. "
        "Start one with `ray start --head`, and give the address that it prints."
    )


def _pack(entrant: Entrant, parcel: Path, number: int) -> Entrant:
    """Copy the entrant's files into the parcel, which is a worker's current folder."""
    if entrant.source is None or entrant.is_object:
        return entrant
    if entrant.module:
        _copy_imported(entrant, Path.cwd(), parcel)
        return dataclasses.replace(entrant, source=None)
    place = Path(f"player-{number}", entrant.source.name)
    (parcel / place.parent).mkdir()
    if entrant.is_code:
        _copy_imported(entrant, entrant.source.resolve().parent, parcel / place.parent)
    if entrant.code:
        from ...models.checkpoint import read_tensors

        helpers = Path(read_tensors(entrant.source).facts["code"]["folder"])
        for folder in (entrant.code.resolve().parent, helpers):
            _copy_imported(entrant, folder, parcel / place.parent)
        shutil.copyfile(entrant.code, code_file(parcel / place))
    shutil.copyfile(entrant.source, parcel / place)
    check_unchanged(entrant, parcel / place)
    return dataclasses.replace(entrant, spec=entrant.spec_at(place.as_posix()), source=place)


def _copy_imported(entrant: Entrant, folder: Path, target: Path) -> None:
    """Copy the modules that were imported from `folder`: a player's helpers."""
    for name in entrant.facts.modules:
        if name.partition(".")[0] not in _ON_EVERY_NODE:
            path = name.replace(".", "/")
            for file in (f"{path}.py", f"{path}/__init__.py"):
                if (folder / file).is_file():
                    (target / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(folder / file, target / file)


def _play(
    version: str, rules: Rules, entrants: tuple[Entrant, ...], handling: Handling, chunk: Chunk
) -> Played | Fault:
    if version != __version__:
        raise UnoError(f"A node has uno-env {__version__}.")
    return _runner(rules, entrants, handling).attempt(chunk)


@functools.lru_cache(maxsize=1)
def _runner(rules: Rules, entrants: tuple[Entrant, ...], handling: Handling) -> ChunkRunner:
    return ChunkRunner(rules, load_again(entrants, rules, handling))
