"""Tell a user's own files from libraries', and find the files that code imports or opens."""

import ast
import contextlib
import dis
import functools
import importlib.util
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any

from uno_env import Rules

_NON_USER_FOLDERS = (
    Path(__file__).parents[2],
    Path(inspect.getfile(Rules)).parent,
    Path(sysconfig.get_path("stdlib")),
    *map(Path, ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")),
)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_NUMBA_CACHE = (".nbi", ".nbc")
_recordings: list[list[tuple[str, int]]] = []  # (path, flags) for each active `Opened` block


def is_users(path: Path) -> bool:
    """Whether the path belongs to neither uno-env, Python, an installed library nor the system."""
    is_library = not _LIBRARY_FOLDERS.isdisjoint(path.parts)
    return not is_library and not any(map(path.is_relative_to, _NON_USER_FOLDERS))


def is_installed_in(folder: Path, name: str) -> bool:
    """Whether `pip install --target` put the top-level module `name` in the folder."""
    starts = f"{name}/", f"{name}.py,"
    records = (each.read_text("utf-8") for each in folder.glob("*.dist-info/RECORD"))
    return any(line.startswith(starts) for text in records for line in text.splitlines())


def parsed(text: bytes) -> ast.Module:
    """Return a module's syntax tree without its `__main__` block. A syntax error empties it."""
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError):
        body = []
    return ast.Module([each for each in body if not _is_main_guard(each)], [])


def _is_main_guard(node: ast.stmt) -> bool:
    is_if = isinstance(node, ast.If) and not node.orelse
    return is_if and ast.unparse(node).startswith("if __name__ == '__main__':")


def imports_in_source(text: bytes) -> Iterator[str]:
    """Yield each name that the source may import, also inside functions.

    `from a import b` gives `a.b`, and `from . import b` gives `.b`.
    """
    for node in ast.walk(parsed(text)):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, names, level):
                start = "." * level + (f"{module}." if module else "")
                yield from (start + each.name for each in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name


def imports_in_bytecode(code: CodeType) -> Iterator[str]:
    """Yield each name that a code object may import, not counting its nested functions."""
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"


class Opened:
    """Records which of the user's files Python reads inside a `with` block, and all it writes.

    `read` and `written` are filled when the block ends. A file that is also written does not count
    as read. Files that C extensions open are not seen.
    """

    def __init__(self) -> None:
        self.read: set[Path] = set()  # as passed to `open`, so some are relative
        self.written: set[Path] = set()  # absolute

    def __enter__(self) -> "Opened":
        _install_audit_hook()
        _recordings.append([])
        return self

    def __exit__(self, *_: object) -> None:
        events = _recordings.pop()
        writes = (name for name, flags in events if flags & (os.O_WRONLY | os.O_RDWR))
        self.written = set(map(absolute, writes))
        for name in {name for name, _ in events}:
            with contextlib.suppress(ValueError):  # count a `.pyc` as its `.py`
                name = importlib.util.source_from_cache(name)
            file = absolute(name)
            is_input = file not in self.written and file.suffix not in _NUMBA_CACHE
            if is_input and is_users(file) and os.path.isfile(file):
                self.read.add(Path(name))


def absolute(path: str | Path) -> Path:
    """Make the path absolute and free of `..`, without following links."""
    return Path(os.path.abspath(path))


@functools.cache
def _install_audit_hook() -> None:
    """Install, once, the audit hook that reports each `open` to the active `Opened` blocks."""

    def record_open(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            for events in _recordings:
                events.append((os.fsdecode(arguments[0]), arguments[2]))

    sys.addaudithook(record_open)
