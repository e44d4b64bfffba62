"""Writing a large file in parts, so that memory stays flat and an interrupted command resumes.

The parts wait in the folder `FILE.partial`, and are joined into the file when all are there.
"""

import contextlib
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rich.filesize import decimal

from uno_env import UnoError
from uno_env.support.files import write_atomically

from ..support.storage import Formats, holds_files, locked, read_json, write_json
from ..support.terminal import notify
from ..tournament.progress import ProgressBar

PROGRESS_FILE, _WHOLE = "progress.json", "whole"


class Progress(NamedTuple):
    """How much of a file is in its parts."""

    parts: int = 0
    rows: int = 0
    games: int = 0  # how many games the rows came from, so the number of the next one


class Part(NamedTuple):
    """Some rows of a file, as the bytes that its `FileKind` joins."""

    content: bytes
    rows: int
    games: int


class FileKind(NamedTuple):
    """How a file is made of its parts, and about how much disk a row takes until then."""

    join: Callable[[Sequence[Path], BinaryIO], Iterator[None]]  # yields once for each part
    bytes_a_row: int  # in its part and in the file together


FORMATS: Formats[Callable[[Any], tuple[dict[str, Any], Progress]]] = Formats(
    {1: lambda kept: (dict(kept["settings"]), Progress(*(int(kept[k]) for k in Progress._fields)))}
)


def lines_part(rows: Iterable[Mapping[str, Any]], games: int) -> Part:
    """Return rows as a part of a file of the kind `JSON_LINES`."""
    lines = [json.dumps(row, allow_nan=False) + "\n" for row in rows]
    return Part(zlib.compress("".join(lines).encode(), 1), len(lines), games)


def _join_lines(parts: Sequence[Path], file: BinaryIO) -> Iterator[None]:
    for part in parts:
        file.write(zlib.decompress(part.read_bytes()))
        yield


JSON_LINES = FileKind(_join_lines, bytes_a_row=2500)


def work_folder(out: Path) -> Path:
    """Return the folder that holds the parts of `out` until it is written."""
    return out.with_name(f"{out.name}.partial")


@contextlib.contextmanager
def working_on(out: Path, kind: FileKind, rows: int, overwrite: bool) -> Iterator[None]:
    """Lock the file's work folder for `write_in_parts`, and then move the whole file out of it.

    Raises:
        UnoError: If `out` may not be replaced, or the disk has no room for so many rows.
    """
    folder = work_folder(out)
    check_free(out, overwrite)
    _check_room(folder, rows * kind.bytes_a_row)
    with locked(folder):
        yield
        check_free(out, overwrite)
        (folder / _WHOLE).replace(out)
    shutil.rmtree(folder, ignore_errors=True)


def earlier_work(out: Path) -> tuple[dict[str, Any], Progress]:
    """Return the settings and the progress that an earlier call left, which may be none."""
    folder = work_folder(out)
    if (folder / PROGRESS_FILE).exists():
        return read_json(folder / PROGRESS_FILE, FORMATS)
    if holds_files(folder):
        raise UnoError(f"{folder} is in the way. Move it, or name another file.")
    return {}, Progress()


def write_in_parts(
    out: Path,
    kind: FileKind,
    rows: int,
    next_part: Callable[[Progress], Part],
    settings: Mapping[str, Any],
) -> None:
    """Write a file of `rows` rows, going on from any earlier parts. Call it in `working_on`.

    Args:
        out: The file to write. It appears only once it is whole.
        kind: How its parts are joined.
        rows: How many rows it is to have.
        next_part: Returns the part that follows some progress, with at most the rows that are
            missing. If it depends on nothing else, an interruption does not change the file.
        settings: JSON values of all that decides the rows. Parts with other settings are refused.

    Raises:
        UnoError: If the parts are not of this file.
    """
    folder, settings = work_folder(out), json.loads(json.dumps(settings))
    done = _earlier_progress(out, settings, rows)
    earlier = f", after {done.rows:,} that are already in {folder}" if done.rows else ""
    notify(f"Writing {rows - done.rows:,} decisions to {out}{earlier}.")
    try:
        done = _add_parts(folder, settings, done, rows, next_part)
        _join(folder, kind, done)
    except KeyboardInterrupt:
        notify(f"Interrupted. The same command goes on from what is in {folder}.")
        raise


def _add_parts(
    folder: Path,
    settings: Mapping[str, Any],
    done: Progress,
    rows: int,
    next_part: Callable[[Progress], Part],
) -> Progress:
    """Write parts until they have `rows` rows, and note the progress after each."""
    with ProgressBar(done.rows, rows, unit="decisions") as bar:
        while True:
            document = {**FORMATS.stamp(), "settings": settings, **done._asdict()}
            write_json(folder / PROGRESS_FILE, document)
            if done.rows >= rows:
                return done
            part = next_part(done)
            write_atomically(folder / f"{done.parts}.part", part.content)
            done = Progress(done.parts + 1, done.rows + part.rows, done.games + part.games)
            bar.advance(part.rows)


def _join(folder: Path, kind: FileKind, done: Progress) -> None:
    """Join the parts into one file in their folder."""
    whole, parts = folder / _WHOLE, [folder / f"{number}.part" for number in range(done.parts)]
    try:
        with whole.open("wb") as file, ProgressBar(0, len(parts), unit="parts joined") as bar:
            for _ in kind.join(parts, file):
                bar.advance(1)
            file.flush()
            os.fsync(file.fileno())
    except (FileNotFoundError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UnoError(f"{folder} is damaged ({error}). Delete it, and start again.") from None


def _earlier_progress(out: Path, settings: Mapping[str, Any], rows: int) -> Progress:
    """Return how far an earlier call came, or raise if that was writing something else."""
    folder, (earlier, done) = work_folder(out), earlier_work(out)
    if not done.parts:  # nothing would be mixed
        return done
    names = {**settings, **earlier}
    if changed := [name for name in names if earlier.get(name) != settings.get(name)]:
        raise UnoError(
            f"{folder} holds an unfinished file that differs in: {', '.join(changed)}. Repeat its "
            "command to finish it, delete the folder, or name another file."
        )
    if done.rows > rows:
        raise UnoError(
            f"{folder} already holds {done.rows:,} decisions. Ask for at least that many, delete "
            "the folder, or name another file."
        )
    return done


def check_free(out: Path, overwrite: bool) -> None:
    """Raise `UnoError` unless a new file may take this path."""
    if out.is_dir():
        raise UnoError(f"{out} is a folder. Name a file.")
    if out.exists() and not overwrite:
        raise UnoError(f"{out} exists. Name another file, or add --overwrite.")


def _check_room(folder: Path, needed: int) -> None:
    """Raise unless the disk has room for `needed` bytes, counting those already in `folder`."""
    place = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    room = shutil.disk_usage(place).free + sum(each.stat().st_size for each in folder.glob("*"))
    if needed > room:
        raise UnoError(
            f"Writing this takes about {decimal(needed)}, and the disk of {place} has room for "
            f"{decimal(room)}. Ask for fewer decisions, or write to another disk."
        )
