"""Reading and writing versioned JSON files, hashing files, and locking output folders."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import filelock

from uno_env import UnoError, layout
from uno_env.support.files import open_text, write_atomically

LOCK_FILE = ".lock"

Reader = TypeVar("Reader")
Content = TypeVar("Content")


class MissingFileError(UnoError):
    """A stored file is intact, but another file that it refers to is missing."""


class InUseError(UnoError):
    """Another process holds the lock of a folder."""


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    """Write indented JSON atomically. A NaN or an infinity raises `ValueError`."""
    write_atomically(path, json.dumps(document, indent=2, allow_nan=False) + "\n")


class Formats(Generic[Reader]):
    """The formats of one kind of file, each with its reader. Files are written in the newest.

    To change what is stored, add a format with a reader of its own, and leave the others in place.
    """

    def __init__(self, readers: Mapping[int, Reader]):
        self.readers = dict(readers)

    def stamp(self) -> dict[str, int]:
        """Return the version numbers that every stored document starts with."""
        return {"format": max(self.readers), "environment_version": layout.VERSION}

    def reader(self, document: object, source: object) -> Reader:
        """Return the reader for the document's format, or raise `UnoError` if there is none.

        Documents of older environment versions are accepted. `source` names the document in errors.
        """
        known = {"format": self.readers, "environment_version": range(layout.VERSION + 1)}
        if not isinstance(document, dict) or any(type(document.get(k)) is not int for k in known):
            raise UnoError(f"{source} was not written by uno-env: it has no format number.")
        for key, numbers in known.items():
            if document[key] not in numbers:
                raise UnoError(
                    f"{source} has {key} {document[key]}, and this uno-env reads up to "
                    f"{max(numbers)}. Upgrade uno-env."
                )
        return self.readers[document["format"]]


def read_json(path: Path, formats: Formats[Callable[[Any], Content]]) -> Content:
    """Read a JSON file with its format's reader. A missing or damaged file raises `UnoError`."""
    try:
        with open_text(path) as stream:
            document = json.load(stream)
    except OSError as error:
        raise UnoError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise UnoError(f"{path} is damaged or cut off ({error}). Restore it from a copy.") from None
    read = formats.reader(document, path)
    try:
        return read(document)
    except MissingFileError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise UnoError(f"{path} is damaged ({error!r}). Restore it from a copy.") from None


@contextlib.contextmanager
def unless_in_use(path: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    """Turn a `PermissionError` in writing `path` into a warning.

    This is for files that people look at and nothing depends on: Windows locks a file that is open.
    """
    try:
        yield path
    except PermissionError:
        warn(f"Warning: {path} could not be written, and is out of date. Close it if it is open.")


def file_hash(file: Path) -> str:
    """Return the SHA-256 of the file's contents, in hex."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_if_any(file: Path | None) -> str | None:
    """Return the `file_hash` of a file, or None for None."""
    return None if file is None else file_hash(file)


def holds_files(folder: Path) -> bool:
    """Return whether the folder exists and holds anything but hidden files, such as the lock."""
    return folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir())


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder and hold its lock, or raise `InUseError` if another process holds it.

    The lock ends with its process. But on a disk without `flock` the lock is the file itself, which
    a killed process leaves behind.
    """
    lock = filelock.FileLock(folder / LOCK_FILE)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise InUseError(
            f"Another process is writing to {folder}. Wait, or use another. If none is, as after a "
            f"job was killed on a network disk, delete the lock {folder / LOCK_FILE}."
        ) from None
    except OSError as error:
        raise UnoError(f"Cannot write to {folder}: {error.strerror}. Use another folder.") from None
    try:
        yield
    finally:
        lock.release()
