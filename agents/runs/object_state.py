"""The state of a mutable object as a list of keys and values, for `attributes` to save."""

import copy
import copyreg
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import nn

from ..algorithms.rows import Rows
from ..models.weights import load_tensors, tensors_of

_CONTAINERS = dict, list, set, deque
# These keys stand for what an object has besides its items.
_FROZEN, _FACTORY, _LONGEST, _VARS = "<frozen>", "<default_factory>", "<maxlen>", "<vars>"


def state_of(value: Any) -> tuple[Callable[[Any], str], Iterable[tuple[Any, Any]]] | None:
    """Return how a key is written after the object, and its items, or None if they are hidden."""
    index, attribute = "[{!r}]".format, ".{}".format
    if isinstance(value, nn.Module):
        frozen = tuple(name for name, each in value.named_parameters() if not each.requires_grad)
        return attribute, [*tensors_of(value).items(), (_FROZEN, frozen)]
    if isinstance(value, torch.optim.Optimizer):
        return attribute, _optimizer_state(value).items()
    if isinstance(value, np.random.Generator):
        return attribute, value.bit_generator.state.items()
    if isinstance(value, torch.Generator):
        return attribute, [("state", value.get_state().numpy())]
    if hasattr(value, "state_dict"):
        return attribute, value.state_dict().items()
    of_subclass = [(_VARS, dict(vars(value)))] if getattr(value, "__dict__", None) else []
    if isinstance(value, dict):
        factory = [(_FACTORY, value.default_factory)] if isinstance(value, defaultdict) else []
        return index, [*value.items(), *factory, *of_subclass]
    if isinstance(value, list | set | deque):
        longest = [(_LONGEST, value.maxlen)] if isinstance(value, deque) else []
        return index, [*enumerate(value), *longest, *of_subclass]
    if isinstance(value, Rows):  # its other attributes are caches
        return attribute, [(name, getattr(value, name)) for name in value.__match_args__]  # type: ignore[attr-defined]
    return (attribute, vars(value).items()) if is_plain(value) else None


def set_state(value: Any, items: list[tuple[Any, Any]]) -> None:
    """Give an object the items that `state_of` returned for one of its class."""
    state = dict(items)
    if _VARS in state:
        vars(value).update(state.pop(_VARS))
    if isinstance(value, nn.Module):
        frozen = state.pop(_FROZEN, ())
        for name, parameter in value.named_parameters():
            parameter.requires_grad_(name not in frozen)
        load_tensors(value, {name: each.cpu() for name, each in state.items()})
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = state
    elif isinstance(value, torch.Generator):
        value.set_state(torch.from_numpy(state["state"]))
    elif hasattr(value, "state_dict"):
        # A container here may be the object's own, which it may empty before it reads the state.
        copies = {key: copy.copy(each) for key, each in items if isinstance(each, _CONTAINERS)}
        value.load_state_dict(state | copies)
    elif isinstance(value, deque):
        longest = state.pop(_LONGEST)
        deque.__init__(value, state.values(), longest)
    elif isinstance(value, list):
        value[:] = state.values()
    else:
        if isinstance(value, defaultdict):
            value.default_factory = state.pop(_FACTORY)
        contents = value if isinstance(value, dict | set) else vars(value)
        contents.clear()
        contents.update(state.values() if isinstance(value, set) else state)


def is_plain(value: object) -> bool:
    """Whether the value is a container, or an object that is nothing but its attributes."""
    if isinstance(value, nn.Module) or hasattr(value, "state_dict"):
        return False
    if isinstance(value, (*_CONTAINERS, SimpleNamespace)):
        return True
    try:  # pickle's protocol tells whether a class keeps anything else
        recipe: Any = value.__reduce_ex__(2)
        make, arguments, _, *items = recipe
    except (TypeError, ValueError):
        return False
    is_blank = make is copyreg.__newobj__ and len(arguments) == 1  # type: ignore[attr-defined]
    return is_blank and not any(items) and hasattr(value, "__dict__")


def _optimizer_state(optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """Return what `optimizer.state_dict` does, without its import of torch's compiler."""
    parameters = [each for group in optimizer.param_groups for each in group["params"]]
    numbers = {each: number for number, each in enumerate(parameters)}
    return {
        "state": {numbers[each]: dict(state) for each, state in optimizer.state.items()},
        "param_groups": [
            group | {"params": [numbers[each] for each in group["params"]]}
            for group in optimizer.param_groups
        ],
    }
