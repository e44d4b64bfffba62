"""Playing chunks on this machine's cores."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from uno_env import UnoError

from ...players.player import closing
from ...support.processes import Child
from ...support.terminal import notify
from ..entrants import load_in_worker
from ..plan import TournamentPlan
from ..play import ChunkRunner, JobResults, Work

_CHUNKS_AHEAD = 2


@dataclass
class _Job:
    work: Work
    chunk: Any
    result: Any = None
    is_taken: bool = False


class Cores:
    """This machine's cores, whose workers stay from one tournament to the next until `close`."""

    def __init__(self) -> None:
        self._workers: list[_Worker] = []

    def play(
        self,
        plan: TournamentPlan,
        runner: ChunkRunner,
        cores: int,
        work: Work,
        chunks: Iterator[Any],
    ) -> JobResults:
        """Do `work` on the chunks with at most `cores` cores, and yield their results in order.

        This process is one of the cores. It plays while the workers start, so a short tournament
        never waits for them, and it takes over the chunks of one that dies.
        """
        first = list(itertools.islice(chunks, cores))  # no more workers than there are chunks
        chunks, cores = itertools.chain(first, chunks), max(1, len(first))
        jobs: deque[_Job] = deque()

        def take_job() -> _Job | None:
            job = next((job for job in jobs if not job.is_taken), None)
            has_room = len(jobs) < 3 * _CHUNKS_AHEAD * cores
            if job is None and has_room and (chunk := next(chunks, None)) is not None:
                jobs.append(job := _Job(work, chunk))
            if job:
                job.is_taken = True
            return job

        while len(self._workers) < cores - 1:
            self._workers.append(_Worker(plan))
        workers = self._workers[: cores - 1]
        try:
            while True:
                for worker in list(workers):
                    if problem := worker.exchange(plan, take_job):
                        notify(f"A worker stopped, and the others take over its games: {problem}")
                        workers.remove(worker)
                        self._stop(worker)
                if jobs and jobs[0].result is not None:
                    yield jobs[0].chunk, jobs[0].result
                    jobs.popleft()
                elif job := take_job():
                    job.result = work(runner, job.chunk)
                elif jobs:
                    wait([worker.pipe for worker in workers])
                else:
                    return
        finally:
            for worker in workers:
                if worker.jobs:  # their results would be taken for those of the next chunks
                    self._stop(worker)

    def close(self) -> None:
        for worker in list(self._workers):
            self._stop(worker)

    def _stop(self, worker: "_Worker") -> None:
        self._workers.remove(worker)
        worker.stop()


class _Worker:
    """A child process that plays chunks, with the jobs that it has been sent."""

    def __init__(self, plan: TournamentPlan):
        self._child = Child(_serve, plan)
        self.pipe, self._plan = self._child.pipe, plan
        self.jobs: deque[_Job] = deque()
        self._is_ready = False

    def exchange(self, plan: TournamentPlan, take_job: Callable[[], _Job | None]) -> str | None:
        """Collect results and hand out jobs. Returns what went wrong, if the worker is lost."""
        try:
            while self.pipe.poll():
                message = self.pipe.recv()
                if isinstance(message, str):
                    return message
                if self._is_ready:
                    self.jobs.popleft().result = message
                self._is_ready = True
            while self._is_ready and len(self.jobs) < _CHUNKS_AHEAD and (job := take_job()):
                self.jobs.append(job)
                if plan is not self._plan:
                    self._plan = plan
                    self.pipe.send(plan)
                self.pipe.send((job.work, job.chunk))
        except (EOFError, OSError):
            return "it crashed or was killed."
        return None

    def stop(self) -> None:
        """Kill the worker, and free its unfinished jobs for the others."""
        self._child.stop()
        for job in self.jobs:
            job.is_taken = False


def _serve(pipe: Connection, plan: TournamentPlan) -> None:
    """Load the plan's players in a worker and send None, then play the chunks that it is sent.

    Another plan may come between two chunks. If its players do not load, this sends why, and ends.
    """
    for number in itertools.count():
        try:
            players = load_in_worker(plan.entrants, plan.rules, plan.fault_policy)
        except UnoError as error:
            pipe.send(str(error))
            return
        if number == 0:
            pipe.send(None)
        with closing(players.values()):
            runner = ChunkRunner(plan.rules, players)
            while not isinstance(message := pipe.recv(), TournamentPlan):
                work, chunk = message
                pipe.send(work(runner, chunk))
        plan = message
