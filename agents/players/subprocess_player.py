"""A user's player in a process of its own. That contains accidents; it is no sandbox."""

import contextlib
import dataclasses
import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil
from numba.core import event

from uno_env import Rules, UnoError
from uno_env.history import Context, Event
from uno_env.support.errors import quoted

from ..support.cores import available_memory, total_memory
from ..support.processes import Child
from ..support.storage import file_hash
from ..support.terminal import notify
from ..support.user_code import raised
from .faults import STRICT, Handling, Killed, Lost, Trouble, Unusable
from .inputs import watch_process
from .loader import load

Result = TypeVar("Result")

# Under `--decision-seconds`, loading the player may take this long, or that limit if it is longer.
LOADING_SECONDS = 120
FIRST_NOTICE_SECONDS = 15
# Without `--player-memory`, a player is ended when less than the first share of the machine's
# memory is free, and it holds more than the second.
_LAST_RESERVE, _LARGE_SHARE = 0.04, 0.1
_TICK, _SECONDS_BEFORE_STOPPING = 0.05, 2
_DONE, _TROUBLE, _REFUSED, _HISTORY, _UNTIMED = range(5)


class Apart:
    """A user's player that runs in a subprocess, under the limits of `handling`.

    The process starts when it is needed, and again after it was lost or closed.
    """

    def __init__(
        self,
        label: str,
        spec: str,
        rules: Rules,
        trust_code: bool = False,
        handling: Handling = STRICT,
    ):
        self.label, self._handling = label, handling
        self._load = functools.partial(load, spec, rules, trust_code=trust_code)
        self.endings = 0  # how many times its process has ended
        self.stop_request = threading.Event()  # once this is set, a long wait is given up
        self._child: Child | None = None
        self._pinned: dict[Path, str | None] = {}
        self._patience, self._next_weighing = FIRST_NOTICE_SECONDS, 0.0

    def pin(self, file: Path | None, sha256: str | None) -> None:
        """Require `file` to have this hash at each restart, so that the same player is loaded."""
        if file is not None:
            self._pinned[file] = sha256

    def start(self) -> None:
        """Start the process and load the player, unless it is running.

        Raises `UnoError` if the loader refuses the player, and `Lost` on a crash or a hang.
        """
        if self._child is not None:
            return
        for file, sha256 in self._pinned.items():
            if not (file.is_file() and file_hash(file) == sha256):
                raise UnoError(f"{file} changed after play began. Give a copy that stays as it is.")
        self._child, limit = Child(_serve, self._load), self._handling.decision_seconds
        try:
            self._wait(limit and max(limit, LOADING_SECONDS))
        except BaseException:
            self.close()
            raise

    def run(
        self, function: Callable[..., Result], *arguments: Any, seconds: float | None = None
    ) -> Result:
        """Return `function(player, *arguments)`, called in the subprocess within `seconds`."""
        try:
            self.start()
        except Killed:
            raise
        except (UnoError, Lost) as error:
            raise Unusable(f"could not be loaded: {error}") from None
        contexts = [each for each in arguments if isinstance(each, Context)]
        self._send((function, [_for_the_pipe(each) for each in arguments]))
        return cast(Result, self._wait(seconds, *contexts))

    def close(self) -> None:
        if self._child is not None:
            self._child.stop()
            self._child, self.endings = None, self.endings + 1

    def _send(self, message: object) -> None:
        assert self._child is not None
        with contextlib.suppress(OSError):  # the wait finds out how it ended
            self._child.pipe.send(message)

    def _wait(self, seconds: float | None, context: Context | None = None) -> Any:
        """Return the subprocess's answer, and end the process if it is lost or on Ctrl-C."""
        try:
            return self._answer(seconds, context)
        except (Lost, KeyboardInterrupt):
            self.close()
            raise

    def _answer(self, seconds: float | None, context: Context | None) -> Any:
        """Poll for the answer, while enforcing the limits and serving requests for histories."""
        child, spent, untimed_calls, last = self._child, 0.0, 0, time.monotonic()
        assert child is not None
        began = last
        content: Any
        while True:
            try:
                kind, content = child.pipe.recv() if child.pipe.poll(_TICK) else (None, None)
            except (EOFError, OSError):
                raise _ending(child.exit_status(seconds=5)) from None
            now = time.monotonic()
            # A longer gap than any tick is time for which the command itself was suspended.
            spent, last = spent + (not untimed_calls) * min(now - last, 20 * _TICK), now
            if seconds is not None and spent > seconds:
                raise Lost(f"took more than {seconds:g} s, which --decision-seconds allows it.")
            if now >= self._next_weighing:
                self._next_weighing = now + _TICK
                self._weigh(child.pid)
            if kind == _DONE:
                return content
            if kind == _TROUBLE:
                raise content
            if kind == _REFUSED:
                raise UnoError(content)
            if kind == _UNTIMED:
                untimed_calls += content
            elif kind == _HISTORY and context is not None:
                self._send(_history_or_error(context, content))
            elif (status := child.exit_status()) is not None and not child.pipe.poll():
                raise _ending(status)  # a process that it started holds the pipe open
            if self.stop_request.is_set() and now > began + _SECONDS_BEFORE_STOPPING:
                raise KeyboardInterrupt
            if spent > self._patience:
                self._patience *= 4
                hint = " --decision-seconds sets a limit." * (seconds is None)
                notify(f"Still waiting for {self.label}, after {spent:.0f} s.{hint}")

    def _weigh(self, pid: int) -> None:
        """Raise `Lost` if the process holds too much memory."""
        with contextlib.suppress(psutil.Error):
            held, limit = psutil.Process(pid).memory_info().rss, self._handling.player_memory
            if limit is not None and held > limit * 1e9:
                raise Lost(f"took more than {limit:g} GB, which --player-memory allows it.")
            total = total_memory()
            is_large = held > _LARGE_SHARE * total
            if limit is None and is_large and available_memory() < _LAST_RESERVE * total:
                raise Lost("was using up the machine's memory. --player-memory sets another limit.")


def within(
    player: object, function: Callable[..., Result], *arguments: Any, seconds: float | None = None
) -> Result:
    """Return `function(player, *arguments)`, called in the process where the player is.

    Any failure is raised as `Trouble`. `seconds` limits only a player in a subprocess.
    """
    if not isinstance(player, Apart):
        return _call(function, player, *arguments)
    return player.run(function, *arguments, seconds=seconds)


def _call(function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return function(*arguments)
    except Trouble:
        raise
    except (Exception, SystemExit) as error:
        raise Trouble(f"{raised(error)}.") from error


def _ending(status: int | None) -> Lost:
    """Return the error that describes how a process with this exit status ended."""
    if status is None or status >= 0:
        return Lost("closed its pipe." if status is None else f"exited with the status {status}.")
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    if name in ("SIGKILL", "SIGTERM"):
        return Killed(f"was killed by {name}{', perhaps for its memory' * (name == 'SIGKILL')}.")
    return Lost(f"crashed with {name}.")


def _for_the_pipe(argument: object) -> object:
    """Return the argument, with a context's `history` replaced by a request to the parent.

    Histories are long and seldom read, so they are sent only when they are asked for.
    """
    if isinstance(argument, Context):
        return dataclasses.replace(argument, history=_history_from_parent)
    return argument


def _history_or_error(context: Context, row: int) -> list[Event] | UnoError:
    try:
        return context.history(row)
    except UnoError as error:
        return error


# The rest runs in the player's process, which has one parent.
_parent: Connection
_own_pid = 0
_talking = threading.RLock()  # the player may have threads


def _history_from_parent(row: int) -> list[Event]:
    with _talking:
        _parent.send((_HISTORY, row if hasattr(row, "__index__") else quoted(row)))
        history: list[Event] | UnoError = _parent.recv()
    if isinstance(history, UnoError):
        raise history
    return history


class _Compiling(event.Listener):
    """Stops the decision clock while Numba compiles, which is mostly our own engine's work."""

    def on_start(self, _: object) -> None:
        _say(_UNTIMED, 1)

    def on_end(self, _: object) -> None:
        _say(_UNTIMED, -1)


@contextlib.contextmanager
def untimed() -> Iterator[None]:
    """Stop the clock of `--decision-seconds`, if this is a player's own process."""
    _say(_UNTIMED, 1)
    try:
        yield
    finally:
        _say(_UNTIMED, -1)


def _say(kind: int, content: object) -> None:
    """Send a message to the parent, if this is a player's own process."""
    if os.getpid() == _own_pid:  # and not one that the player has forked
        with _talking:
            _parent.send((kind, content))


def _serve(pipe: Connection, make: Callable[[], object]) -> None:
    """Run the subprocess: make the player, then answer the parent's calls for ever."""
    global _parent, _own_pid
    _parent, _own_pid = pipe, os.getpid()
    with contextlib.suppress(OSError):  # Linux then kills it first, if memory runs out
        Path("/proc/self/oom_score_adj").write_text("1000")
    event.register("numba:compiler_lock", _Compiling())
    watch_process()
    try:
        player = make()
    except UnoError as error:
        _say(_REFUSED, str(error))
        return
    reply: tuple[int, object] = _DONE, None
    while True:
        with contextlib.suppress(OSError, AttributeError, ValueError):
            sys.stdout.flush()  # it is never given the time to end by itself
        _say(*reply)
        function, arguments = pipe.recv()
        try:
            reply = _DONE, _call(function, player, *arguments)
        except Trouble as trouble:
            reply = _TROUBLE, trouble
        except BaseException as error:
            reply = _TROUBLE, Trouble(f"{raised(error)}.")
