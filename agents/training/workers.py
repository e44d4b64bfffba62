"""Training on all the cores of one machine: a process for each, which works as a rank does.

Threads gain little, since most of a small network's time passes between its matrix products.
"""

import contextlib
import dataclasses
import pickle
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, cast

import cloudpickle
import psutil
import torch
from torch import Tensor

from uno_env import UnoError

from ..models.layers import CPU
from ..processes import Child
from ..terminal import notify
from .hardware import explaining_memory, on_device
from .native import NativeLearner
from .plan import Budget
from .ranks import RankLostError, Ranks, Result

# With less than this to do, a process is not worth its start. And the same steps teach less when
# more processes share them, since they make fewer updates.
LEAST_SECONDS, LEAST_STEPS_EACH = 10.0, 2_000_000
# Over what a process is known to need.
_ROOM_TO_GROW = 1.5


class PipedRanks(Ranks):
    """The leader has a pipe to each of the others, and they have that one."""

    def __init__(self, rank: int, count: int, pipes: list[Connection], children: list[Child]):
        super().__init__(rank, count)
        self._pipes, self._children = pipes, children  # which end when they are garbage

    def from_leader(self, work: Callable[[], Result]) -> Result:
        if not self.is_leader:
            return cast(Result, self._receive(self._pipes[0]))
        self._send(result := work())
        return result

    def average(self, values: Tensor) -> None:
        own = values.numpy()
        if self.is_leader:
            for pipe in self._pipes:
                own += self._receive(pipe)
            own /= self.count
        self._send(own)
        if not self.is_leader:
            own[:] = self._receive(self._pipes[0])

    def _send(self, message: object) -> None:
        packed = pickle.dumps(message)
        with _while_alive():
            for pipe in self._pipes:
                pipe.send_bytes(packed)

    def _receive(self, pipe: Connection) -> Any:
        with _while_alive():
            message = pipe.recv()
        if isinstance(message, UnoError):
            raise message
        return message


def process_count(cores: int, left: Budget, rollout_bytes: int) -> int:
    if left.steps is not None:
        cores = min(cores, left.steps // LEAST_STEPS_EACH)
    elif (left.seconds or 0) < LEAST_SECONDS:
        return 1
    held = psutil.Process().memory_info().rss
    room = (psutil.virtual_memory().available + held) / (_ROOM_TO_GROW * (held + rollout_bytes))
    return max(1, min(cores, int(room)))


def hire(learner: NativeLearner, count: int) -> Ranks:
    """The others start from the learner's state. Returns its ranks, for the session to lead."""
    plan = dataclasses.replace(learner.plan, init=None)
    children: list[Child] = []
    try:
        job = cloudpickle.dumps((plan, {k: v.numpy() for k, v in learner.state_dict().items()}))
        children += [Child(_work, rank, count) for rank in range(1, count)]
        ranks = PipedRanks(0, count, [child.pipe for child in children], children)
        ranks.from_leader(lambda: job)
        ranks.totals([0])  # all are ready
    except Exception as error:
        for child in children:
            child.stop()
        notify(f"Warning: one process trains, as others could not be given this run ({error}).")
    else:
        learner.ranks = ranks
    return learner.ranks


def _work(pipe: Connection, rank: int, count: int) -> None:
    ranks = PipedRanks(rank, count, [pipe], [])
    try:
        with on_device("cpu"), explaining_memory():
            plan, saved = pickle.loads(ranks.from_leader(bytes))
            state = {key: torch.from_numpy(each) for key, each in saved.items()}
            learner = NativeLearner(plan, CPU, ranks, state)
            ranks.totals([0])
            while True:
                progress, is_stopped = ranks.from_leader(lambda: (1.0, True))
                if progress >= 1 or is_stopped:
                    return
                learner.advance(progress)
    except Exception as error:
        pipe.send(UnoError(str(error) if isinstance(error, UnoError) else repr(error)))
        pipe.recv()  # so that the leader hears of this, and not of a death


@contextlib.contextmanager
def _while_alive() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise RankLostError(
            "One of this run's processes has died, perhaps for want of memory. The last checkpoint "
            "is whole: go on with --resume, with fewer --threads if it happens again."
        ) from None
