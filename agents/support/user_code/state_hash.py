"""Hashing what a player holds in memory, by following its references.

Unlike `fingerprint`, this pickles nothing, so a player may hold a network client or a lock. But of
a library's object it sees only the arrays and tensors. Tournaments store this hash.
"""

import functools
import gc
import hashlib
import itertools
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .files import is_user_file

_MAX_OBJECTS = 1_000_000
_SCALARS = (str, bytes, int, float, complex, np.generic)
# The classes of these modules only hold what the user put in them.
_CONTAINERS = {"builtins", "types", "collections", "functools", "argparse"}
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def state_hash(player: object) -> str:
    """Return the SHA-256 of the player's arrays, tensors, code, strings and numbers."""
    digest = hashlib.sha256()
    for value in state_values(player):
        if isinstance(value, _SCALARS):
            type_name = type(value).__name__
            content = (hex(value) if type(value) is int else ascii(value)).encode()
        else:
            type_name = f"{value.dtype}{tuple(value.shape)}"
            content = value.tobytes() if isinstance(value, np.ndarray) else _tensor_bytes(value)
        digest.update(f"{type_name} {len(content)}:".encode())
        digest.update(content)
    return digest.hexdigest()


def _tensor_bytes(tensor: Any) -> bytes:
    """Return the raw values of any tensor, also of a dtype that NumPy lacks."""
    values = tensor.int_repr() if tensor.is_quantized else tensor.detach().to_dense()
    flat = values.cpu().flatten().contiguous().resolve_conj()
    return bytes(flat.view(sys.modules["torch"].uint8).numpy())


def state_values(player: object) -> Iterator[Any]:
    """Yield the arrays and tensors that the player reaches, and its own code, strings and numbers.

    The strings and numbers inside a library's objects are left out: they differ by process.
    """
    for obj, is_own in reachable(player):
        if _is_array(obj) or (is_own and issubclass(type(obj), _SCALARS)):
            yield obj
        elif is_own and issubclass(type(obj), Path):
            yield os.fspath(obj)


def reachable(player: object) -> Iterator[tuple[Any, bool]]:
    """Yield `(object, is_own)` for each object that the player refers to, directly or not.

    `is_own` is True for what the user's code holds itself or in plain containers, and False inside
    a library's objects. Random generators are skipped, and the walk ends after a million objects.
    """
    stack: list[tuple[Any, bool]] = [(player, True)]
    seen: dict[int, Any] = {}  # keeps each object alive, so that no id is used again
    while stack and len(seen) < _MAX_OBJECTS:
        obj, is_own = stack.pop()
        cls = type(obj)  # `isinstance` would run a proxy's code
        if issubclass(cls, (*_SCALARS, Path)):
            yield obj, is_own
        elif id(obj) not in seen and not issubclass(cls, _GENERATORS):
            seen[id(obj)] = obj
            yield obj, is_own
            if not _is_array(obj):
                is_own &= cls.__module__ in _CONTAINERS and cls is not FunctionType
                is_own |= _is_user_code(cls) or _is_user_code(obj)
                stack += [(each, is_own) for each in _children(obj)]


def _is_array(obj: Any) -> bool:
    """Return whether `obj` is an array or a tensor that holds numbers."""
    if (torch := sys.modules.get("torch")) and issubclass(type(obj), torch.Tensor):
        return not (obj.is_meta or torch.nn.parameter.is_lazy(obj))
    return issubclass(type(obj), np.ndarray) and not obj.dtype.hasobject


def _children(obj: Any) -> list[Any]:
    """Return the objects that `obj` refers to, without a library's code and globals."""
    cls = type(obj)
    if cls is FunctionType:
        cells = [*itertools.chain(*map(gc.get_referents, obj.__closure__ or ()))]
        if not _is_user_code(obj):
            return cells
        used = [obj.__globals__.get(name) for name in _names(obj.__code__)]
        return [obj.__code__, obj.__defaults__, obj.__kwdefaults__, *cells, *used]
    if cls is CodeType:
        return [obj.co_code, *obj.co_consts, *obj.co_names]
    if issubclass(cls, type | ModuleType):
        attributes = vars(obj).items() if _is_user_code(obj) else ()
        own = [
            value
            for name, value in attributes
            if type(value) is FunctionType or not name.startswith(("__", "_abc"))
        ]
        return [*own, *obj.__bases__] if issubclass(cls, type) else own
    if issubclass(cls, set | frozenset):
        return sorted((each for each in obj if isinstance(each, _SCALARS)), key=repr)
    if cls is dict:
        return [*itertools.chain(*list(obj.items()))]
    if issubclass(cls, np.ndarray):
        return list(obj.flat)
    if _is_user_code(cls) and hasattr(obj, "__dict__"):
        vars(obj)  # Python creates `__dict__` lazily, and the result must not depend on when
    return gc.get_referents(obj)


def _names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that the code, or code nested in it, uses."""
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names(each)


def _is_user_code(obj: Any) -> bool:
    """Return whether `obj` is a function, class or module that the user wrote."""
    cls = type(obj)
    if cls is FunctionType:
        return _is_user_source(obj.__code__.co_filename)
    if not issubclass(cls, type | ModuleType):
        return False
    module = sys.modules.get(obj.__module__) if issubclass(cls, type) else obj
    names = vars(module) if module else {}
    file = names.get("__file__")
    return _is_user_source(file) if file else names.get("__name__") == "__main__"


@functools.cache
def _is_user_source(file: str) -> bool:
    return not file.startswith("<frozen") and is_user_file(Path(file))
