"""A file of a text player's replies, so that games that were interrupted are not paid for twice."""

import collections
import json
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from ..support.storage import Formats


class Entry(NamedTuple):
    step: int  # which call of the player's `act` this was, counted from 1
    row: int  # the index of the decision within that call
    prompt: str
    reply: str | None


FORMATS: Formats[Callable[[Any], Entry]] = Formats(
    {1: lambda line: Entry(*(line[key] for key in Entry._fields))}
)
_appending = threading.Lock()


class Step(NamedTuple):
    """One call of a player's `act`: the replies already stored for it, and where new ones go."""

    path: Path
    number: int
    earlier: dict[tuple[int, str], str | None]  # replies by row and prompt

    def reply(self, row: int, prompt: str, ask: Callable[[str], str | None]) -> str | None:
        """Return the reply that was given before, or else ask for one and write it down."""
        if (row, prompt) in self.earlier:
            return self.earlier[row, prompt]
        entry = Entry(self.number, row, prompt, ask(prompt))
        with _appending, self.path.open("a", encoding="ascii") as file:
            # The line break comes first, to end a line that a killed process left unfinished.
            file.write("\n" + json.dumps(FORMATS.stamp() | entry._asdict()))
        return entry.reply


# The step of the `act` call in progress, or None without a journal. It cannot be an argument,
# since the signature of `act` is fixed and a user's own player may wrap the `TextPlayer`.
current_step: ContextVar[Step | None] = ContextVar("current_step", default=None)


class Journal:
    """The stored replies of one player in one `GameBatch`.

    The games are seeded, so with the same replies they lead to the same prompts in the same order.
    An interrupted batch can therefore be replayed from its journal without asking the model.
    """

    def __init__(self, path: Path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._steps = path.absolute(), 0
        self._earlier = collections.defaultdict[int, dict[tuple[int, str], str | None]](dict)
        for entry in _entries(path):
            self._earlier[entry.step][entry.row, entry.prompt] = entry.reply

    def next_step(self) -> Step:
        self._steps += 1
        return Step(self._path, self._steps, self._earlier.pop(self._steps, {}))


def read(path: Path) -> list[tuple[str, str]]:
    """Return a journal's prompts and replies in the order written, without those cut off."""
    return [(each.prompt, each.reply) for each in _entries(path) if each.reply is not None]


def _entries(path: Path) -> Iterator[Entry]:
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            document = json.loads(line)
        except ValueError:  # an unfinished line, whose prompt is asked again
            continue
        yield FORMATS.reader(document, path)(document)
