"""Events by name, and the context that a player with memory gets."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .events import KINDS
from .rules import Rules
from .support.arrays import Array
from .support.errors import UnoError

_COUNTS_CARDS = ("deal", "draw", "penalty", "discard", "show", "hand")


class Event(NamedTuple):
    """Something that happened, as one seat saw it. Seats are those of the table."""

    kind: str
    seat: int | None
    other: int | None
    cards: tuple[str, ...]  # none if they were hidden
    color: str | None  # the one in force
    number: int  # of the cards, hidden or not, unless the kind says otherwise

    def __str__(self) -> str:
        seats = [f"seat {seat}" for seat in (self.seat, self.other) if seat is not None]
        if self.kind == "color":
            return f"color: {seats[0]}, {self.color}"
        amount = [] if not self.number and self.kind != "score" else [str(self.number)]
        hidden = [f"{self.number} unseen"] if self.kind in _COUNTS_CARDS else amount
        details = ", ".join(seats + ([" ".join(self.cards)] if self.cards else hidden))
        return f"{self.kind}: {details}" if details else self.kind


def named_events(rows: Array, viewer: int, rules: Rules) -> list[Event]:
    """From one seat's rows of an array of events, whose seats count from the viewer's."""
    seats = [*((seat + viewer) % rules.players for seat in range(rules.players)), None]
    colors, names, listed = (*rules.colors, None), rules.actions, rows[rows[:, 0] > 0].tolist()
    named, at = [], 0
    while at < len(listed):
        kind, seat, other, card, color, number = listed[at]
        cards = tuple(names[row[3]] for row in listed[at : at + number]) if card >= 0 else ()
        named.append(Event(KINDS[kind], seats[seat], seats[other], cards, colors[color], number))
        at += len(cards) or 1
    return named


def information_state(history: Sequence[Event], seat: int, phase: str | None) -> str:
    """`phase` is that of the seat's own decision, if it has one now."""
    return "\n".join([f"seat {seat}", *map(str, history), *[f"to decide: {phase}"] * bool(phase)])


def no_history() -> UnoError:
    return UnoError(
        "No events were kept. Make the GameBatch or the Gymnasium environment with events=True."
    )


def first_key() -> int:
    """Keys count up from here. They are names that no other game or process may have."""
    return 1 + secrets.randbits(62)


class Note(NamedTuple):
    """What a player that answers in text has to say of one decision."""

    replies: tuple[str, ...]
    was_asked_again: bool
    is_random: bool


@dataclass(frozen=True)
class Context:
    """The fourth argument of `act`, for a player with `wants_context = True`."""

    keys: Array  # one for each row: the same for one seat throughout one game, and never again
    seats: Array
    new_events: Array  # [rows, events, columns]: since that key was last given to the player
    tables: Sequence[Rules]  # each row's rules
    history: Callable[[int], list[Event]] = field(repr=False)
    notes: dict[int, Note] = field(default_factory=dict, repr=False)

    def at(self, places: Array, again: bool = False) -> "Context":
        """Some of the rows. `again` is for a second question about the same decisions."""
        return Context(
            self.keys[places],
            self.seats[places],
            self.new_events[places, : 0 if again else None],
            [self.tables[place] for place in places],
            lambda row: self.history(int(places[row])),
        )

    def again(self) -> "Context":
        return self.at(np.arange(len(self.keys)), again=True)


def given(context: Context | None) -> tuple[Context, ...]:
    """The last arguments of a player's method."""
    return () if context is None else (context,)
