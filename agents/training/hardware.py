"""Where the network runs, and in which precision."""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import psutil
import torch
from torch import Tensor

from uno_env import UnoError
from uno_env.support.arrays import Array
from uno_env.support.errors import choose

from ..models.layers import CPU
from ..players.faults import PlayerError

DEVICES = ("auto", "cpu", "cuda")


def pick_device(name: str) -> torch.device:
    name = choose("device", name, DEVICES)
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UnoError("This torch sees no CUDA device. Use --device cpu, or install a CUDA build.")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())


@contextlib.contextmanager
def on_device(name: str) -> Iterator[torch.device]:
    """With torch's global settings as training needs them, and as the caller had them after."""
    device, dtype = pick_device(name), torch.get_default_dtype()
    with contextlib.ExitStack() as held:
        held.enter_context(torch.inference_mode(False))
        held.enter_context(torch.enable_grad())
        held.enter_context(torch.autocast(device.type, enabled=False))
        if not torch.empty(0).is_cpu:  # torch 2.6's `get_default_device` misses a `with`
            held.enter_context(torch.device("cpu"))  # this slows every call, so only if need be
        if device.type == "cuda":
            held.enter_context(torch.cuda.device(device))
        held.callback(torch.set_default_dtype, dtype)
        torch.set_default_dtype(torch.float32)
        yield device


@contextlib.contextmanager
def explaining_memory() -> Iterator[None]:
    """Whatever was blamed on the way out, such as the model or the checkpoint."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = None if isinstance(error, PlayerError) else error
        while cause is not None and not _is_out_of_memory(cause):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            raise
        raise too_little_memory(" ".join(str(cause).split())[:200]) from cause


def too_little_memory(detail: str) -> UnoError:
    return UnoError(
        f"There is too little memory for this run ({detail or 'MemoryError'}). Free some, use "
        "another --device, or start a run with a smaller minibatch, horizon or model in --tune."
    )


def _is_out_of_memory(error: BaseException) -> bool:
    is_of_torch = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    return is_of_torch or isinstance(error, MemoryError | torch.cuda.OutOfMemoryError)


def check_room(decisions: int, bytes_each: int) -> None:
    """Linux promises memory that it lacks, and later kills the process without a word."""
    needed, present = decisions * bytes_each / 1e9, psutil.virtual_memory().total / 1e9
    if needed > present:
        raise too_little_memory(f"a rollout takes over {needed:.0f} GB, of {present:.0f} GB")


def has_native_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is about ten times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return probe is not None and bool(probe())


def fastest_precision(device: torch.device, has_fixed_shapes: bool) -> AbstractContextManager[Any]:
    """A CPU compiles and keeps a bfloat16 product for each new shape, which outweighs the gain.

    There is no cache of cast weights, as it would last as long as `on_device`'s autocast does.
    """
    if has_native_bfloat16(device) and (has_fixed_shapes or device != CPU):
        return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
    return contextlib.nullcontext()


class HostCopy:
    """Tensors on their way to the host, so that the engine can work while a GPU does."""

    def __init__(self, *tensors: Tensor):
        self._host = [each.detach().float().to(CPU, non_blocking=True) for each in tensors]
        self._arrived = torch.cuda.current_stream().record_event() if tensors[0].is_cuda else None

    def wait(self) -> list[Array]:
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
