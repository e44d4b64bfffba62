"""A learner's state as the flat dict of tensors that a safetensors file holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from ..models.weights import are_finite, has_valid_weights

State: TypeAlias = Mapping[str, Tensor]


def joined(parts: Mapping[str, Mapping[str, Any]]) -> State:
    """Flatten `{part: {name: value}}` to `{"part/name": tensor}`."""
    return {
        f"{part}/{name}": torch.as_tensor(value)
        for part, values in parts.items()
        for name, value in values.items()
    }


def split(saved: State) -> dict[str, dict[str, Tensor]]:
    """Return the parts that `joined` flattened. A part that held nothing reads as empty."""
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in saved.items():
        part, _, name = key.partition("/")
        parts[part][name] = tensor
    return parts


def optimizer_state(optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Return the state of an optimizer with one group of parameters, under keys `INDEX.NAME`."""
    return {
        f"{index}.{name}": value
        for index, parameter in enumerate(optimizer.param_groups[0]["params"])
        for name, value in optimizer.state.get(parameter, {}).items()
    }


def are_valid(modules: Iterable[nn.Module], moments: State) -> bool:
    """Whether the modules pass `has_valid_weights`, and the optimizer's `moments` are finite."""
    return all(map(has_valid_weights, modules)) and are_finite(moments.values())


def load_optimizer_state(optimizer: torch.optim.Optimizer, moments: Mapping[str, Tensor]) -> None:
    """Load into an optimizer the state that `optimizer_state` returned."""
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in moments.items():
        index, _, name = key.partition(".")
        state.setdefault(int(index), {})[name] = value
    (group,) = optimizer.param_groups
    numbered = group | {"params": list(range(len(group["params"])))}
    optimizer.load_state_dict({"state": state, "param_groups": [numbered]})
