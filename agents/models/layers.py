"""Layers that depend on none of torch's global settings: generator, device, dtype or autocast."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor, nn

from uno_env.support.arrays import Array

CPU = torch.device("cpu")
HOST_FLOATS: dict[str, Any] = {"dtype": torch.float32, "device": CPU}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def inference(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with torch.inference_mode():
            if not torch.is_autocast_enabled("cpu"):  # turning it off is slow, for a few rows
                return function(*arguments, **keywords)
            with torch.autocast("cpu", enabled=False):
                return function(*arguments, **keywords)

    return call


def staging(device: torch.device, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Host memory to fill, from which a GPU can copy while the host goes on."""
    return torch.empty(shape, dtype=dtype, device=CPU, pin_memory=device.type == "cuda")


def sent(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


def exactly(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    is_cast = torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if is_cast else contextlib.nullcontext()


def padded(rows: Tensor) -> Tensor:
    """Where a CPU computes in bfloat16, with zeros up to one of a few lengths.

    It compiles and keeps a product for each new shape.
    """
    if not (rows.is_cpu and torch.is_autocast_enabled("cpu")):
        return rows
    step = 1 << max(len(rows).bit_length() - 4, 5)
    kind = torch.bfloat16 if rows.is_floating_point() else rows.dtype
    longer = rows.new_empty(-(-len(rows) // step) * step, *rows.shape[1:], dtype=kind)
    longer[: len(rows)], longer[len(rows) :] = rows, 0
    return longer


def host_threads(device: torch.device) -> int:
    """For the kernels that feed a network. On a CPU, the network has the threads."""
    return 1 if device == CPU else torch.get_num_threads()


@contextlib.contextmanager
def on_cpu() -> Iterator[None]:
    """Make new tensors float32 on the CPU, whatever defaults the caller has set."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.device("cpu"):
            yield
    finally:
        torch.set_default_dtype(dtype)


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Users' layers draw on torch's global generators: seed those, and put them back after."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


class Layers:
    def __init__(self, seed: int):
        self._generator = torch.Generator().manual_seed(seed)

    def linear(self, inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
        layer = nn.Linear(inputs, outputs, device="meta")
        noise = torch.randn(outputs, inputs, generator=self._generator, **HOST_FLOATS)
        layer.weight = nn.Parameter(noise * gain / inputs**0.5)
        layer.bias = nn.Parameter(torch.zeros(outputs, **HOST_FLOATS))
        return layer

    def stack(self, *sizes: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        for inputs, outputs in itertools.pairwise(sizes):
            layers += [self.linear(inputs, outputs, 2**0.5), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)
