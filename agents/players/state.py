"""Hashing what a player holds in memory, by following its references.

Nothing is pickled, so a player may hold a network client or a lock.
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

from ..support.user_code.files import is_users

_MOST_OBJECTS = 1_000_000
_PLAIN = (str, bytes, int, float, complex, np.generic)
# The classes of these modules only hold what the user put in them.
_CONTAINERS = {"builtins", "types", "collections", "functools", "argparse"}
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def state_hash(player: object) -> str:
    """Return the SHA-256 of the player's arrays, tensors, code, strings and numbers."""
    digest = hashlib.sha256()
    for value in plain_state(player):
        if isinstance(value, _PLAIN):
            kind = type(value).__name__
            content = (hex(value) if type(value) is int else ascii(value)).encode()
        else:
            kind = f"{value.dtype}{tuple(value.shape)}"
            content = value.tobytes() if isinstance(value, np.ndarray) else _tensor_bytes(value)
        digest.update(f"{kind} {len(content)}:".encode())
        digest.update(content)
    return digest.hexdigest()


def _tensor_bytes(tensor: Any) -> bytes:
    values = tensor.int_repr() if tensor.is_quantized else tensor.detach().to_dense()
    flat = values.cpu().flatten().contiguous().resolve_conj()
    return bytes(flat.view(sys.modules["torch"].uint8).numpy())


def plain_state(player: object) -> Iterator[Any]:
    """Yield the arrays and tensors that the player reaches, and its own code, strings and numbers.

    The strings and numbers inside a library's objects are left out: they differ by process.
    """
    for thing, is_own in reachable(player):
        if _is_array(thing) or (is_own and issubclass(type(thing), _PLAIN)):
            yield thing
        elif is_own and issubclass(type(thing), Path):
            yield os.fspath(thing)


def reachable(player: object) -> Iterator[tuple[Any, bool]]:
    """Yield `(object, is_own)` for each object that the player refers to, directly or not.

    `is_own` is True for what the user's code holds itself or in plain containers, and False inside
    a library's objects. Random generators are skipped, and the walk ends after a million objects.
    """
    waiting: list[tuple[Any, bool]] = [(player, True)]
    seen: dict[int, Any] = {}  # keeps each object alive, so that no id is used again
    while waiting and len(seen) < _MOST_OBJECTS:
        thing, is_own = waiting.pop()
        kind = type(thing)  # `isinstance` would run a proxy's code
        if issubclass(kind, (*_PLAIN, Path)):
            yield thing, is_own
        elif id(thing) not in seen and not issubclass(kind, _GENERATORS):
            seen[id(thing)] = thing
            yield thing, is_own
            if not _is_array(thing):
                is_own &= kind.__module__ in _CONTAINERS and kind is not FunctionType
                is_own |= _is_users(kind) or _is_users(thing)
                waiting += [(each, is_own) for each in _children(thing)]


def _is_array(thing: Any) -> bool:
    """Return whether `thing` is an array or a tensor that holds numbers."""
    if (torch := sys.modules.get("torch")) and issubclass(type(thing), torch.Tensor):
        return not (thing.is_meta or torch.nn.parameter.is_lazy(thing))
    return issubclass(type(thing), np.ndarray) and not thing.dtype.hasobject


def _children(thing: Any) -> list[Any]:
    """Return the objects that `thing` refers to, without a library's code and globals."""
    kind = type(thing)
    if kind is FunctionType:
        cells = [*itertools.chain(*map(gc.get_referents, thing.__closure__ or ()))]
        if not _is_users(thing):
            return cells
        used = [thing.__globals__.get(name) for name in _names(thing.__code__)]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *cells, *used]
    if kind is CodeType:
        return [thing.co_code, *thing.co_consts, *thing.co_names]
    if issubclass(kind, type | ModuleType):
        members = vars(thing).items() if _is_users(thing) else ()
        own = [v for k, v in members if type(v) is FunctionType or not k.startswith(("__", "_abc"))]
        return [*own, *thing.__bases__] if issubclass(kind, type) else own
    if issubclass(kind, set | frozenset):
        return sorted((each for each in thing if isinstance(each, _PLAIN)), key=repr)
    if kind is dict:
        return [*itertools.chain(*list(thing.items()))]
    if issubclass(kind, np.ndarray):
        return list(thing.flat)
    if _is_users(kind) and hasattr(thing, "__dict__"):
        vars(thing)  # Python creates `__dict__` lazily, and the result must not depend on when
    return gc.get_referents(thing)


def _names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that the code, or code nested in it, uses."""
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names(each)


def _is_users(thing: Any) -> bool:
    """Return whether `thing` is a function, class or module that the user wrote."""
    kind = type(thing)
    if kind is FunctionType:
        return _is_users_file(thing.__code__.co_filename)
    if not issubclass(kind, type | ModuleType):
        return False
    module = sys.modules.get(thing.__module__) if issubclass(kind, type) else thing
    names = vars(module) if module else {}
    file = names.get("__file__")
    return _is_users_file(file) if file else names.get("__name__") == "__main__"


@functools.cache
def _is_users_file(file: str) -> bool:
    return not file.startswith("<frozen") and is_users(Path(file))
