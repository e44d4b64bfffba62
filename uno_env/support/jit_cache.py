"""The disk cache of compiled code, keyed by a hash of all the sources that went into it."""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import serialize

from .files import write_atomically

_PACKAGE = Path(__file__).parents[1]
# Numba freezes these modules' constants into the compiled code.
_CONSTANT_MODULES = ("actions", "cards", "effects", "events", "layout", "rules")
_COMPILER_MODULES = ("support/jit", "support/jit_compiler")
_IMPORTS_JIT = re.compile(rb"^from \S*jit import", re.MULTILINE)


class CompiledFiles:
    """The disk cache of one compiled function: a file for each signature, named by a source hash.

    It replaces Numba's index of numbered files, in which two processes that compile different
    signatures at once can take the same number, and then load each other's code.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]):
        self._folder, self._name = folder, function.__qualname__
        source = Path(inspect.getfile(function))
        versions = (sys.version, numba.__version__, np.__version__, function.__module__)
        # The folder's name hashes only uno_env's kernels, so hash the function's own package too.
        kernels = _kernel_sources(source.parents[max(function.__module__.count(".") - 1, 0)])
        self._origin = hashlib.sha256(repr((versions, str(source))).encode() + kernels).digest()

    def load(self, key: object) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None  # missing or cut off, so it is compiled again

    def save(self, key: object, data: object) -> None:
        # A failed write, as on a full disk, only means that the next run compiles again.
        with contextlib.suppress(OSError):
            write_atomically(self._path(key), serialize.dumps(data), is_shared=True)

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._name}-*.nbc"):
            path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(self._origin + repr(key).encode()).hexdigest()
        return self._folder / f"{self._name}-{digest[:24]}.nbc"


@functools.cache
def cache_folder() -> Path | None:
    """Return a writable folder for compiled code, or None if there is none.

    Its name is a hash of all the compiled sources, since Numba watches only a function's own file.
    """
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for name in _CONSTANT_MODULES + _COMPILER_MODULES:
        digest.update((_PACKAGE / f"{name}.py").read_bytes())
    digest.update(_kernel_sources(_PACKAGE))
    for root in _cache_roots():
        folder = root / digest.hexdigest()[:16]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


@functools.cache
def _kernel_sources(package: Path) -> bytes:
    """Return the source of all files in folders with kernels, since their constants are there."""
    sources = {path: path.read_bytes() for path in sorted(package.rglob("*.py"))}
    folders = {path.parent for path, text in sources.items() if _IMPORTS_JIT.search(text)}
    return b"".join(text for path, text in sources.items() if path.parent in folders)


def _cache_roots() -> Iterator[Path]:
    """Yield the places where the cache may go, the preferred one first."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "uno-env")
    caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if caches.is_absolute():
        yield caches / "uno-env"
    yield _PACKAGE / "__pycache__"
    if private := _private_temporary_folder():
        yield private


def _private_temporary_folder() -> Path | None:
    """Return a temporary folder that only this user can access, or None.

    The cache holds code, so a folder that someone else made, or can write to, is not safe.
    """
    if not hasattr(os, "getuid"):
        return None
    try:
        folder = Path(tempfile.gettempdir(), f"uno-env-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    return folder if status.st_uid == os.getuid() and not status.st_mode & 0o077 else None
