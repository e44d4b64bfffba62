"""Layers that depend on none of torch's global settings: generator, device, dtype or autocast."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

# Far enough below any score to get no weight, and finite, so that 0 * log p stays 0.
IMPOSSIBLE = -1e4
HOST_FLOATS: dict[str, Any] = {"dtype": torch.float32, "device": "cpu"}


@contextlib.contextmanager
def inference() -> Iterator[None]:
    with torch.inference_mode(), torch.autocast("cpu", enabled=False):
        yield


@contextlib.contextmanager
def on_cpu() -> Iterator[None]:
    """For loading, since torch and safetensors make some tensors on the default device."""
    with torch.device("cpu"):
        yield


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
