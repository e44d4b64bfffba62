"""A user's player in a process of its own. That contains accidents; it is no sandbox."""

import contextlib
import dataclasses
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import psutil
from numba.core import event

from uno_env import Policy, UnoError
from uno_env.history import Context, Event
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from ..support.cores import available_memory, total_memory
from ..support.processes import Child
from ..support.storage import file_hash
from ..support.terminal import notify
from ..support.user_code import describe_exception
from ..support.user_code.dependencies import ABSENT, DependencyRecorder, portable
from ..support.user_code.imports import user_modules
from .faults import FatalFault, FaultPolicy, PlayerFault, ProcessKilled, ProcessLost
from .player import Player, PlayerInfo
from .spec import Spec

Result = TypeVar("Result")

# Under `--decision-seconds`, loading the player may take this long, or that limit if it is longer.
LOADING_SECONDS = 120
FIRST_NOTICE_SECONDS = 15
# Without `--player-memory`, a player is ended when it holds a large share of the machine's memory,
# and less than the least share is free.
_LARGE_SHARE, _LEAST_FREE_SHARE = 0.1, 0.04
_POLL_SECONDS = 0.05
_SECONDS_BEFORE_STOPPING = 2  # a call that ends this soon is not interrupted by a stop request


class SubprocessPlayer(Player):
    """A player whose policy lives in a subprocess, under the limits of its fault policy.

    `make()` returns the policy there. The process starts when it is needed, and again after it was
    lost or closed. Call `load` first, unless `info` is known from an earlier load. A search's hooks
    are not forwarded, so run a search in the subprocess, by `call`.

    The parent sends `(function, arguments)`, and the subprocess answers `("result", value)` or
    `("error", exception)`. Before that it may ask for `("history", row)`, or stop and start the
    clock with `("untimed", 1)` and `("untimed", -1)`.
    """

    def __init__(
        self,
        make: Callable[[], Policy],
        label: str,
        fault_policy: FaultPolicy,
        spec: str,
        info: PlayerInfo | None = None,
    ):
        super().__init__(None, label, fault_policy, spec)
        self._set_info(info or PlayerInfo())
        self._make, self._module = make, Spec.parse(spec).module
        self.time_limit = fault_policy.decision_seconds
        self._child: Child | None = None
        self._pinned: dict[Path, str | None] = {}
        self._next_notice, self._next_memory_check = FIRST_NOTICE_SECONDS, 0.0

    def load(self) -> None:
        """Make the policy for the first time, learn what it can do, and pin its source files.

        Raises `UnoError` if the loader refuses the player, and `ProcessLost` on a crash or a hang.
        """
        with contextlib.suppress(ProcessKilled):
            self._start()
        self._start()
        self._set_info(self.call(_describe_process, self._module, decisions=math.inf))
        sources = [self.source, *(each for each in self.info.files if each.suffix == ".py")]
        self._pinned |= {file: file_hash(file) for file in sources if file}

    def pin(self, file: Path | None, sha256: str | None) -> None:
        """Require `file` to have this hash at each restart, so that the same player is loaded."""
        if file is not None:
            self._pinned[file] = sha256

    def ask(
        self, method: str, compact: Array, masks: Array, context: Context | None, *more: Any
    ) -> Any:
        return self.call(Player.ask, method, compact, masks, context, *more, decisions=len(masks))

    def forget(self, keys: Array) -> None:
        self.call(Player.forget, keys, decisions=max(len(keys), 1))

    def call(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        decisions: float = 1,
        retry: bool = True,
    ) -> Result:
        """Call `function` in the subprocess, and copy back its changes to generators and notes."""
        if retry:
            with contextlib.suppress(ProcessKilled):
                return self.call(function, *arguments, decisions=decisions, retry=False)
        if self.load_failure is not None:
            raise FatalFault(self.load_failure)
        try:
            self._start()
        except ProcessKilled:
            raise
        except (UnoError, ProcessLost) as error:
            raise FatalFault(f"could not be loaded: {error}") from None
        self._send((function, [_pack(each) for each in arguments]))
        context = next((each for each in arguments if isinstance(each, Context)), None)
        result, changes = self._wait(self.time_limit and self.time_limit * decisions, context)
        for argument, change in zip(arguments, changes, strict=True):
            _apply_change(argument, change)
        return cast(Result, result)

    def recording_inputs(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()  # the subprocess records them all the time

    def close(self) -> None:
        if self._child is not None:
            self._child.stop()
            self._child = None
            self.restarts += 1

    def _start(self) -> None:
        """Start the process and make the policy, unless it is running."""
        if self._child is not None:
            return
        for file, sha256 in self._pinned.items():
            if not (file.is_file() and file_hash(file) == sha256):
                raise UnoError(f"{file} changed after play began. Give a copy that stays as it is.")
        self._child = Child(_serve, self._make)
        try:
            self._wait(self.time_limit and max(self.time_limit, LOADING_SECONDS))
        except BaseException:
            self.close()
            raise

    def _send(self, message: object) -> None:
        assert self._child is not None
        with contextlib.suppress(OSError):  # the wait finds out how it ended
            self._child.pipe.send(message)

    def _wait(self, seconds: float | None, context: Context | None = None) -> Any:
        """Return the subprocess's answer, and end the process if it is lost or on Ctrl-C."""
        try:
            return self._poll(seconds, context)
        except (ProcessLost, KeyboardInterrupt):
            self.close()
            raise

    def _poll(self, seconds: float | None, context: Context | None) -> Any:
        """Poll for the answer, while enforcing the limits and serving requests for histories."""
        child, spent, untimed_calls, last = self._child, 0.0, 0, time.monotonic()
        assert child is not None
        began = last
        while True:
            try:
                message = child.pipe.recv() if child.pipe.poll(_POLL_SECONDS) else None
            except (EOFError, OSError):
                raise _lost(child.exit_status(seconds=5)) from None
            now = time.monotonic()
            # A far longer gap than a poll's is time for which the command itself was suspended.
            spent += 0 if untimed_calls else min(now - last, 20 * _POLL_SECONDS)
            last = now
            if seconds is not None and spent > seconds:
                raise ProcessLost(
                    f"took more than {seconds:g} s, which --decision-seconds allows it."
                )
            if now >= self._next_memory_check:
                self._next_memory_check = now + _POLL_SECONDS
                self._check_memory(child.pid)
            match message:
                case "result", result:
                    return result
                case "error", error:
                    raise error
                case "untimed", change:
                    untimed_calls += change
                case "history", row:
                    self._send(_history_or_error(context, row))
                case None if (status := child.exit_status()) is not None and not child.pipe.poll():
                    raise _lost(status)  # a process that it started holds the pipe open
            stop = self.stop_request
            if stop and stop.is_set() and now > began + _SECONDS_BEFORE_STOPPING:
                raise KeyboardInterrupt
            if spent > self._next_notice:
                self._next_notice *= 4
                hint = " --decision-seconds sets a limit." if seconds is None else ""
                notify(f"Still waiting for {self.label}, after {spent:.0f} s.{hint}")

    def _check_memory(self, pid: int) -> None:
        """Raise `ProcessLost` if the process holds too much memory."""
        with contextlib.suppress(psutil.Error):
            held, limit = psutil.Process(pid).memory_info().rss, self.fault_policy.player_memory
            if limit is not None and held > limit * 1e9:
                raise ProcessLost(f"took more than {limit:g} GB, which --player-memory allows it.")
            total = total_memory()
            is_large = held > _LARGE_SHARE * total
            if limit is None and is_large and available_memory() < _LEAST_FREE_SHARE * total:
                raise ProcessLost(
                    "was using up the machine's memory. --player-memory sets another limit."
                )


def _lost(status: int | None) -> ProcessLost:
    """Return the error that describes how a process with this exit status ended."""
    if status is None:
        return ProcessLost("closed its pipe.")
    if status >= 0:
        return ProcessLost(f"exited with the status {status}.")
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    if name == "SIGKILL":
        return ProcessKilled("was killed by SIGKILL, perhaps for its memory.")
    if name == "SIGTERM":
        return ProcessKilled("was killed by SIGTERM.")
    return ProcessLost(f"crashed with {name}.")


class _RngState(NamedTuple):
    """A generator as it crosses the pipe. Pickling it may lose the seeds that it spawns from."""

    seeds: Any
    state: Any


def _pack(argument: object) -> object:
    """Return a call's argument in the form in which it is sent to the subprocess."""
    if isinstance(argument, np.random.Generator):
        return _RngState(argument.bit_generator.seed_seq, argument.bit_generator.state)
    if isinstance(argument, Context):  # histories are long and seldom read, so they go on request
        return dataclasses.replace(argument, history=_history_from_parent)
    return argument


def _unpack(sent: object) -> object:
    """Return the argument that `_pack` was given."""
    if not isinstance(sent, _RngState):
        return sent
    rng = np.random.default_rng(sent.seeds)
    rng.bit_generator.state = sent.state
    return rng


def _change_of(argument: object) -> object:
    """Return what a call may have changed in an argument: a generator's state, or notes."""
    if isinstance(argument, np.random.Generator):
        return _pack(argument)
    return argument.notes if isinstance(argument, Context) else None


def _apply_change(argument: object, change: Any) -> None:
    """Change the parent's argument as the subprocess changed its copy."""
    if isinstance(argument, np.random.Generator):
        argument.bit_generator.state = change.state
        seeds: Any = argument.bit_generator.seed_seq
        seeds.spawn(change.seeds.n_children_spawned - seeds.n_children_spawned)
    elif isinstance(argument, Context):
        argument.notes.update(change)


def _history_or_error(context: Context | None, row: int) -> list[Event] | UnoError:
    if context is None:
        return UnoError("This context is out of date. Call its history inside act.")
    try:
        return context.history(row)
    except UnoError as error:
        return error


# The rest runs in the player's process, which has one parent.
_parent: Connection
_own_pid = 0
_pipe_lock = threading.RLock()  # the player may have threads


def _describe_process(player: Player, module: str | None) -> PlayerInfo:
    """Return the player's `info`, with the files and variables that this process has read."""
    inputs = player.inputs()
    opened = {Path(name) for name, digest in inputs.files if digest != ABSENT}
    source = getattr(sys.modules.get(module or ""), "__file__", None)
    return player.info._replace(
        files=tuple(sorted(filter(Path.is_file, opened | {*user_modules().values()}))),
        module_file=Path(source) if source and source.endswith(".py") else None,
        variables=portable(inputs.variables),
    )


def _history_from_parent(row: int) -> list[Event]:
    with _pipe_lock:
        _parent.send(("history", row if hasattr(row, "__index__") else quoted(row)))
        history: list[Event] | UnoError = _parent.recv()
    if isinstance(history, UnoError):
        raise history
    return history


class _Compiling(event.Listener):
    """Stops the decision clock while Numba compiles, which is mostly our own engine's work."""

    def on_start(self, _: object) -> None:
        _tell_parent("untimed", 1)

    def on_end(self, _: object) -> None:
        _tell_parent("untimed", -1)


@contextlib.contextmanager
def untimed() -> Iterator[None]:
    """Stop the clock of `--decision-seconds`, if this is a player's own process."""
    _tell_parent("untimed", 1)
    try:
        yield
    finally:
        _tell_parent("untimed", -1)


def _tell_parent(kind: str, content: object) -> None:
    """Send a message to the parent, if this is a player's own process."""
    if os.getpid() == _own_pid:  # and not one that the player has forked
        with _pipe_lock:
            _parent.send((kind, content))


def _serve(pipe: Connection, make: Callable[[], Policy]) -> None:
    """Run the subprocess: make the player, then answer the parent's calls for ever."""
    global _parent, _own_pid
    _parent, _own_pid = pipe, os.getpid()
    with contextlib.suppress(OSError):  # Linux then kills it first, if memory runs out
        Path("/proc/self/oom_score_adj").write_text("1000")
    event.register("numba:compiler_lock", _Compiling())
    with DependencyRecorder() as recorder:
        try:
            player = Player(make())
        except UnoError as error:
            _tell_parent("error", UnoError(str(error)))  # a subclass may not survive pickling
            return
        player.recorder = recorder
        answer: tuple[str, object] = "result", None
        while True:
            with contextlib.suppress(OSError, AttributeError, ValueError):
                sys.stdout.flush()  # the process ends by being killed, which flushes nothing
            _tell_parent(*answer)
            answer = _answer(player, *pipe.recv())


def _answer(player: Player, function: Callable[..., Any], sent: list[Any]) -> tuple[str, object]:
    """Make one call for the parent, and return the message that answers it."""
    arguments = [_unpack(each) for each in sent]
    try:
        return "result", (player.call(function, *arguments), [*map(_change_of, arguments)])
    except PlayerFault as fault:
        return "error", fault
    except BaseException as error:
        return "error", PlayerFault(f"{describe_exception(error)}.")
