"""Writing files so that a crash never leaves half of one, and reading them back."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from uno_env import UnoError, layout

LOCK_FILE = ".lock"


def write_atomically(path: Path, content: bytes | str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(document, indent=2, allow_nan=False) + "\n")


def stamp(format_number: int) -> dict[str, int]:
    """The keys that every stored document starts with."""
    return {"format": format_number, "environment_version": layout.VERSION}


def check_stamp(document: object, format_number: int, source: object) -> dict[str, Any]:
    """The document, if this version of the package can read it."""
    wanted = stamp(format_number)
    if not isinstance(document, dict) or any(type(document.get(key)) is not int for key in wanted):
        raise UnoError(f"{source} was not written by uno-env: it has no format number.")
    for key, value in wanted.items():
        if document[key] != value:
            raise UnoError(
                f"{source} has {key} {document[key]}, and this uno-env reads {value}. "
                "Upgrade uno-env."
            )
    return document


def read_json(path: Path, format_number: int) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise UnoError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise UnoError(f"{path} is damaged or cut off ({error}). Restore it from a copy.") from None
    return check_stamp(document, format_number, path)


def holds_files(folder: Path) -> bool:
    """Hidden files, such as the lock, do not count."""
    return folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir())


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and keep other processes out. The lock dies with its process."""
    lock = filelock.FileLock(folder / LOCK_FILE)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise UnoError(f"Another process is writing to {folder}. Wait, or use another.") from None
    except OSError as error:
        raise UnoError(f"Cannot write to {folder}: {error.strerror}. Use another folder.") from None
    try:
        yield
    finally:
        lock.release()
