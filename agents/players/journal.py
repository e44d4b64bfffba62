"""A file of a text player's replies, so that games that were interrupted are not paid for twice."""

import collections
import json
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..support.storage import Formats

# What a text player's replies cost. A call that got no reply is not counted.
USAGE = ("calls", "prompt_tokens", "completion_tokens")


class Reply(NamedTuple):
    """A model's reply, with its tokens if they are known."""

    text: str | None  # None if it was cut off
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def usage(self) -> dict[str, int]:
        return dict(zip(USAGE, (1, self.prompt_tokens, self.completion_tokens), strict=True))


class Entry(NamedTuple):
    step: int  # which call of the player's `act` this was, counted from 1
    row: int  # the index of the decision within that call
    prompt: str
    reply: Reply


def _entry_of_format_1(line: Any) -> Entry:
    return Entry(line["step"], line["row"], line["prompt"], Reply(line["reply"]))


def _entry_of_format_2(line: Any) -> Entry:
    return Entry(line["step"], line["row"], line["prompt"], Reply(**line["reply"]))


FORMATS: Formats[Callable[[Any], Entry]] = Formats({1: _entry_of_format_1, 2: _entry_of_format_2})
_appending = threading.Lock()


@dataclass
class Step:
    """One call of a player's `act`: the replies already stored for it, and where new ones go."""

    path: Path | None = None  # None keeps no replies
    number: int = 0
    earlier: dict[tuple[int, str], Reply] = field(default_factory=dict)  # by row and prompt
    used: list[Reply] = field(default_factory=list)  # the replies of this call, stored or new

    def reply(self, row: int, prompt: str, ask: Callable[[str], Reply]) -> str | None:
        """Return the reply that was given before, or else ask for one and write it down."""
        reply = self.earlier.get((row, prompt))
        if reply is None:
            reply = ask(prompt)
            self._append({"row": row, "prompt": prompt, "reply": reply._asdict()})
        self.used.append(reply)
        return reply.text

    def _append(self, line: dict[str, Any]) -> None:
        if self.path is not None:
            with _appending, self.path.open("a", encoding="ascii") as file:
                # The line break comes first, to end a line that a killed process left unfinished.
                file.write("\n" + json.dumps(FORMATS.stamp() | {"step": self.number} | line))


# The step of the `act` call in progress. It cannot be an argument, since the signature of `act` is
# fixed and a user's own player may wrap the `TextPlayer`.
current_step: ContextVar[Step | None] = ContextVar("current_step", default=None)


class Journal:
    """The stored replies of one player in one `GameBatch`.

    The games are seeded, so with the same replies they lead to the same prompts in the same order.
    An interrupted batch can therefore be replayed from its journal without asking the model.
    """

    def __init__(self, path: Path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._steps = path.absolute(), 0
        self._earlier = collections.defaultdict[int, dict[tuple[int, str], Reply]](dict)
        for entry in entries(path):
            self._earlier[entry.step][entry.row, entry.prompt] = entry.reply

    def next_step(self) -> Step:
        self._steps += 1
        return Step(self._path, self._steps, self._earlier.pop(self._steps, {}))


def read(path: Path) -> list[tuple[str, str]]:
    """Return a journal's prompts and replies in the order written, without those cut off."""
    return [(e.prompt, e.reply.text) for e in entries(path) if e.reply.text is not None]


def count(path: Path) -> int:
    """Return the number of calls that a journal holds, which is 0 if there is no such file."""
    return sum(1 for _ in entries(path))


def entries(path: Path) -> Iterator[Entry]:
    """Yield a journal's entries in the order written."""
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            document = json.loads(line)
        except ValueError:  # an unfinished line, whose prompt is asked again
            continue
        yield FORMATS.reader(document, path)(document)
