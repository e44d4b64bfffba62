"""The decorators for compiled code: `entry_point` if Python calls it, and otherwise `kernel`.

They wrap Numba's, with a quicker pipeline, and a disk cache that is never stale and never has to be
writable.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from .jit_cache import CompiledFiles, cache_folder
from .jit_compiler import Compiler, register_kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_entry_points: set[object] = set()


def kernel(function: Function) -> Function:
    """Mark a function for compiled code to call.

    Numba's reference counting is off for speed, so the function may not allocate an array. A
    signed integer of any width is passed as int64.
    """
    register_kernel(function)
    return function


def inlined(function: Function) -> Function:
    """Mark a kernel that is hot enough to be inlined into its callers."""
    register_kernel(function, attributes=["alwaysinline"])
    return function


def rare(function: Function) -> Function:
    """Mark a kernel that few steps reach. It is kept small and out of its callers."""
    register_kernel(function, attributes=["cold", "noinline", "optsize"])
    return function


def summing(function: Function) -> Function:
    """Mark a kernel whose floats may be added in any order, which lets its sums be vectorized."""
    register_kernel(function, fastmath=["reassoc", "contract"])
    return function


def entry_point(function: Function) -> Function:
    """Mark a function for Python to call: compiled on first use, cached, and free of the GIL."""
    return _entry_point(function, {})


def light_entry_point(function: Function) -> Function:
    """Mark an entry point that allocates no array.

    Numba's reference counting is off, which halves the cost of a call.
    """
    return _entry_point(function, {"_nrt": False})


def _entry_point(function: Function, options: dict[str, Any]) -> Function:
    compiled = _cached(function, options) or _compile(function, options, cache=False)
    _entry_points.add(compiled)
    return cast(Function, compiled)


def _compile(function: Callable[..., Any], options: dict[str, Any], cache: bool) -> Any:
    options = {"nogil": True, "no_cfunc_wrapper": True} | options
    decorate = numba.njit(cache=cache, pipeline_class=Compiler, error_model="numpy", **options)
    return decorate(function)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Wrap `function` in Numba with our disk cache, or return None if that cannot be used."""
    folder = cache_folder()
    config: Any = numba.config
    if folder is None or config.DISABLE_JIT:
        return None
    # Numba reads this setting while it decorates, and has no argument for it.
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        compiled = _compile(function, options, cache=True)
    finally:
        config.CACHE_DIR = users_folder
    if not hasattr(getattr(compiled, "_cache", None), "_cache_file"):
        _CompileNotice.advice = (
            f"It cannot use the cache of Numba {numba.__version__}, so every run will. "
            "Upgrade uno-env, or install an older Numba."
        )
        return None
    compiled._cache._cache_file = CompiledFiles(folder, function)
    return compiled


class _CompileNotice(event.Listener):
    """Prints a notice when the first entry point is compiled, to explain the delay."""

    shown = False
    advice = "Later runs start at once."

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"] in _entry_points:
            self.shown = True
            later = self.advice
            if cache_folder() is None:
                later = "Set NUMBA_CACHE_DIR to a writable folder to do this only once."
            print(
                f"uno-env is compiling its engine, which takes a moment. {later}", file=sys.stderr
            )

    def on_end(self, ended: Any) -> None:
        pass


cast(Any, event).register("numba:compile", _CompileNotice())
