"""Numba's decorators, set up so that the cache is never stale and never has to be writable."""

import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
# Numba freezes these modules' constants into the compiled code.
_CONSTANT_MODULES = ("actions", "cards", "effects", "jit", "layout", "rules")
_entry_points: set[object] = set()


def kernel(function: Function) -> Function:
    """A function for compiled code to call. It may not allocate, so it counts no references."""
    return register_jitable(_nrt=False, error_model="numpy")(function)


def inlined(function: Function) -> Function:
    """A kernel that is small and hot enough to be copied into its callers."""
    return register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)


def entry_point(function: Function) -> Function:
    """A function for Python to call: compiled on first use, cached, and free of the GIL."""
    folder = _cache_folder()
    # Numba reads this setting while it decorates, and has no argument for it.
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder or "")
    try:
        compiled = numba.njit(cache=folder is not None, nogil=True, error_model="numpy")(function)
    finally:
        config.CACHE_DIR = users_folder
    _entry_points.add(compiled)
    return cast(Function, compiled)


@functools.cache
def _cache_folder() -> Path | None:
    """A folder named after the engine's sources: Numba itself watches only one file of them."""
    sources = [_PACKAGE / f"{name}.py" for name in _CONSTANT_MODULES]
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for source in sources + sorted(_PACKAGE.glob("engine/*.py")):
        digest.update(source.read_bytes())
    for root in _cache_roots():
        folder = root / digest.hexdigest()[:16]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


def _cache_roots() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "uno-env")
    caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if caches.is_absolute():
        yield caches / "uno-env"
    yield _PACKAGE / "__pycache__"


class _CompileNotice(event.Listener):
    """Says once why the first use is slow."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"] in _entry_points:
            self.shown = True
            later = "Later runs start at once."
            if _cache_folder() is None:
                later = "Set NUMBA_CACHE_DIR to a writable folder to do this only once."
            print(
                f"uno-env is compiling its engine, which takes a moment. {later}", file=sys.stderr
            )

    def on_end(self, ended: Any) -> None:
        pass


cast(Any, event).register("numba:compile", _CompileNotice())
