"""Playing chunks on this machine's cores."""

import contextlib
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from loky.backend import resource_tracker as loky_tracker
from loky.backend.context import get_context

from uno_env import UnoError

from ...players.faults import Fault
from ..entrants import load_again
from ..plan import TournamentPlan
from ..play import ChunkRunner, Played
from ..schedule import Chunk

_CHUNKS_AHEAD = 2
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass
class _Job:
    chunk: Chunk
    result: Played | Fault | None = None
    is_taken: bool = False


def play_on_cores(
    plan: TournamentPlan,
    runner: ChunkRunner,
    cores: int,
    notify: Callable[[str], None],
    chunks: Iterator[Chunk],
) -> Generator[tuple[Chunk, Played | Fault], None, None]:
    """Each chunk with its result, in order.

    This process is one of the cores. It plays while the workers start, so a short tournament never
    waits for them, and it takes over the chunks of one that dies.
    """
    jobs: deque[_Job] = deque()
    workers: list[_Worker] = []

    def take_job() -> _Job | None:
        job = next((job for job in jobs if not job.is_taken), None)
        if job is None and len(jobs) < 3 * _CHUNKS_AHEAD * cores and (chunk := next(chunks, None)):
            jobs.append(job := _Job(chunk))
        if job:
            job.is_taken = True
        return job

    try:
        for _ in range(cores - 1):
            with _interrupts_held():
                workers.append(_Worker(plan))
        while True:
            for worker in list(workers):
                if problem := worker.exchange(take_job):
                    notify(f"A worker stopped, and the others take over its games: {problem}")
                    workers.remove(worker)
                    worker.stop()
            if jobs and jobs[0].result:
                yield jobs[0].chunk, jobs[0].result
                jobs.popleft()
            elif job := take_job():
                job.result = runner.attempt(job.chunk)
            elif jobs:
                wait([worker.pipe for worker in workers])
            else:
                return
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """A process with a pipe of its own: in a pool's shared queue, one death hangs the rest."""

    def __init__(self, plan: TournamentPlan):
        # Torch does not survive a fork, and "spawn" would run the user's script again.
        context = get_context("loky")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, plan), env=_ONE_THREAD)
        self._process.start()
        far_end.close()
        self._jobs: deque[_Job] = deque()
        self._is_ready = False

    def exchange(self, take_job: Callable[[], _Job | None]) -> str | None:
        """Collect results and hand out jobs. Returns what went wrong, if the worker is lost."""
        try:
            while self.pipe.poll():
                message = self.pipe.recv()
                if isinstance(message, str):
                    return message
                if self._is_ready:
                    self._jobs.popleft().result = message
                self._is_ready = True
            while self._is_ready and len(self._jobs) < _CHUNKS_AHEAD and (job := take_job()):
                self._jobs.append(job)
                self.pipe.send(job.chunk)
        except (EOFError, OSError):
            return "it crashed or was killed."
        return None

    def stop(self) -> None:
        if self._process.is_alive():
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self.pipe.close()
        for job in self._jobs:
            job.is_taken = False


def _serve(pipe: Connection, plan: TournamentPlan) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, OSError):  # the tournament was killed
        try:
            runner = ChunkRunner(plan.rules, load_again(plan.entrants, plan.rules))
        except UnoError as error:
            pipe.send(str(error))
            return
        pipe.send(None)
        while True:
            pipe.send(runner.attempt(pipe.recv()))


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A new process inherits the hold, so Ctrl-C cannot catch it while it imports."""
    if sys.platform == "win32":
        yield
        return
    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # its first start would lift the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
