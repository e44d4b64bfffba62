"""Saving an algorithm's attributes as plain tensors, and restoring them into a new one.

The values become a JSON *layout*, whose nodes name the tensors. No pickle is involved, so reading
a state runs no code. An object that `setup` made is known by its *origin*, the path at which it
lay then, such as `self.networks[0]`. It is restored in place, into the object that the new
algorithm's `setup` made there, so an optimizer still trains the right network.
"""

import enum
import functools
import inspect
import json
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import Policy

from ..algorithms import Algorithm, Decisions, ReplayBuffer, ReservoirBuffer, Transitions
from ..algorithms.trainer import AlgorithmError
from .object_state import is_plain, set_state, state_of

_LAYOUT = "layout"
_USUAL_CLASSES = (
    *(int, float, tuple, frozenset, list, set, dict, deque, Counter, OrderedDict, defaultdict),
    *(torch.Size, SimpleNamespace, Decisions, Transitions, ReplayBuffer, ReservoirBuffer),
)
# Values that have no state to save, besides functions.
_CONSTANTS = type, functools.partial, range, slice, bytes, enum.Enum, torch.dtype, np.dtype, Policy


class Attributes:
    """Saves and restores the attributes of an algorithm. Make this just after its `setup`.

    Attributes:
        optimizers: The optimizers that `setup` made.
    """

    def __init__(self, algorithm: Algorithm):
        self._algorithm, self._classes = algorithm, _known_classes(type(algorithm))
        self._names = {cls: name for name, cls in self._classes.items()}
        self._set_up: dict[str, Any] = {}  # what `setup` made, by origin
        self._is_setting_up = True
        self.save()
        self._is_setting_up = False
        made = self._set_up.values()
        self.optimizers = [each for each in made if isinstance(each, torch.optim.Optimizer)]

    def save(self, values: Mapping[str, Any] | None = None) -> dict[str, Tensor]:
        """Return the algorithm's attributes, or any other `values` by name, as tensors."""
        if values is None:
            own = vars(self._algorithm).items()
            values = {name: each for name, each in own if name not in self._algorithm.transient}
        self._begin({})
        layout = {name: self._encode(each, f"self.{name}") for name, each in values.items()}
        tensors = self._tensors | {_LAYOUT: _bytes_of(bytearray(json.dumps(layout), "ascii"))}
        self._begin({})
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        """Give the algorithm the attributes that were saved, and no others but transient ones."""
        own, values = vars(self._algorithm), self.load(tensors)
        for name in own.keys() - {*self._algorithm.transient, "_trainer"}:
            del own[name]
        own.update(values)

    def load(self, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """Return the values by name from a result of `save`."""
        self._begin(tensors)
        layout = json.loads(tensors[_LAYOUT].numpy().tobytes())
        values = {name: self._decode(node) for name, node in layout.items()}
        self._begin({})
        return values

    def _begin(self, tensors: Mapping[str, Tensor]) -> None:
        """Begin a pass over the values, in which each mutable one is numbered as it is met."""
        algorithm, self._tensors = self._algorithm, dict(tensors)
        self._met: list[Any] = [algorithm, algorithm.trainer, algorithm.model, algorithm.settings]
        self._numbers = {id(each): number for number, each in enumerate(self._met)}
        self._origins = {id(each): origin for origin, each in self._set_up.items()}
        self._claimed_origins: set[str] = set()

    def _encode(self, value: Any, path: str) -> Any:
        """Return the node of the layout for `value`: a JSON scalar, or `[kind, ...]`."""
        cls, device = type(value), self._algorithm.device
        is_model = isinstance(value, nn.Module)  # `_make` knows the model by its plain name
        name = cls.__name__ if is_model else self._names.get(cls, cls.__name__)
        if value is None or cls in (bool, int, float, str):
            return value
        if id(value) in self._numbers:
            return ["again", self._numbers[id(value)]]
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return ["scalar", value.dtype.str, value.item()]
        if isinstance(value, Path):
            return ["path", str(value)]
        if isinstance(value, torch.device):
            return ["device"] if value == device else ["cpu"]
        if isinstance(value, type) and value in self._names:
            return ["class", self._names[value]]
        if isinstance(value, enum.Enum) and cls in self._names:
            return ["member", name, value.name]
        if isinstance(value, tuple | frozenset) and cls in self._names:
            items = [self._encode(each, f"{path}[{place}]") for place, each in enumerate(value)]
            return ["tuple", name, items]
        is_constant = isinstance(value, _CONSTANTS) and not is_model
        if is_constant or inspect.isroutine(value):
            return ["constant", self._origin_of(value, path, has_state=False)]

        self._numbers[id(value)] = len(self._met)
        self._met.append(value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            return ["array", self._keep(_bytes_of(value)), value.dtype.str, value.shape]
        if isinstance(value, Tensor):
            key, is_trained = self._keep(_own_memory(value)), value.requires_grad and value.is_leaf
            if is_trained or isinstance(value, nn.Parameter) or id(value) in self._origins:
                return ["parameter", key, self._origin_of(value, path), value.requires_grad]
            return ["tensor", key, None if value.device == device else "cpu"]
        if (state := state_of(value)) is None:
            raise AlgorithmError(
                f"cannot be saved, as it keeps a {cls.__name__} in {path}. Give that "
                "state_dict and load_state_dict, or name the attribute in `transient`."
            )
        origin, (form, pairs) = self._origin_of(value, path), state
        nodes = [
            (self._encode(key, f"{path}.keys()[{place}]"), self._encode(each, path + form(key)))
            for place, (key, each) in enumerate(pairs)
        ]
        return ["object", name, origin, nodes]

    def _origin_of(self, value: Any, path: str, has_state: bool = True) -> str | None:
        """Return the origin of the object to restore `value` into, or None if `_make` makes one."""
        name, origin = type(value).__name__, self._origins.get(id(value))
        if self._is_setting_up:
            self._set_up[path] = value
            return path
        can_be_made = name == type(self._algorithm.model).__name__ or (
            type(value) in self._names and has_state and is_plain(value)
        )
        if origin is None and can_be_made:
            return None
        is_replaceable = has_state and not isinstance(value, torch.optim.Optimizer)
        if origin is None and is_replaceable and type(self._set_up.get(path)) is type(value):
            origin = path  # it has replaced the one from `setup`
        if origin is None or (has_state and origin in self._claimed_origins):
            raise AlgorithmError(
                f"makes {path}, a {name}, after setup, so resuming could not make it again. Make "
                "it in setup, or name the attribute in `transient`."
            )
        self._claimed_origins.add(origin)
        return origin

    def _keep(self, tensor: Tensor) -> str:
        self._tensors[key := str(len(self._tensors))] = tensor
        return key

    def _decode(self, node: Any) -> Any:
        """Return the value of a node that `_encode` returned."""
        value: Any
        match node:
            case ["again", number]:
                return self._met[number]
            case ["scalar", dtype, number]:
                return np.dtype(dtype).type(number)
            case ["path", text]:
                return Path(text)
            case ["device"]:
                return self._algorithm.device
            case ["cpu"]:
                return torch.device("cpu")
            case ["class", name]:
                return self._classes[name]
            case ["member", name, member]:
                return self._classes[name][member]
            case ["tuple", name, items]:
                cls, values = self._classes[name], map(self._decode, items)
                return cls._make(values) if hasattr(cls, "_make") else cls(values)
            case ["constant", origin]:
                return self._set_up[origin]
            case ["array", key, dtype, shape]:
                self._met.append(self._tensors[key].numpy().view(dtype).reshape(shape).copy())
            case ["tensor", key, device]:
                self._met.append(self._tensors[key].to(device or self._algorithm.device, copy=True))
            case ["parameter", key, origin, requires_grad]:
                self._met.append(value := self._set_up[origin].requires_grad_(requires_grad))
                value.detach().copy_(self._tensors[key])
            case ["object", name, origin, nodes]:
                self._met.append(value := self._set_up[origin] if origin else self._make(name))
                set_state(value, [(self._decode(key), self._decode(each)) for key, each in nodes])
                return value
            case _:
                return node
        return self._met[-1]

    def _make(self, name: str) -> object:
        """Return an object of the class with this name, to be given its state."""
        if name == type(self._algorithm.model).__name__:
            return self._algorithm.copy_model()
        cls = self._classes[name]
        return cls.__new__(cls)


def _known_classes(algorithm: type) -> dict[str, Any]:
    """Return the classes that an algorithm's code names, and the usual containers, by name."""
    members = [each for cls in algorithm.__mro__ for each in vars(cls).values()]
    named = [each for member in members for each in getattr(member, "__globals__", {}).values()]
    usual = {each.__name__: each for each in _USUAL_CLASSES}
    others = (each for each in (*members, *named) if isinstance(each, type))
    return usual | {f"own {each.__name__}": each for each in others if each not in _USUAL_CLASSES}


def _bytes_of(array: Any) -> Tensor:
    return torch.from_numpy(np.require(array, requirements=["C", "W"]).reshape(-1).view(np.uint8))


def _own_memory(tensor: Tensor) -> Tensor:
    """Return the tensor, or a copy if it views a larger one, which pickle would send whole."""
    is_part = tensor.layout == torch.strided and tensor.untyped_storage().nbytes() > tensor.nbytes
    return tensor.detach().clone() if is_part else tensor.detach()
