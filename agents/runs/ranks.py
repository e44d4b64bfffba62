"""The processes of a `torchrun` job. Alone, there is one rank and nothing is sent."""

import atexit
import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist
from torch import Tensor

from uno_env import UnoError
from uno_env.support.errors import whole_number

Result = TypeVar("Result")
MAX_RANKS = 2**20


class RankLostError(ConnectionError):
    pass


class Ranks:
    """This process's place among those that train together, and the messages between them."""

    def __init__(self, rank: int = 0, count: int = 1):
        self.rank, self.count = rank, count

    @property
    def is_leader(self) -> bool:
        """Whether this is rank 0.

        Only the leader touches the run folder, so the others need not share its disk.
        """
        return self.rank == 0

    def from_leader(self, work: Callable[[], Result]) -> Result:
        """Run `work` on the leader alone. Every rank gets its result, or raises its `UnoError`."""
        if self.count == 1:
            return work()
        box: list[Any] = [None]
        if self.is_leader:
            try:
                box[0] = work()
            except UnoError as error:
                box[0] = error
        with _while_connected():
            dist.broadcast_object_list(box, device=torch.device("cpu"))
        if isinstance(box[0], UnoError):
            raise box[0]
        return cast(Result, box[0])

    def gathered(self, own: Result) -> list[Result]:
        """Return every rank's value, in order, on the leader, and an empty list on the others."""
        if self.count == 1:
            return [own]
        values: list[Any] | None = [None] * self.count if self.is_leader else None
        with _while_connected():
            dist.gather_object(own, values)
        return values or []

    def average(self, values: Tensor) -> None:
        """Replace `values`, in place, with their mean over all ranks."""
        if self.count > 1:
            with _while_connected():
                dist.all_reduce(values)
            values /= self.count

    def totals(self, counts: Sequence[int]) -> list[int]:
        """Return the sum of each count over all ranks."""
        means = torch.tensor(counts, dtype=torch.float64)
        self.average(means)
        return [round(mean * self.count) for mean in means.tolist()]


def joined_ranks(device: str) -> Ranks:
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
    is_joined = dist.is_available() and dist.is_initialized()
    return Ranks(dist.get_rank(), dist.get_world_size()) if is_joined else Ranks()


def local_rank() -> int:
    return _variable("LOCAL_RANK", 0, MAX_RANKS)


def _variable(name: str, least: int, most: int) -> int:
    """The whole number in an environment variable, or `least` if it is unset or empty."""
    return whole_number(f"The variable {name}", os.environ.get(name) or least, least, most)


def backend_for(device: torch.device) -> str:
    """Return the backend for `torch.distributed`: NCCL where it can be used, or else Gloo.

    NCCL needs a GPU for each rank, and Windows lacks it.
    """
    neighbors = _variable("LOCAL_WORLD_SIZE", 1, MAX_RANKS)
    fits = device.type == "cuda" and neighbors <= torch.cuda.device_count()
    return "cpu:gloo,cuda:nccl" if fits and dist.is_nccl_available() else "gloo"


@contextlib.contextmanager
def _while_connected() -> Iterator[None]:
    """Turn torch's error from a failed collective into a `RankLostError`."""
    try:
        yield
    except RuntimeError as error:
        raise RankLostError(
            f"Another rank of this job has died or cannot be reached. Torch says: {error}\n"
            "The last checkpoint is whole: run the same command again, or go on with --resume."
        ) from error
