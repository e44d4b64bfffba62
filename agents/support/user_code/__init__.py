"""Running the code that users write: their players and models.

This module imports what a user names, and describes the exceptions that it raises. Beside it:

- `imports` keeps each user's modules apart from other modules of the same names.
- `dependencies` records the files, environment variables and servers that the code uses.
- `pickles` stores a class that cannot be imported, such as a notebook's.
- `fingerprint` and `state_hash` hash an object, to recognize it in a later process.
"""

import contextlib
import importlib
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from uno_env import UnoError
from uno_env.support.errors import unknown_name
from uno_env.support.files import user_path

from .files import is_user_file
from .imports import Namespace

_LONGEST_MESSAGE = 500


def import_name(source: str, name: str) -> Any:
    """Return the object `name` from `source`, which is a `.py` file or a module's name.

    A file and the modules beside it are read anew at each call. A module is an ordinary import.
    """
    if source.endswith(".py"):
        file = user_path(source).resolve()
        if not file.is_file():
            raise UnoError(f"There is no file {source}. Check the path.")
        module = Namespace([file.parent]).run(file.read_bytes(), file)
    else:
        # The installed command, unlike `python evaluate.py`, does not look in the current folder.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        module = importlib.import_module(source)
    return get_name(module, name, source)


def get_name(module: ModuleType, name: str, source: object) -> Any:
    """Return the module's attribute `name`, or raise a `UnoError` that names its file `source`."""
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise unknown_name(f"name in {source}:", name, public)
    return getattr(module, name)


@contextlib.contextmanager
def as_uno_error(subject: str, ending: str = ".") -> Iterator[None]:
    """Turn what a user's code raises in the block into a `UnoError` of one line.

    The message is `subject`, then the words of `describe_exception`, then `ending`.
    """
    try:
        yield
    except UnoError:
        raise
    except (Exception, SystemExit) as error:
        raise UnoError(f"{subject} {describe_exception(error)}{ending}") from error


def describe_exception(error: BaseException) -> str:
    """Describe a caught exception, as in `raised KeyError: 'x' (mine.py, line 12)`.

    The line is the innermost one in the user's own files, or else the innermost of all.
    """
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if is_user_file(Path(frame.filename)) and not frame.filename.startswith("<frozen")
    ]
    frame = (own or frames)[-1]
    message = f"{type(error).__name__}: {str(error)[:_LONGEST_MESSAGE]}"
    return f"raised {message} ({Path(frame.filename).name}, line {frame.lineno})"
