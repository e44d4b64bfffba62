"""Playing chunks on this machine's cores."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait

from uno_env import UnoError

from ...players.faults import FaultReport
from ...support.processes import Child
from ...support.terminal import notify
from ..entrants import load_in_worker
from ..plan import TournamentPlan
from ..play import ChunkResults, ChunkRunner, Played
from ..schedule import Chunk

_CHUNKS_AHEAD = 2


@dataclass
class _Job:
    chunk: Chunk
    result: Played | FaultReport | None = None
    is_taken: bool = False


def play_on_cores(
    plan: TournamentPlan, runner: ChunkRunner, cores: int, chunks: Iterator[Chunk]
) -> ChunkResults:
    """Play the chunks on local cores, and yield each with its result, in order.

    This process is one of the cores. It plays while the workers start, so a short tournament never
    waits for them, and it takes over the chunks of one that dies.
    """
    first = list(itertools.islice(chunks, cores))  # to start no more workers than there are chunks
    chunks, cores = itertools.chain(first, chunks), len(first)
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
    """A child process that plays chunks, with the jobs that it has been sent."""

    def __init__(self, plan: TournamentPlan):
        self._child = Child(_serve, plan)
        self.pipe = self._child.pipe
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
        """Kill the worker, and free its unfinished jobs for the others."""
        self._child.stop()
        for job in self._jobs:
            job.is_taken = False


def _serve(pipe: Connection, plan: TournamentPlan) -> None:
    """Load the players in a worker, send None or an error's text, then play the chunks sent."""
    try:
        players = load_in_worker(plan.entrants, plan.rules, plan.fault_policy)
    except UnoError as error:
        pipe.send(str(error))
        return
    pipe.send(None)
    runner = ChunkRunner(plan.rules, players)
    while True:
        pipe.send(runner.attempt(pipe.recv()))
