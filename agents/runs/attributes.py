"""Saving an algorithm's attributes as plain tensors, and restoring them into a new one.

The values become a JSON *layout*, whose nodes name the tensors. No pickle is involved, so reading
a state runs no code. Networks and optimizers are restored in place, into those that `setup` has
made, so whatever refers to them stays valid.
"""

import copyreg
import enum
import functools
import inspect
import json
import os
from collections import deque
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import Policy

from ..algorithms import Algorithm, Decisions, ReplayBuffer, ReservoirBuffer, Transitions
from ..algorithms.rows import Rows
from ..algorithms.trainer import AlgorithmError
from ..models.weights import load_tensors, tensors_of

_LAYOUT = "layout"
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "deque": deque}
# Values that training does not change, so the new algorithm keeps those of its `setup`.
_CONSTANTS = os.PathLike, range, slice, enum.Enum, torch.dtype, np.dtype, frozenset, bytes, Policy


class Attributes:
    """Saves and restores the attributes of an algorithm. Make this just after its `setup`.

    Attributes:
        optimizers: The optimizers among them.
    """

    def __init__(self, algorithm: Algorithm):
        self._algorithm, trainer = algorithm, algorithm.trainer
        # The run saves these itself.
        self._shared: dict[str, Any] = {
            "self": algorithm,
            "trainer": trainer,
            "model": trainer.model,
        }
        self._shared["settings"] = trainer.settings
        self._classes = _known_classes(type(algorithm))
        self._set_up: dict[str, str] | None = None  # the class of each object, by its path
        self.save()
        self._set_up = {path: type(each).__name__ for path, each in self._objects.items()}
        objects = self._objects.values()
        self.optimizers = [each for each in objects if isinstance(each, torch.optim.Optimizer)]

    def save(self, values: Mapping[str, Any] | None = None) -> dict[str, Tensor]:
        """Return the algorithm's attributes, or any other `values` by name, as tensors."""
        self._tensors, self._objects = dict[str, Tensor](), dict(self._shared)
        self._paths = {id(each): path for path, each in self._objects.items()}
        values = self._own() if values is None else values
        layout = {name: self._encode(each, f"self.{name}") for name, each in values.items()}
        tensors, self._tensors = self._tensors, {}
        return tensors | {_LAYOUT: _bytes_of(np.frombuffer(json.dumps(layout).encode(), np.uint8))}

    def load(self, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """Return the values that `save` was given, restored into the algorithm's own if any."""
        self._tensors, self._objects = dict(tensors), dict(self._shared)
        values = self._decode_named(json.loads(tensors[_LAYOUT].numpy().tobytes()), self._own())
        self._tensors = {}
        return values

    def _own(self) -> dict[str, Any]:
        own = vars(self._algorithm).items()
        return {name: each for name, each in own if name not in self._algorithm.transient}

    def _encode(self, value: Any, path: str) -> Any:
        """Return the node of the layout for `value`: a JSON scalar, or `[kind, ...]`."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._paths:
            return ["same", self._paths[id(value)]]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
            kind = "array" if isinstance(value, np.ndarray) else "scalar"
            return [kind, self._keep(_bytes_of(value)), value.dtype.str, value.shape]
        if isinstance(value, Tensor):
            return ["tensor", self._keep(value.detach())]
        if isinstance(value, torch.device):
            return ["device"]
        if type(value) in _SEQUENCES.values():
            items = [self._encode(each, f"{path}[{place}]") for place, each in enumerate(value)]
            return [type(value).__name__, items, getattr(value, "maxlen", None)]
        if isinstance(value, dict):
            items = [(key, self._encode(each, f"{path}[{key!r}]")) for key, each in value.items()]
            return ["dict", [(self._encode(key, path), each) for key, each in items]]
        is_function = inspect.isroutine(value) or isinstance(value, type | functools.partial)
        if is_function or (isinstance(value, _CONSTANTS) and not isinstance(value, nn.Module)):
            return ["constant"]

        name = type(value).__name__
        if self._set_up is not None and self._set_up.get(path) != name:
            self._check_can_be_made(value, path)
        self._paths[id(value)], self._objects[path] = path, value
        return ["object", name, self._encode(_state_of(value, path), path + "()")]

    def _keep(self, tensor: Tensor) -> str:
        self._tensors[key := str(len(self._tensors))] = tensor
        return key

    def _check_can_be_made(self, value: object, path: str) -> None:
        """Raise unless `_make` could make an object that `setup` did not."""
        name, model = type(value).__name__, self._algorithm.model
        if name != type(model).__name__ and not (name in self._classes and _is_plain(value)):
            raise AlgorithmError(
                f"makes {path}, a {name}, after setup, so resuming could not make it again. Make "
                "it in setup."
            )

    def _decode_named(self, nodes: Mapping[str, Any], current: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: self._decode(node, current.get(name), f"self.{name}")
            for name, node in nodes.items()
        }

    def _decode(self, node: Any, current: Any, path: str) -> Any:
        """Return the value of a node. `current` is the new algorithm's value there, or None."""
        device = self._algorithm.device
        match node:
            case ["same", first_path]:
                return self._objects[first_path]
            case ["array" | "scalar" as kind, key, dtype, shape]:
                array = self._tensors[key].numpy().view(dtype).reshape(shape).copy()
                return array if kind == "array" else array[()]
            case ["tensor", key]:
                return _restored(self._tensors[key], current, device)
            case ["device"]:
                return device
            case ["constant"]:
                return current
            case ["dict", items]:
                old = current if isinstance(current, dict) else {}
                pairs = [(self._decode(key, None, path), each) for key, each in items]
                new = {k: self._decode(each, old.get(k), f"{path}[{k!r}]") for k, each in pairs}
                old.clear()
                old.update(new)  # which keeps a defaultdict or a Counter what it is
                return old
            case ["object", name, state]:
                value = current if type(current).__name__ == name else self._make(name)
                self._objects[path] = value
                state = self._decode(state, _attributes_of(value), path + "()")
                self._objects[path] = _with_state(value, state)
                return self._objects[path]
            case [kind, items, longest]:
                olds = [*current] if isinstance(current, list | tuple | deque) else []
                olds += [None] * (len(items) - len(olds))
                pairs = enumerate(zip(items, olds, strict=False))
                new = [self._decode(each, old, f"{path}[{place}]") for place, (each, old) in pairs]
                return deque(new, longest) if kind == "deque" else _SEQUENCES[kind](new)
        return node

    def _make(self, name: str) -> object:
        """Return a blank object of the class with this name, to be given its state."""
        if name == type(self._algorithm.model).__name__:
            return self._algorithm.copy_model()
        cls = self._classes[name]
        return tuple.__new__(cls) if issubclass(cls, tuple) else object.__new__(cls)


def _known_classes(algorithm: type) -> dict[str, type]:
    """Return the classes that an algorithm's code names, and our own tables and buffers."""
    members = [each for cls in algorithm.__mro__ for each in vars(cls).values()]
    named = [each for member in members for each in getattr(member, "__globals__", {}).values()]
    ours = [Decisions, Transitions, ReplayBuffer, ReservoirBuffer, SimpleNamespace]
    return {each.__name__: each for each in (*members, *named, *ours) if isinstance(each, type)}


def _is_plain(value: object) -> bool:
    """Whether the value is a named tuple, or an object that is nothing but its attributes."""
    if isinstance(value, SimpleNamespace) or hasattr(value, "_make"):
        return True
    if isinstance(value, nn.Module) or hasattr(value, "state_dict"):
        return False
    try:
        make, arguments, _, *items = value.__reduce_ex__(2)
    except (TypeError, ValueError):
        return False
    is_blank = make is copyreg.__newobj__ and len(arguments) == 1  # type: ignore[attr-defined]
    return is_blank and not any(items) and hasattr(value, "__dict__")


def _state_of(value: Any, path: str) -> Any:
    """Return the plain values from which `_with_state` restores an object."""
    if isinstance(value, nn.Module):
        return tensors_of(value)
    if isinstance(value, torch.optim.Optimizer):
        return optimizer_state(value)
    if isinstance(value, np.random.Generator):
        return dict(value.bit_generator.state)
    if isinstance(value, torch.Generator):
        return value.get_state().numpy()
    if hasattr(value, "state_dict"):
        return dict(value.state_dict())
    if not _is_plain(value):
        raise AlgorithmError(
            f"cannot be saved, as it keeps a {type(value).__name__} in {path}. Give that "
            "state_dict and load_state_dict, or name the attribute in `transient`."
        )
    if isinstance(value, tuple):
        return list(value)
    is_cached = isinstance(value, Rows)  # of a table, only the fields are kept
    return {k: v for k, v in vars(value).items() if not is_cached or k in value.__match_args__}


def _attributes_of(value: Any) -> Any:
    """Return the parts of a plain object, into which a state is restored in place, or None."""
    if not _is_plain(value):
        return None
    return value if isinstance(value, tuple) else dict(vars(value))


def _with_state(value: Any, state: Any) -> Any:
    """Give the object the state that `_state_of` returned, and return it or its replacement."""
    if isinstance(value, nn.Module):
        load_tensors(value, {name: each.cpu() for name, each in state.items()})
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = state
    elif isinstance(value, torch.Generator):
        value.set_state(torch.from_numpy(state))
    elif hasattr(value, "state_dict"):
        value.load_state_dict(state)
    elif isinstance(value, tuple):
        return tuple.__new__(type(value), state)
    else:
        vars(value).clear()
        vars(value).update(state)
    return value


def optimizer_state(optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """Return what `optimizer.state_dict` does, without its import of torch's compiler."""
    parameters = [each for group in optimizer.param_groups for each in group["params"]]
    numbers = {each: number for number, each in enumerate(parameters)}
    return {
        "state": {numbers[each]: state for each, state in optimizer.state.items()},
        "param_groups": [
            group | {"params": [numbers[each] for each in group["params"]]}
            for group in optimizer.param_groups
        ],
    }


def _restored(saved: Tensor, current: object, device: torch.device) -> Tensor:
    """Return a saved tensor's values, in `current` itself if an optimizer may be training that."""
    if not isinstance(current, Tensor):
        return saved.to(device, copy=True)
    if not (current.requires_grad and current.is_leaf):
        return saved.to(current.device, copy=True)
    current.detach().copy_(saved)
    return current


def _bytes_of(array: Any) -> Tensor:
    flat = np.require(array, requirements="CW").reshape(-1)
    return torch.from_numpy(flat.view(np.uint8))
