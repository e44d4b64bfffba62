"""Hashes of an object's code and state that are the same in every process."""

import functools
import hashlib
import io
import sys
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from .imports import ModuleName, namespace_of, plain_name

_FUNCTION_STATE = "__defaults__", "__kwdefaults__", "__closure__", "__globals__"
_CACHED_FUNCTION_TYPE = type(functools.cache(id))


def fingerprint(thing: object) -> str:
    """Hash what cloudpickle would store of `thing`. Raises whatever pickling it raises.

    Stored tournaments identify their player objects by this hash, so it must stay the same between
    releases.
    """
    return _DeterministicPickler.hash(thing)


def class_fingerprint(kind: type | CodeType) -> str:
    """Hash a class and all that it uses, or bytecode, whichever script or cell defines it."""
    return _ClassPickler.hash(kind)


def reduce_cache(thing: Any) -> tuple[Any, ...] | None:
    """Return a `__reduce__` tuple for a `functools` cache that cloudpickle cannot store, or None.

    Those are cached properties, and cached functions that no import gives, such as a script's. The
    copy starts with an empty cache.
    """
    if isinstance(thing, functools.cached_property):
        return functools.cached_property, (thing.func,), {"attrname": thing.attrname}
    if isinstance(thing, _CACHED_FUNCTION_TYPE):
        by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        if thing.__module__ in by_value or "<locals>" in thing.__wrapped__.__qualname__:
            is_bounded = thing.cache_info().maxsize is not None
            return functools.lru_cache if is_bounded else functools.cache, (thing.__wrapped__,)
    return None


class _DeterministicPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler whose bytes are the same in every process. They are for hashing, not loading.

    It leaves out memory addresses, random ids, the order of sets and notebook cell numbers.
    """

    @classmethod
    def hash(cls, thing: object) -> str:
        cls(stream := io.BytesIO()).dump(thing)
        return hashlib.sha256(stream.getvalue()).hexdigest()

    def persistent_id(self, thing: Any) -> Any:
        if isinstance(thing, ModuleName) and (namespace := namespace_of(thing)):
            return [plain_name(thing), sorted(namespace.sources.values())]
        is_set = type(thing) in (set, frozenset) and len(thing) > 1
        if is_set and not all(isinstance(each, int | float) for each in thing):
            return sorted(map(self.hash, thing))
        return None

    def reducer_override(self, thing: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and isinstance(thing, torch.Tensor):
            values = thing.detach().cpu().to_dense()
            return list, ([(values.cdouble() if values.is_complex() else values.double()).numpy()],)
        if isinstance(thing, CodeType):
            return list, ([thing.co_code, thing.co_consts, thing.co_names],)
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented:
            members = [each for each in vars(thing).items() if _is_user_defined(*each)]
            return list, ([thing.__name__, thing.__bases__],), members
        return reduced


class _ClassPickler(_DeterministicPickler):
    """A deterministic pickler that also ignores functions' file names and strings' identity.

    Pickle writes a repeated string as a back-reference only if it is the same object.
    """

    def persistent_id(self, thing: Any) -> Any:
        if isinstance(thing, str):
            return int.from_bytes(plain_name(thing).encode(errors="surrogatepass"))
        return super().persistent_id(thing)

    def reducer_override(self, thing: Any) -> Any:
        reduced = reduce_cache(thing) or super().reducer_override(thing)
        if isinstance(thing, FunctionType) and reduced is not NotImplemented:
            attributes, slots = reduced[2]
            return list, ([thing.__code__],), [attributes, *map(slots.get, _FUNCTION_STATE)]
        return reduced


def _is_user_defined(name: str, member: Any) -> bool:
    """Whether the user defined this member of a class, as opposed to Python's bookkeeping."""
    return isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
