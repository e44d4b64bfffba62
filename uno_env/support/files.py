"""Reading text as people's editors save it, and writing so that a crash leaves no half file."""

import io
import json
import os
import time
import uuid
from pathlib import Path
from typing import TextIO

from .errors import UnoError, quoted

_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0)


def user_path(given: object) -> Path:
    """Validate a user's path and expand its `~`, which a shell leaves as it is in `--out=~/run`."""
    if not isinstance(given, str | os.PathLike) or "\0" in str(given) or given == "":
        raise UnoError(f"Give a path, not {quoted(given)}.")
    return Path(os.path.expanduser(given))


def open_text(path: Path) -> TextIO:
    """Open a text file to read, in UTF-8 or UTF-16, with or without a byte-order mark.

    Any line ending reads as a newline. Bytes of another encoding become U+FFFD: every name is
    ASCII, so they can only garble a comment.
    """
    raw = path.open("rb")
    return io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="replace")


def write_atomically(path: Path, content: bytes | str, is_shared: bool = False) -> None:
    """Write to a temporary file and rename it to `path`, so that no reader sees half a file.

    `is_shared` says that other processes may be writing the same file at the same time.
    """
    # An unshared file has a fixed temporary name, so the next write clears a killed one's remains.
    partial = path.with_name(f".{uuid.uuid4().hex if is_shared else path.name}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        _replace(partial, path)
    except OSError as error:
        reason = f"Cannot write {path}: {error.strerror}"
        way_out = "Make room on the disk or allow it, and run this again"
        raise OSError(error.errno, f"{reason}. It is as it was. {way_out}.") from error
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Rename `partial` to `path`, with retries: Windows refuses while a virus scanner reads it."""
    for seconds in _RETRY_SECONDS:
        try:
            partial.replace(path)
        except PermissionError:
            time.sleep(seconds)
        else:
            return
    partial.replace(path)
