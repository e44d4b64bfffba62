"""Helpers for devices, autocast and seeding, and a factory of seeded layers."""

import contextlib
import functools
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

CPU = torch.device("cpu")
HOST_FLOATS: dict[str, Any] = {"dtype": torch.float32, "device": CPU}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def inference(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function to run in torch's inference mode, with the CPU's autocast off."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with torch.inference_mode():
            if not torch.is_autocast_enabled("cpu"):  # turning it off is slow, for a few rows
                return function(*arguments, **keywords)
            with torch.autocast("cpu", enabled=False):
                return function(*arguments, **keywords)

    return call


def without_autocast(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """Return a context in which autocast is off on `device`."""
    is_cast = torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if is_cast else contextlib.nullcontext()


def padded(rows: Tensor) -> Tensor:
    """Under CPU autocast, pad `rows` with zeros to one of a few lengths, as bfloat16 if floats.

    Torch compiles and caches a bfloat16 matrix product for each new shape. Without CPU autocast,
    `rows` is returned as it is.
    """
    if not (rows.is_cpu and torch.is_autocast_enabled("cpu")):
        return rows
    step = 1 << max(len(rows).bit_length() - 4, 5)
    kind = torch.bfloat16 if rows.is_floating_point() else rows.dtype
    longer = rows.new_empty(-(-len(rows) // step) * step, *rows.shape[1:], dtype=kind)
    longer[: len(rows)], longer[len(rows) :] = rows, 0
    return longer


def host_threads(device: torch.device) -> int:
    """Return the number of threads for computing features and stepping games.

    It is 1 if `device` is the CPU, where the network has the threads.
    """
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
    """Seed torch's global generators, which users' layers draw on, and restore them after."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


@contextlib.contextmanager
def seeded_globally(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python for others' code, and restore them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    with seeded(seed, device):
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


class Layers:
    """A factory of layers whose initial weights come from a private, seeded generator."""

    def __init__(self, seed: int):
        self._generator = torch.Generator().manual_seed(seed)

    def linear(self, inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
        """Return a linear layer with zero bias, and weights of deviation `gain / sqrt(inputs)`."""
        layer = nn.Linear(inputs, outputs, device="meta")
        noise = torch.randn(outputs, inputs, generator=self._generator, **HOST_FLOATS)
        layer.weight = nn.Parameter(noise * gain / inputs**0.5)
        layer.bias = nn.Parameter(torch.zeros(outputs, **HOST_FLOATS))
        return layer

    def stack(self, *sizes: int) -> nn.Sequential:
        """Return an MLP with these sizes, the input's first, and a ReLU after every layer."""
        layers: list[nn.Module] = []
        for inputs, outputs in itertools.pairwise(sizes):
            layers += [self.linear(inputs, outputs, 2**0.5), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)
