"""Importing the code that a user names, and saying what went wrong in it."""

import hashlib
import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from uno_env import UnoError
from uno_env.support.errors import unknown_name
from uno_env.support.files import user_path

_LONGEST_MESSAGE = 500
_OUR_FOLDER = Path(__file__).parent


def import_name(source: str, name: str) -> Any:
    """What `FILE.py:NAME` or `module:NAME` stands for."""
    if source.endswith(".py"):
        file = user_path(source).resolve()
        if not file.is_file():
            raise UnoError(f"There is no file {source}. Check the path.")
        look_in(file.parent)
        module = run_module(file.read_bytes(), file)
    else:
        # The installed command, unlike `python evaluate.py`, does not look in the current folder.
        look_in(Path.cwd())
        module = importlib.import_module(source)
    return member(module, name, source)


def member(module: ModuleType, name: str, source: object) -> Any:
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise unknown_name(f"name in {source}:", name, public)
    return getattr(module, name)


def run_module(text: bytes, file: Path, copied_from: Path | None = None) -> ModuleType:
    """Run `text` as the module in `file`. A copy finds its data files beside the original."""
    name = f"uno_code_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(copied_from or file)
    cloudpickle.register_pickle_by_value(module)  # no other process can import that name
    exec(compile(text, file, "exec"), vars(module))
    return module


def look_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def raised(error: BaseException) -> str:
    """The error, with the innermost line that is neither ours nor a library's."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if not Path(frame.filename).is_relative_to(_OUR_FOLDER)
        and not any(Path(frame.filename).is_relative_to(p) for p in (sys.prefix, sys.base_prefix))
    ]
    frame = (own or frames)[-1]
    message = f"{type(error).__name__}: {str(error)[:_LONGEST_MESSAGE]}"
    return f"raised {message} ({Path(frame.filename).name}, line {frame.lineno})"
