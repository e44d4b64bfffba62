"""Keeping a person's finished games in a record file, so that none is lost or overwritten."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from .file import claim_file, write_records
from .record import Record


class RecordKeeper:
    """Writes all games so far to one file after each game.

    A `path` is created at once, so that no other table can take it. Without one, the first game
    takes a new file in the current folder.
    """

    def __init__(self, path: Path | None = None):
        if path is not None:
            claim_file(path, reserve=True)
        self.path = path
        self.records: list[Record] = []
        self._written = 0

    def add(self, record: Record) -> None:
        """Keep a game. After an `OSError` it is still held, and `close` tries again."""
        self.records.append(record)
        self._write()

    def close(self) -> None:
        """Write any games that are not in the file yet, and remove the file if it has none."""
        try:
            self._write()
        finally:
            if self.path is not None and not self._written:
                with contextlib.suppress(OSError):
                    self.path.unlink()

    def rescue(self) -> Path:
        """Write the games to a new file in the system's temporary folder, and return its path."""
        path = Path(tempfile.mkdtemp(prefix="uno-"), "uno-games.jsonl")
        write_records(path, self.records)
        return path

    def _write(self) -> None:
        if self._written < len(self.records):
            self.path = self.path or _new_file()
            write_records(self.path, self.records)
            self._written = len(self.records)


def _new_file() -> Path:
    numbers = itertools.count(1)
    while True:
        path = Path(f"uno-games-{next(numbers)}.jsonl")
        with contextlib.suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
