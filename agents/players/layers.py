"""Layers whose first weights come from a seed. Torch's own would use the global generator."""

import itertools

import torch
from torch import nn

# Far enough below any score to get no weight, and finite, so that 0 * log p stays 0.
IMPOSSIBLE = -1e4


class Layers:
    def __init__(self, seed: int):
        self._generator = torch.Generator().manual_seed(seed)

    def linear(self, inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
        layer = nn.Linear(inputs, outputs, device="meta")
        weight = torch.randn(outputs, inputs, generator=self._generator) * gain / inputs**0.5
        layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(torch.zeros(outputs))
        return layer

    def stack(self, *sizes: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        for inputs, outputs in itertools.pairwise(sizes):
            layers += [self.linear(inputs, outputs, 2**0.5), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)
