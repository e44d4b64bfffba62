"""`Section`, a table with its sentences, which the terminal, the pages and LaTeX all show alike."""

from collections.abc import Sequence
from typing import NamedTuple

from ..tournament.benchmark.track import SCORE
from ..tournament.matchups import Entry
from .wording import MISSING


class Figure(NamedTuple):
    """An estimate and the ends of any interval, as text."""

    value: str
    low: str | None = None
    high: str | None = None

    @classmethod
    def of(cls, entry: Entry, digits: int, keys: Sequence[str] = SCORE, scale: int = 1) -> "Figure":
        """Return the figure of an entry. `keys` name its estimate, and any low and high end."""
        if entry.get(keys[0]) is None:
            return cls(MISSING)
        value, *ends = (f"{scale * entry[key]:z.{digits}f}" for key in keys)
        return cls(value) if len({entry[key] for key in keys}) == 1 else cls(value, *ends)

    def __str__(self) -> str:
        return self.value if self.low is None else f"{self.value} ({self.low} to {self.high})"


class Verdict(NamedTuple):
    """A verdict on a pair, in words."""

    is_clear: bool
    claim: str
    grounds: str


class Section(NamedTuple):
    """A table, with the caption above it and any verdicts and notes below."""

    name: str  # of its file in `latex/`, and its id on the page
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Figure]]
    labels: int = 1  # how many of the first columns hold names, which may be a user's text
    notes: Sequence[str] = ()
    verdicts: Sequence[Verdict] = ()
