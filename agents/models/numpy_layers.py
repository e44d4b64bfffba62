"""Run torch's linear layers through `kernels/dense.py`, where no gradient is needed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from uno_env.support.arrays import Array

from .kernels.dense import dense


def suits_kernels(device: torch.device) -> bool:
    """Whether kernels beat torch now: on a CPU with one thread, no gradients and no autocast."""
    if device.type != "cpu" or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
        return False
    return torch.get_num_threads() == 1


def as_floats(tensor: Tensor) -> Array:
    """Return a CPU tensor as contiguous float32, copied only if it is not that already."""
    return np.ascontiguousarray(tensor.detach().numpy(), np.float32)


def has_hooks(module: nn.Module) -> bool:
    """Whether calling the module runs forward hooks, which a kernel would skip."""
    return bool(module._forward_hooks or module._forward_pre_hooks)


def linear_parameters(layers: Sequence[nn.Module], kinds: Sequence[type]) -> list[Tensor] | None:
    """Return each linear layer's weight and bias in turn, if the layers are of just these kinds.

    The result is None if they are not, or if a layer has hooks, lacks a bias, or computes its
    weight as under `weight_norm`.
    """
    if [type(each) for each in layers] != list(kinds) or any(map(has_hooks, layers)):
        return None
    linear = [each for each in layers if isinstance(each, nn.Linear)]
    found: list[Tensor] = [each for layer in linear for each in (layer.weight, layer.bias)]
    return found if all(type(each) is nn.Parameter for each in found) else None


def run_stack(layers: Sequence[nn.Module], inputs: Tensor) -> Tensor | None:
    """Return the output of linear layers that each have a ReLU, or None for any other layers."""
    parameters = linear_parameters(layers, [nn.Linear, nn.ReLU] * (len(layers) // 2))
    if parameters is None:
        return None
    hidden, *arrays = map(as_floats, (inputs, *parameters))
    for weight, bias in zip(arrays[::2], arrays[1::2], strict=True):
        hidden = dense(hidden, weight, bias, rectifies=True)
    return torch.from_numpy(hidden)
