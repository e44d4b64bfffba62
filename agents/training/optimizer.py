"""Adam's steps, on gradients averaged over the ranks."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from .ranks import Ranks


class Optimizer:
    def __init__(self, parameters: Iterable[nn.Parameter], ranks: Ranks):
        self._ranks = ranks
        self._parameters = list(parameters)
        # All gradients are views of one buffer, so that the ranks exchange a single message.
        sizes = [parameter.numel() for parameter in self._parameters]
        self._gradients = self._parameters[0].new_zeros(sum(sizes))
        for parameter, part in zip(
            self._parameters, torch.split(self._gradients, sizes), strict=True
        ):
            parameter.grad = part.view_as(parameter)
        self.adam = torch.optim.Adam(self._parameters, betas=(0.9, 0.99), eps=1e-7, fused=True)

    def descend(self, loss: Tensor, rate: float) -> None:
        self._gradients.zero_()
        torch.autograd.backward(loss)
        self._ranks.average(self._gradients)
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
