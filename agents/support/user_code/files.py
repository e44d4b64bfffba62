"""Telling a user's own files from those of Python, the system and installed libraries."""

import inspect
import os
import sysconfig
from pathlib import Path

from uno_env import Rules

_NON_USER_FOLDERS = (
    Path(__file__).parents[2],
    Path(inspect.getfile(Rules)).parent,
    Path(sysconfig.get_path("stdlib")),
    *map(Path, ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")),
)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def is_user_file(path: Path) -> bool:
    """Whether the path belongs to neither uno-env, Python, an installed library nor the system."""
    is_library = not _LIBRARY_FOLDERS.isdisjoint(path.parts)
    return not is_library and not any(map(path.is_relative_to, _NON_USER_FOLDERS))


def is_installed_in(folder: Path, name: str) -> bool:
    """Whether `pip install --target` put the top-level module `name` in the folder."""
    starts = f"{name}/", f"{name}.py,"
    records = (each.read_text("utf-8") for each in folder.glob("*.dist-info/RECORD"))
    return any(line.startswith(starts) for text in records for line in text.splitlines())


def absolute(path: str | Path) -> Path:
    """Make the path absolute and free of `..`, without following links."""
    return Path(os.path.abspath(path))
