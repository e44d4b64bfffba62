"""Hashing an object by its pickle, in a way that gives the same hash in every process.

Unlike `state_hash`, this sees inside libraries' objects, but it needs the object to be picklable.
"""

import functools
import hashlib
import io
import sys
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from .imports import namespace_of, plain_name

_FUNCTION_STATE = "__defaults__", "__kwdefaults__", "__closure__", "__globals__"
_CACHED_FUNCTION_TYPE = type(functools.cache(id))


def fingerprint(obj: object) -> str:
    """Hash what cloudpickle would store of `obj`. Raises whatever pickling it raises.

    Runs and tournaments store this hash of a player object, so the method must never change.
    """
    return _DeterministicPickler.hash(obj)


def class_fingerprint(definition: type | CodeType) -> str:
    """Hash a code object, or a class with all that it uses, ignoring which file defines it."""
    return _ClassPickler.hash(definition)


def reduce_cache(obj: Any) -> tuple[Any, ...] | None:
    """Return a `__reduce__` tuple for a `functools` cache that cloudpickle cannot store, or None.

    Those are cached properties, and cached functions that no import gives, such as a script's. The
    copy starts with an empty cache.
    """
    if isinstance(obj, functools.cached_property):
        return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
    if isinstance(obj, _CACHED_FUNCTION_TYPE):
        by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        if obj.__module__ in by_value or "<locals>" in obj.__wrapped__.__qualname__:
            is_bounded = obj.cache_info().maxsize is not None
            return functools.lru_cache if is_bounded else functools.cache, (obj.__wrapped__,)
    return None


class _DeterministicPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler whose bytes are the same in every process. They are for hashing, not loading.

    It leaves out memory addresses, random ids, the order of sets and notebook cell numbers.
    """

    @classmethod
    def hash(cls, obj: object) -> str:
        cls(stream := io.BytesIO()).dump(obj)
        return hashlib.sha256(stream.getvalue()).hexdigest()

    def persistent_id(self, obj: Any) -> Any:
        """Return a stable stand-in for a private module name or a set, or else None."""
        if namespace := namespace_of(obj):
            return [plain_name(obj), sorted(namespace.sources.values())]
        is_set = type(obj) in (set, frozenset) and len(obj) > 1
        if is_set and not all(isinstance(each, int | float) for each in obj):
            return sorted(map(self.hash, obj))
        return None

    def reducer_override(self, obj: Any) -> Any:
        """Reduce a tensor to its values, code to its bytecode, and a class to its attributes."""
        torch = sys.modules.get("torch")
        if torch and isinstance(obj, torch.Tensor):
            values = obj.detach().cpu().to_dense()
            return list, ([(values.cdouble() if values.is_complex() else values.double()).numpy()],)
        if isinstance(obj, CodeType):
            return list, ([obj.co_code, obj.co_consts, obj.co_names],)
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented:
            attributes = [each for each in vars(obj).items() if _is_user_defined(*each)]
            return list, ([obj.__name__, obj.__bases__],), attributes
        return reduced


class _ClassPickler(_DeterministicPickler):
    """A deterministic pickler that also ignores functions' file names and strings' identity.

    Pickle writes a repeated string as a back-reference only if it is the same object.
    """

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, str):
            return int.from_bytes(plain_name(obj).encode(errors="surrogatepass"))
        return super().persistent_id(obj)

    def reducer_override(self, obj: Any) -> Any:
        reduced = reduce_cache(obj) or super().reducer_override(obj)
        if isinstance(obj, FunctionType) and reduced is not NotImplemented:
            attributes, slots = reduced[2]
            return list, ([obj.__code__],), [attributes, *map(slots.get, _FUNCTION_STATE)]
        return reduced


def _is_user_defined(name: str, value: Any) -> bool:
    """Whether the user defined this attribute of a class, as opposed to Python's bookkeeping."""
    return isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
