"""Numba's decorators, set up so that the cache is never stale and never has to be writable."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from .jit_cache import CompiledFiles, cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_entry_points: set[object] = set()


def kernel(function: Function) -> Function:
    """A function for compiled code to call. It may not allocate, so it counts no references."""
    return register_jitable(_nrt=False, error_model="numpy")(function)


def inlined(function: Function) -> Function:
    """A kernel that is small and hot enough to be copied into its callers."""
    return register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)


def entry_point(function: Function) -> Function:
    """A function for Python to call: compiled on first use, cached, and free of the GIL."""
    folder = cache_folder()
    # Numba reads this setting while it decorates, and has no argument for it.
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder or "")
    try:
        compiled = numba.njit(cache=folder is not None, nogil=True, error_model="numpy")(function)
    finally:
        config.CACHE_DIR = users_folder
    if folder is not None and not config.DISABLE_JIT:
        cast(Any, compiled)._cache._cache_file = CompiledFiles(folder, function)
    _entry_points.add(compiled)
    return cast(Function, compiled)


class _CompileNotice(event.Listener):
    """Says once why the first use is slow."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"] in _entry_points:
            self.shown = True
            later = "Later runs start at once."
            if cache_folder() is None:
                later = "Set NUMBA_CACHE_DIR to a writable folder to do this only once."
            print(
                f"uno-env is compiling its engine, which takes a moment. {later}", file=sys.stderr
            )

    def on_end(self, ended: Any) -> None:
        pass


cast(Any, event).register("numba:compile", _CompileNotice())
