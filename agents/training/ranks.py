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

Result = TypeVar("Result")


class RankLostError(ConnectionError):
    pass


class Ranks:
    def __init__(self, rank: int = 0, count: int = 1):
        self.rank, self.count = rank, count

    @property
    def is_leader(self) -> bool:
        """Only the leader touches the run folder, so the others need not share its disk."""
        return self.rank == 0

    def from_leader(self, work: Callable[[], Result]) -> Result:
        """Run `work` on the leader alone. Every rank gets its result, or its user's mistake."""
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

    def average(self, values: Tensor) -> None:
        if self.count > 1:
            with _while_connected():
                dist.all_reduce(values)
            values /= self.count

    def totals(self, counts: Sequence[int]) -> list[int]:
        means = torch.tensor(counts, dtype=torch.float64)
        self.average(means)
        return [round(mean * self.count) for mean in means.tolist()]


def joined_ranks(device: torch.device) -> Ranks:
    """The group lasts as long as the process, since a script may train many runs."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not dist.is_initialized():
        dist.init_process_group(backend_for(device))
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    is_joined = dist.is_available() and dist.is_initialized()
    return Ranks(dist.get_rank(), dist.get_world_size()) if is_joined else Ranks()


def backend_for(device: torch.device) -> str:
    """NCCL needs a GPU for each rank, and Windows lacks it."""
    neighbors = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    fits = device.type == "cuda" and neighbors <= torch.cuda.device_count()
    return "cpu:gloo,cuda:nccl" if fits and dist.is_nccl_available() else "gloo"


@contextlib.contextmanager
def _while_connected() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RankLostError(
            f"Another rank of this job has died or cannot be reached. Torch says: {error}\n"
            "The last checkpoint is whole: go on with --resume, on any number of ranks."
        ) from error
