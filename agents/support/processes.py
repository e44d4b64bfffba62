"""Child processes that never outlive their parent, and the handling of signals to stop."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from multiprocessing import resource_tracker, util
from multiprocessing.connection import Connection
from typing import Any

from loky.backend import resource_tracker as loky_tracker
from loky.backend.context import get_context

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SAFE_PATH = "PYTHONSAFEPATH"
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
# SLURM warns of a job's end with SIGUSR1 or SIGUSR2, and a closed terminal sends SIGHUP.
_STOP_SIGNALS = {
    each
    for each in signal.Signals
    if each.name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGHUP")
}
# A child that hangs in C cannot notice that its parent is gone, so a third process, the guardian,
# kills it. The guardian reads children's ids as they start and end, until the parent's pipe closes.
_GUARDIAN = f"""
import os, sys
living = set()
for line in sys.stdin:
    living ^= {{int(line)}}
for pid in living:
    for kill in (getattr(os, "killpg", os.kill), os.kill):
        try:
            kill(pid, {int(_KILL)})
        except OSError:
            pass
"""
_stops: ContextVar[list[Callable[[], object]] | None] = ContextVar("stops", default=None)


@contextlib.contextmanager
def ending_children() -> Iterator[None]:
    """Kill every `Child` that was started inside the `with` block when the block ends.

    Garbage collection is not enough, since a traceback may still refer to one.
    """
    stops: list[Callable[[], object]] = []
    token = _stops.set(stops)
    try:
        yield
    finally:
        _stops.reset(token)
        for stop in stops:
            stop()


class Child:
    """A process that runs `serve(pipe, *arguments)`, until `stop()` or its parent's end kills it.

    The parent talks to it through `self.pipe`. Each child has its own pipe, because in a pool one
    worker's death hangs the rest.
    """

    def __init__(self, serve: Callable[..., None], *arguments: Any):
        # Torch does not survive a fork, and "spawn" would run the user's script again.
        context = get_context("loky")
        self.pipe: Connection
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_run, args=(serve, far_end, arguments), env=_ONE_THREAD
        )
        with _safe_path(), _stop_signals_blocked():
            self._process.start()
            self.pid: int = self._process.pid
            _tell_guardian(self.pid)
            # `stop` also runs on garbage collection, and at exit before multiprocessing joins.
            self.stop = util.Finalize(self, _kill, (self._process, self.pipe), exitpriority=0)
        if (stops := _stops.get()) is not None:
            stops.append(self.stop)
        far_end.close()
        with contextlib.suppress(OSError):
            self.pipe.send(os.getenv(_SAFE_PATH))  # any message says that it is guarded

    def exit_status(self, seconds: float = 0) -> int | None:
        """Wait up to `seconds`, and return the exit status, or None if the child still runs.

        If a signal ended the child, the status is minus the signal's number.
        """
        self._process.join(seconds)
        status: int | None = self._process.exitcode
        return status


def _run(serve: Callable[..., None], pipe: Connection, arguments: tuple[Any, ...]) -> None:
    """Run `serve` in the child, once the parent says that the guardian knows of this process."""
    # A scheduler signals every process of a job, and the parent needs its children to save.
    for number in _STOP_SIGNALS - {signal.SIGTERM}:
        signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()  # so that whatever it starts can be ended with it
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    with contextlib.suppress(EOFError, ConnectionError):  # the parent is gone
        _restore_safe_path(pipe.recv())  # for the programs that a user's code starts
        serve(pipe, *arguments)


def _kill(process: Any, pipe: Connection) -> None:
    """Kill a child and its process group, and take it off the guardian's list."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # it has no group of its own yet
            os.killpg(process.pid, _KILL)
    if process.is_alive():
        with contextlib.suppress(OSError):  # Windows refuses to kill one that is dying
            os.kill(process.pid, _KILL)
    process.join()
    pipe.close()
    _tell_guardian(process.pid)


def _tell_guardian(pid: int) -> None:
    """Add a process to those that the guardian is to kill, or remove it if it is among them."""
    with contextlib.suppress(OSError):  # the guardian was killed
        os.write(_guardian(os.getpid())[1], b"%d\n" % pid)


@functools.cache
def _guardian(parent: int) -> tuple["subprocess.Popen[bytes]", int]:
    """Start the process that kills a dead parent's children, and return it with its input pipe.

    `parent` is the cache's key, so a fork gets its own. The guardian starts with the stop signals
    blocked, and never unblocks them.
    """
    source, sink = os.pipe()
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _GUARDIAN],
        stdin=source,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.close(source)
    return process, sink


@contextlib.contextmanager
def _safe_path() -> Iterator[None]:
    """Keep the current folder off `sys.path` while the block's new Python processes start.

    A user's `copy.py` or `random.py` there would shadow the standard library's. A child takes on
    its parent's `sys.path` afterward.
    """
    before, os.environ[_SAFE_PATH] = os.getenv(_SAFE_PATH), "1"
    try:
        yield
    finally:
        _restore_safe_path(before)


def _restore_safe_path(value: str | None) -> None:
    os.environ.pop(_SAFE_PATH, None)
    if value is not None:
        os.environ[_SAFE_PATH] = value


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """Block the stop signals inside the `with` block.

    A new process inherits the blocking, so Ctrl-C cannot interrupt it while it imports.
    """
    if sys.platform == "win32":
        yield
        return
    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # starting it later would unblock the signals
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C or another stop signal sets, instead of interrupting.

    The caller can then finish its step and save. A second Ctrl-C raises `KeyboardInterrupt`.
    """
    stop = threading.Event()

    def request(number: int, frame: object) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.set()

    with _stop_signals_handled_by(request):
        yield stop


def stop_requests_as_interrupts() -> contextlib.AbstractContextManager[None]:
    """Raise `KeyboardInterrupt` for every request to stop, as Ctrl-C does."""
    return _stop_signals_handled_by(signal.default_int_handler)


@contextlib.contextmanager
def _stop_signals_handled_by(handler: Callable[[int, Any], object]) -> Iterator[None]:
    """Install `handler` for the stop signals in the `with` block, if this is the main thread."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    # `nohup` ignores SIGHUP, and a launcher such as submitit has its own use for SIGUSR2.
    taken = [
        number
        for number in _STOP_SIGNALS
        if number in (signal.SIGINT, signal.SIGTERM) or signal.getsignal(number) in defaults
    ]
    before = {number: signal.signal(number, handler) for number in taken}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
