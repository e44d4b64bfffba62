"""Training on all the cores of one machine: a process for each, which works as a rank does.

Threads gain little, since most of a small network's time passes between its matrix products.
"""

import contextlib
import dataclasses
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, cast

import cloudpickle
import psutil
from torch import Tensor

from uno_env import UnoError

from ..models.layers import CPU
from ..support.cores import available_memory, torch_threads, total_memory
from ..support.processes import Child
from . import state
from .hardware import explaining_memory, on_device
from .learner import Learner
from .native import BATCHES, NativeLearner
from .plan import Budget, Machine
from .ranks import RankLostError, Ranks, Result
from .state import State

# With less than this to do, a process is not worth its start. And the same steps teach less when
# more processes share them, since they make fewer updates.
LEAST_SECONDS, LEAST_STEPS_EACH = 10.0, 2_000_000
# A safety factor on the memory that a process is known to need.
_ROOM_TO_GROW = 1.5
# What a process that has imported torch holds, at the least.
_LEAST_BYTES_EACH = 200_000_000
_RANK = "rank"


class Order(NamedTuple):
    """What the leader tells every rank before each rollout."""

    progress: float = 1.0
    saves: bool = False
    ends: bool = True


class PipedRanks(Ranks):
    """`Ranks` over pipes, for the worker processes of one machine.

    The leader has a pipe to each worker, and a worker has only its pipe to the leader.
    """

    def __init__(self, rank: int, count: int, pipes: list[Connection], children: list[Child]):
        super().__init__(rank, count)
        self._pipes, self._children = pipes, children  # a child ends when it is garbage collected

    def from_leader(self, work: Callable[[], Result]) -> Result:
        if not self.is_leader:
            return cast(Result, self._receive(self._pipes[0]))
        self._send(result := work())
        return result

    def gathered(self, own: Result) -> list[Result]:
        if self.is_leader:
            return [own, *map(self._receive, self._pipes)]
        self._send(own)
        return []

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


def process_count(cores: int, budget: Budget, rollout_bytes: int) -> int:
    """Return how many processes a new run is worth, within its cores and the free memory."""
    if budget.steps is not None:
        cores = min(cores, budget.steps // LEAST_STEPS_EACH)
    elif (budget.seconds or 0) < LEAST_SECONDS:
        return 1
    held = psutil.Process().memory_info().rss
    room = (available_memory() + held) / (_ROOM_TO_GROW * (held + rollout_bytes))
    return max(1, min(cores, int(room)))


def hire(learner: NativeLearner, machine: Machine, saved: State | None) -> Ranks:
    """Start the machine's other processes, from the `saved` state or else the learner's.

    Returns the learner's new ranks, for the session to lead.
    """
    count, plan = machine.processes, dataclasses.replace(learner.plan, init=None)
    if (needed := count * (_LEAST_BYTES_EACH + learner.rollout_bytes)) > total_memory():
        raise UnoError(f"they take over {needed / 1e9:.1f} GB, of {total_memory() / 1e9:.1f} GB")
    whole, job = saved or learner.state_dict(), cloudpickle.dumps(plan)
    children: list[Child] = []
    try:
        children.extend(Child(_work, rank, machine) for rank in range(1, count))
        ranks = PipedRanks(0, count, [child.pipe for child in children], children)
        with _while_alive():
            for rank, child in enumerate(children, 1):
                child.pipe.send_bytes(pickle.dumps((job, state_of_rank(whole, rank))))
        ranks.totals([0])  # all are ready
    except Exception:
        for child in children:
            child.stop()
        raise
    learner.ranks = ranks
    return ranks


def gathered_state(learner: Learner, ranks: Ranks) -> State:
    """Collect the leader's state, and under `rankN/` each part in which rank N's differs.

    The ranks share their weights, but each has games and an optimizer of its own.
    """
    own = {name: each.detach().cpu() for name, each in learner.state_dict().items()}
    states = [state.split(each) for each in ranks.gathered(own)]
    others = {
        f"{_RANK}{rank}/{name}": part
        for rank, parts in enumerate(states)
        for name, part in parts.items()
        if rank and (name in BATCHES or not _are_equal(part, states[0][name]))
    }
    return {**own, **state.joined(others)}


def state_of_rank(saved: State, rank: int) -> State:
    """Return one rank's state from a `gathered_state`. A rank that it lacks gets no games."""
    parts = state.split(saved)
    left_out: Sequence[str] = BATCHES if rank else ()
    shared = {n: e for n, e in parts.items() if not n.startswith(_RANK) and n not in left_out}
    return state.joined(shared | state.split(parts[f"{_RANK}{rank}"]))


def _are_equal(first: State, second: State) -> bool:
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)


def _work(pipe: Connection, rank: int, machine: Machine) -> None:
    """Run a worker process: build a learner, then follow the leader's orders until the end."""
    # A scheduler signals every process of a job, and the leader needs this one to save.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    ranks = PipedRanks(rank, machine.processes, [pipe], [])
    try:
        with on_device("cpu"), explaining_memory():
            job, saved = pipe.recv()
            learner = NativeLearner(pickle.loads(job), CPU, ranks, saved)
            learner.bfloat16 = bool(machine.bfloat16)
            ranks.totals([0])
            with torch_threads(machine.threads or 1):
                while True:
                    order = ranks.from_leader(Order)
                    if order.saves:
                        gathered_state(learner, ranks)
                    if order.ends:
                        return
                    learner.advance(order.progress)
    except Exception as error:
        pipe.send(UnoError(str(error) if isinstance(error, UnoError) else repr(error)))
        pipe.recv()  # so that the leader hears of this, and not of a death


@contextlib.contextmanager
def _while_alive() -> Iterator[None]:
    """Turn the error of a broken pipe into a `RankLostError`."""
    try:
        yield
    except (EOFError, OSError):
        raise RankLostError(
            "One of this run's processes has died, perhaps for want of memory. The last checkpoint "
            "is whole: go on with --resume, with fewer --threads if it happens again."
        ) from None
