"""Save the games that a person finishes to a record file, without losing or overwriting any."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from .file import claim_file, write_records
from .record import Record


class RecordKeeper:
    """Rewrites one record file with all games so far, after each game.

    `path` must not exist. It is created at once, so that no other process can take the name.
    Without a path, the first game creates `uno-games-N.jsonl` in the current folder.
    """

    def __init__(self, path: Path | None = None):
        if path is not None:
            claim_file(path, reserve=True)
        self.path = path
        self.records: list[Record] = []
        self._written = 0

    def add(self, record: Record) -> None:
        """Add a game and write the file. If that raises `OSError`, `close` tries again."""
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
        """Write the games to a new temporary file, for when `path` fails, and return its path."""
        path = Path(tempfile.mkdtemp(prefix="uno-"), "uno-games.jsonl")
        write_records(path, self.records)
        return path

    def _write(self) -> None:
        if self._written < len(self.records):
            self.path = self.path or _new_file()
            write_records(self.path, self.records)
            self._written = len(self.records)


def _new_file() -> Path:
    """Create the first `uno-games-N.jsonl` that does not exist, and return its path."""
    numbers = itertools.count(1)
    while True:
        path = Path(f"uno-games-{next(numbers)}.jsonl")
        with contextlib.suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
