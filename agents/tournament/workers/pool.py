"""Choosing where chunks are played, as `--threads` and `--ray-address` say."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from uno_env import UnoError
from uno_env.support.errors import whole_number

from ...players.player import Player
from ...support.cores import MAX_THREADS, usable_cores
from ...support.terminal import notify
from ..plan import TournamentPlan
from ..play import ChunkRunner, JobResults, Work
from .cluster import Cluster
from .cores import Cores


class WorkerPool:
    """The Ray cluster or the local cores, for any number of tournaments. The caller closes it."""

    def __init__(self, threads: int | None, ray_address: str | None):
        if threads is not None:
            threads = whole_number("--threads", threads, 1, MAX_THREADS)
        self._threads, self._cores = threads, Cores()
        self._cluster = None if ray_address is None else Cluster(ray_address)
        self._notify_once = functools.cache(notify)

    def workers(
        self, plan: TournamentPlan, players: dict[str, Player], work: Work | None = None
    ) -> Callable[[Iterator[Any]], JobResults]:
        """Return the function that plays the plan's chunks, or does other `work` with its players.

        An object that cannot be pickled allows only one core. A text player gets one unless
        `threads` is given, since every core would make its own calls.
        """
        cores, cluster = min(self._threads or MAX_THREADS, usable_cores()), self._cluster
        if cluster and (chats := [each.label for each in plan.entrants if each.is_chat]):
            self._notify_once(
                f"{chats[0]} keeps its paid replies on this machine, so the cluster is not used."
            )
            cluster = None
        if unpicklable := [e.label for e in plan.entrants if e.is_object and e.pickled is None]:
            problem = f"{unpicklable[0]} cannot be pickled for"
            if cluster:
                raise UnoError(f"{problem} the cluster. Enter it as FILE.py:NAME.")
            if cores > 1:
                self._notify_once(f"{problem} other processes, so one core plays.")
            cores = 1
        for label in (each.label for each in plan.entrants if each.info.reads_text):
            if self._threads is None:
                cores = 1
            if cores > 1 or cluster:
                self._notify_once(
                    f"Each core has its own {label}, which makes as many calls as its concurrency."
                )
        work = work or ChunkRunner.attempt
        if cluster:
            return functools.partial(cluster.play, plan, work)
        runner = ChunkRunner(plan.rules, players)
        return functools.partial(self._cores.play, plan, runner, cores, work)

    def close(self) -> None:
        """End the workers' processes, or leave the cluster."""
        self._cores.close()
        if self._cluster:
            self._cluster.close()
