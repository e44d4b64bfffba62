"""Training on all the cores of one machine, with a worker process for each further core.

A worker is a rank like those of `torchrun`. Threads would gain little, since most of a small
network's time passes between its matrix products.
"""

import contextlib
import dataclasses
import datetime
import os
import pickle
import signal
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import psutil
import torch.distributed as dist
from torch import Tensor

from uno_env import UnoError

from ..models.layers import CPU
from ..support.cores import available_memory, torch_threads, total_memory
from ..support.processes import Child, ending_children
from . import loop
from .checkpoints import state_of_rank
from .hardware import explaining_memory, on_device
from .learner import Learner, State
from .plan import Budget, Machine
from .ranks import RankLostError, Ranks, while_connected

# With less than this to do, a process is not worth its start. And the same steps teach less when
# more processes share them, since they make fewer updates.
LEAST_SECONDS, LEAST_STEPS_EACH = 10.0, 2_000_000
# A safety factor on the memory that a process is known to need.
_ROOM_TO_GROW = 1.5
# What a process that has imported torch holds, at the least.
_LEAST_BYTES_EACH = 200_000_000
_INTERFACE_VARIABLE = "GLOO_SOCKET_IFNAME"
# Ranks call gloo only when all have arrived, so a longer wait means that one has died.
_GLOO_TIMEOUT = datetime.timedelta(seconds=60)


def can_spawn(learner: Learner) -> bool:
    """Whether workers may join the learner, which must be alone and on the CPU."""
    is_alone_on_cpu = learner.ranks.count == 1 and learner.device == CPU
    # Each worker would load a user's opponent again, and that may hold a paid connection.
    return learner.is_distributed and is_alone_on_cpu and not learner.opponents.checked


def process_count(cores: int, budget: Budget, rollout_bytes: int) -> int:
    """Return how many processes a new run is worth, within its cores and the free memory."""
    if budget.steps is not None:
        cores = min(cores, budget.steps // LEAST_STEPS_EACH)
    elif (budget.seconds or 0) < LEAST_SECONDS:
        return 1
    held = psutil.Process().memory_info().rss
    room = (available_memory() + held) / (_ROOM_TO_GROW * (held + rollout_bytes))
    return max(1, min(cores, int(room)))


@contextlib.contextmanager
def spawn_workers(learner: Learner, machine: Machine, saved: State | None) -> Iterator[None]:
    """Start the machine's other processes, and make the learner their leader.

    The workers begin from the `saved` state, or else from the learner's. They end with the block.
    """
    count = machine.processes
    if (needed := count * (_LEAST_BYTES_EACH + learner.rollout_bytes)) > total_memory():
        raise UnoError(f"they take over {needed / 1e9:.1f} GB, of {total_memory() / 1e9:.1f} GB")
    recipe = cloudpickle.dumps((type(learner), dataclasses.replace(learner.plan, init=None)))
    state = saved or learner.state_dict()
    with ending_children(), tempfile.TemporaryDirectory() as folder:
        workers = {rank: Child(_work, rank, machine) for rank in range(1, count)}
        pipes = {rank: worker.pipe for rank, worker in workers.items()}
        ranks, store_file = LocalRanks(0, count, pipes), os.path.join(folder, "store")
        try:
            for rank in pipes:
                ranks.send((recipe, state_of_rank(state, rank), store_file), rank)
            ranks.join(store_file)
            learner.ranks = ranks
            yield
        except RankLostError:
            raise RankLostError(
                "One of this run's processes has died, perhaps for want of memory. The last "
                "checkpoint is whole: go on with --resume, with fewer --threads if this recurs."
            ) from None


class LocalRanks(Ranks):
    """Ranks on one machine, which send only the tensors of an all-reduce by `torch.distributed`.

    Objects go through private `pipes`, by rank, between the leader and each worker. They are
    pickles, which run code, and any user of the machine can connect to gloo's ports.
    """

    def __init__(self, rank: int, count: int, pipes: dict[int, Connection]):
        super().__init__(rank, count)
        self._pipes = pipes

    def join(self, store_file: str) -> None:
        """Form a gloo group with the processes that name the same `store_file`.

        It listens on the loopback interface only, so it needs no network or host name. It is
        separate from torch's default group, which the user's program may have for itself.
        """
        self._barrier()
        with while_connected(), _gloo_on_loopback():
            store = dist.FileStore(store_file, self.count)  # type: ignore[attr-defined]
            self._group = dist.ProcessGroupGloo(store, self.rank, self.count, _GLOO_TIMEOUT)

    def average(self, values: Tensor) -> None:
        self._barrier()
        super().average(values)

    def send(self, value: object, rank: int) -> None:
        try:
            self._pipes[rank].send_bytes(pickle.dumps(value))
        except OSError:
            raise RankLostError from None

    def receive(self, rank: int) -> Any:
        try:
            value = self._pipes[rank].recv()
        except (EOFError, OSError):
            raise RankLostError from None
        if isinstance(value, UnoError):  # a worker has failed
            raise value
        return value

    def _barrier(self) -> None:
        """Wait for all ranks on the pipes, since Ctrl-C cannot interrupt a wait inside gloo."""
        self.gathered(None)
        self.broadcast()


@contextlib.contextmanager
def _gloo_on_loopback() -> Iterator[None]:
    """Name the loopback interface in gloo's variable, which is torch's only public way."""
    interfaces = psutil.net_if_addrs().items()
    loopback = [name for name, each in interfaces if any(a.address == "127.0.0.1" for a in each)]
    if not loopback:
        raise UnoError("this machine has no loopback interface")
    users_interface = os.environ.get(_INTERFACE_VARIABLE)
    os.environ[_INTERFACE_VARIABLE] = loopback[0]
    try:
        yield
    finally:
        del os.environ[_INTERFACE_VARIABLE]
        if users_interface is not None:
            os.environ[_INTERFACE_VARIABLE] = users_interface


def _work(pipe: Connection, rank: int, machine: Machine) -> None:
    """Run a worker. If it fails, it sends the error to the leader."""
    # A scheduler signals every process of a job, and the leader needs this one to save.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    ranks = LocalRanks(rank, machine.processes, {0: pipe})
    try:
        with on_device("cpu"), explaining_memory():
            recipe, state, store_file = ranks.receive(0)
            learner_class, plan = pickle.loads(recipe)
            learner = learner_class(plan, CPU, ranks, state)
            learner.bfloat16 = bool(machine.bfloat16)
            ranks.join(store_file)
            with torch_threads(machine.threads or 1):
                loop.follow(learner)
    except RankLostError:
        pass  # the fault is another process's
    except Exception as error:
        pipe.send(UnoError(str(error) if isinstance(error, UnoError) else repr(error)))
    finally:
        psutil.Process().kill()  # closes the connections at once, so the other ranks notice
