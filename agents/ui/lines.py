"""A move's events as lines for the pages, with a summary where they would be too many to read."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from uno_env import Event
from uno_env.text.narrator import Narrator
from uno_env.text.words import counted

# One move can bring these events about for every seat, or many times for one.
_TOPICS = dict.fromkeys(("draw", "penalty", "discard", "reshuffle"), "cards")
_TOPICS |= {kind: kind for kind in ("hand", "show", "score")}
_MOST_LINES_IN_A_ROW = 3


class Line(NamedTuple):
    """The sentence for one event, or for a run of them."""

    public: str | None  # None if the event is wholly private
    private: str | None = None  # what the seat `knower` reads instead
    knower: int | None = None
    detail_of: int | None = None  # the seat that it is about, if a summary stands in for it


def event_lines(
    seen: Sequence[Event], public: Sequence[Event], narrator: Narrator, onlooker: Narrator
) -> Iterator[Line]:
    """Yield a line for each event, and a summary before each long run of like events.

    `seen` has the events as the narrator's viewer saw them, and `public` as the onlooker did.
    """
    twins, told = list(zip(public, onlooker.sentences(public), strict=True)), []
    for event, words in zip(seen, narrator.sentences(seen), strict=True):
        has_twin = twins and twins[0][0][:2] == event[:2]  # a private event has none
        public_words = twins.pop(0)[1] if has_twin else None
        knower = event.other if event.kind == "show" else event.seat
        if words is not None:
            line = Line(words) if words == public_words else Line(public_words, words, knower)
            told.append((event, line))
    for topic, group in itertools.groupby(told, lambda each: _TOPICS.get(each[0].kind)):
        run = list(group)
        if topic and len(run) > _MOST_LINES_IN_A_ROW:
            yield Line(" ".join(_summary([event for event, _ in run], narrator.names)))
            yield from (line._replace(detail_of=event.seat) for event, line in run)
        else:
            yield from (line for _, line in run)


def _summary(events: Sequence[Event], names: Sequence[str]) -> Iterator[str]:
    """Yield a sentence for each kind among the events, from their public numbers alone."""
    for kind in dict.fromkeys(event.kind for event in events):
        alike = [event for event in events if event.kind == kind and event.seat is not None]
        seats = {event.seat or 0 for event in alike}
        who = names[min(seats)] if len(seats) == 1 else f"{len(seats)} players"
        total = sum(event.number for event in alike)
        if kind == "draw":
            yield f"{who} drew {counted(total, 'card')}."
        elif kind == "discard":
            yield f"{who} replaced {counted(total, f'{alike[0].color} card')}."
        elif kind == "penalty" and (forced := total - _discarded(events)) > 0:
            yield f"{who} had to draw {counted(forced, 'card')}."
        elif kind == "score":
            yield f"{who} took on {counted(total, 'point')}."
        elif kind == "show":
            yield f"{who} showed {counted(total, 'card')}."
        elif kind == "hand":
            yield f"{who} got new hands."


def _discarded(events: Sequence[Event]) -> int:
    return sum(event.number for event in events if event.kind == "discard")
