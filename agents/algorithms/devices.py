"""Mixed precision, copies from a GPU that do not block, and a stopwatch."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from uno_env.support.arrays import Array

from ..models.layers import CPU


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether the device has bfloat16 hardware.

    Emulated bfloat16 is about ten times slower than float32.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return probe is not None and bool(probe())


def prefers_bfloat16(device: torch.device, has_fixed_shapes: bool) -> bool:
    """Whether bfloat16 is faster than float32 on this device.

    On a CPU it is faster only with fixed shapes, since torch compiles a matmul for each shape.
    """
    return has_native_bfloat16(device) and (has_fixed_shapes or device != CPU)


def precision(device: torch.device, bfloat16: bool) -> AbstractContextManager[Any]:
    """A context in which matrix products use bfloat16, if that is asked for.

    Cast weights are not cached: inside an outer autocast, the cache would outlive an update.
    """
    if bfloat16:
        return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
    return contextlib.nullcontext()


class HostCopy:
    """Tensors on their way to the host, so that the engine can work while a GPU does."""

    def __init__(self, *tensors: Tensor):
        self._host = [each.detach().float().to(CPU, non_blocking=True) for each in tensors]
        self._arrived = torch.cuda.current_stream().record_event() if tensors[0].is_cuda else None

    def wait(self) -> list[Array]:
        """Wait for the copies to arrive, and return them as float32 arrays."""
        if self._arrived is not None:
            self._arrived.synchronize()
        return [each.numpy() for each in self._host]


class Stopwatch:
    """Seconds spent in each part of the work."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, part: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[part] += time.perf_counter() - start
