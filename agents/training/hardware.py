"""Where the network runs, and in which precision."""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from uno_env import UnoError
from uno_env.support.arrays import Array
from uno_env.support.errors import choose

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
        if torch.get_default_device().type != "cpu":
            held.enter_context(torch.device("cpu"))  # this slows every call, so only if need be
        if device.type == "cuda":
            held.enter_context(torch.cuda.device(device))
        held.callback(torch.set_default_dtype, dtype)
        torch.set_default_dtype(torch.float32)
        yield device


def has_native_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is about ten times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return probe is not None and bool(probe())


def fastest_precision(device: torch.device) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_native_bfloat16(device))


class HostCopy:
    """A tensor on its way to the host, so that the engine can work while a GPU does."""

    def __init__(self, tensor: Tensor):
        self._host = tensor.to("cpu", non_blocking=True)
        self._arrived = torch.cuda.current_stream().record_event() if tensor.is_cuda else None

    def wait(self) -> Array:
        if self._arrived is not None:
            self._arrived.synchronize()
        return self._host.numpy()


class Stopwatch:
    """Seconds spent in each part of the work."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, part: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[part] += time.perf_counter() - start
