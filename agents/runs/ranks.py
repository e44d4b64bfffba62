"""The processes that train one run together, and their messages over `torch.distributed`.

Each process is a rank. They are those of a `torchrun` job, or the workers that a run spawns on its
own machine. A run in one process has one rank, and sends nothing.
"""

import atexit
import contextlib
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist
from torch import Tensor

from uno_env import UnoError
from uno_env.support.errors import whole_number

from ..models.weights import assign

T = TypeVar("T")
MAX_RANKS = 2**20


class RankLostError(ConnectionError):
    """Another process of the run has died."""


class Ranks:
    """This process's `rank` among the `count` that train together over the process `group`.

    All methods but `send` and `receive` are collective: every rank must call them in order.
    """

    def __init__(self, rank: int = 0, count: int = 1, group: Any = None):
        self.rank, self.count, self._group = rank, count, group

    @property
    def is_leader(self) -> bool:
        """Whether this is rank 0.

        Only the leader touches the run folder, so the others need not share its disk.
        """
        return self.rank == 0

    def broadcast(self, value: Any = None) -> Any:
        """Return the leader's `value` on every rank."""
        if not self.is_leader:
            return self.receive(0)
        for rank in range(1, self.count):
            self.send(value, rank)
        return value

    def from_leader(self, work: Callable[[], T]) -> T:
        """Run `work` on the leader alone. Every rank gets its result, or raises its `UnoError`."""
        try:
            result = work() if self.is_leader else None
        except UnoError as error:
            self.broadcast(error)
            raise
        if isinstance(received := self.broadcast(result), UnoError):
            raise received
        return cast(T, received)

    def gathered(self, own: T) -> list[T]:
        """Return every rank's value, in order, on the leader, and an empty list on the others."""
        if self.is_leader:
            return [own, *map(self.receive, range(1, self.count))]
        self.send(own, 0)
        return []

    def average(self, values: Tensor) -> None:
        """Replace `values`, in place, with their mean over all ranks, by one all-reduce."""
        if self.count > 1:
            with while_connected():
                self._group.allreduce([values]).wait()
            values /= self.count

    @torch.no_grad()
    def average_weights(self, parameters: Sequence[Tensor]) -> None:
        """Average the parameters over all ranks, with one all-reduce."""
        if self.count == 1:
            return
        weights = torch.cat([each.to_dense().flatten() for each in parameters])
        weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
        self.average(weights)
        means = torch.split(weights, [each.numel() for each in parameters])
        for parameter, mean in zip(parameters, means, strict=True):
            same_kind = mean if parameter.is_complex() else mean.real
            assign(parameter, same_kind.view(parameter.shape).to(parameter.dtype))

    def totals(self, counts: Sequence[int]) -> list[int]:
        """Return the sum of each count over all ranks."""
        means = torch.tensor(counts, dtype=torch.float64)
        self.average(means)
        return [round(mean * self.count) for mean in means.tolist()]

    def send(self, value: object, rank: int) -> None:
        """Send any picklable value to a rank, which must `receive` it."""
        data = torch.frombuffer(bytearray(pickle.dumps(value)), dtype=torch.uint8)
        with while_connected():
            self._group.send([torch.tensor([len(data)])], rank, 0).wait()
            self._group.send([data], rank, 0).wait()

    def receive(self, rank: int) -> Any:
        with while_connected():
            self._group.recv([size := torch.zeros(1, dtype=torch.int64)], rank, 0).wait()
            self._group.recv([data := torch.empty(int(size), dtype=torch.uint8)], rank, 0).wait()
        return pickle.loads(data.numpy().tobytes())


def join_torchrun(device: str) -> Ranks:
    """Join the job that torchrun's variables describe, if any, for a `--device` of that name.

    The group lasts as long as the process, since a script may train many runs.
    """
    count = _variable("WORLD_SIZE", 1, MAX_RANKS)
    if count > 1 and not dist.is_initialized():
        missing = [n for n in ("RANK", "MASTER_ADDR", "MASTER_PORT") if not os.environ.get(n)]
        if missing:
            raise UnoError(
                f"WORLD_SIZE={count} asks for a job of several ranks, but the environment lacks "
                f"{' and '.join(missing)}. Start it with torchrun, or unset WORLD_SIZE."
            )
        _variable("RANK", 0, count - 1)
        has_gpu = device != "cpu" and torch.cuda.is_available()
        try:
            dist.init_process_group(backend_for(torch.device("cuda" if has_gpu else "cpu")))
        except (RuntimeError, ValueError) as error:
            raise UnoError(
                f"Cannot join the {count} ranks of WORLD_SIZE: {str(error).splitlines()[0]} "
                "Check MASTER_ADDR and MASTER_PORT, or unset WORLD_SIZE."
            ) from None
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    if dist.is_available() and dist.is_initialized():
        return Ranks(dist.get_rank(), dist.get_world_size(), dist.group.WORLD)
    return Ranks()


def local_rank() -> int:
    """Return this process's number among torchrun's ranks on the same machine."""
    return _variable("LOCAL_RANK", 0, MAX_RANKS)


def _variable(name: str, least: int, most: int) -> int:
    """Return the whole number in an environment variable, or `least` if it is unset or empty."""
    return whole_number(f"The variable {name}", os.environ.get(name) or least, least, most)


def backend_for(device: torch.device) -> str:
    """Return the backend for `torch.distributed`: NCCL where it can be used, or else Gloo.

    NCCL needs a GPU for each rank, and Windows lacks it.
    """
    neighbors = _variable("LOCAL_WORLD_SIZE", 1, MAX_RANKS)
    fits = device.type == "cuda" and neighbors <= torch.cuda.device_count()
    return "cpu:gloo,cuda:nccl" if fits and dist.is_nccl_available() else "gloo"


@contextlib.contextmanager
def while_connected() -> Iterator[None]:
    """Turn torch's error from a failed collective into a `RankLostError`."""
    try:
        yield
    except RuntimeError as error:
        raise RankLostError(
            f"Another rank of this job has died or cannot be reached. Torch says: {error}\n"
            "The last checkpoint is whole: run the same command again, or go on with --resume."
        ) from error
