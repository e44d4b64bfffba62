"""`Event`, an event with names in place of ids, and `Context`, the input of players with memory."""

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
    """Something that happened in a game, as one seat saw it.

    Seats are absolute, and not relative to the viewer as they are in arrays of events.

    Attributes:
        kind: One of `uno_env.events.KINDS`. docs/history.md says what each means.
        seat: The seat that acted or was affected, if any.
        other: A second seat, such as the one that was challenged or chosen, if any.
        cards: The names of the event's cards. It is empty if the viewer could not see them.
        color: The color in force before the event, or the one that it named.
        number: The number of cards, hidden or not. For a kind without cards it is the round, the
            points, the direction or the size of the new pile, or else 0.
    """

    kind: str
    seat: int | None
    other: int | None
    cards: tuple[str, ...]
    color: str | None
    number: int

    def __str__(self) -> str:
        details = [f"seat {seat}" for seat in (self.seat, self.other) if seat is not None]
        if self.kind == "color":
            return f"color: {details[0]}, {self.color}"
        if self.cards:
            details.append(" ".join(self.cards))
        elif self.kind in _COUNTS_CARDS:
            details.append(f"{self.number} unseen")
        elif self.number or self.kind == "score":
            details.append(str(self.number))
        return f"{self.kind}: {', '.join(details)}" if details else self.kind


def named_events(rows: Array, viewer: int, rules: Rules) -> list[Event]:
    """Convert one viewer's `[events, 6]` array to `Event`s, with absolute seats and no padding."""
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
    """Join a seat's history into one string. `phase` is None unless the seat is to move."""
    lines = [f"seat {seat}", *map(str, history)]
    if phase:
        lines.append(f"to decide: {phase}")
    return "\n".join(lines)


def no_history() -> UnoError:
    """Return the error for reading the events of a game that kept none."""
    return UnoError(
        "No events were kept. Make the GameBatch or the Gymnasium environment with events=True."
    )


def first_key() -> int:
    """Return a random base for context keys, so that no other game or process has the same keys."""
    return 1 + secrets.randbits(62)


class Note(NamedTuple):
    """A text player's replies to one decision, and whether a retry or a random move followed."""

    replies: tuple[str, ...]
    was_asked_again: bool
    is_random: bool


@dataclass(frozen=True)
class Context:
    """The fourth argument of `act`, for a player with `wants_context = True`.

    Attributes:
        keys: `[n]`, an id for each row under which to keep a memory. It stays the same for one seat
            throughout one game, and is never used again.
        seats: `[n]`, each row's seat.
        new_events: `[n, events, 6]`, what each seat saw since its key was last given to the player.
        tables: Each row's rules.
        history: `history(row)` gives all of that seat's `Event`s. Call it inside `act`.
        notes: Where a text player may leave a `Note` on its decision, by row.
    """

    keys: Array
    seats: Array
    new_events: Array
    tables: Sequence[Rules]
    history: Callable[[int], list[Event]] = field(repr=False)
    notes: dict[int, Note] = field(default_factory=dict, repr=False)

    def at(self, indices: Array, again: bool = False) -> "Context":
        """Return the context of the rows at the indices `indices`, with no notes.

        With `again`, it has no new events: the player is asked about the same decisions once more.
        """
        return Context(
            self.keys[indices],
            self.seats[indices],
            self.new_events[indices, : 0 if again else None],
            [self.tables[index] for index in indices],
            lambda row: self.history(int(indices[row])),
        )

    def again(self) -> "Context":
        """Return this context without its new events, to ask about the same decisions once more."""
        return self.at(np.arange(len(self.keys)), again=True)


def given(context: Context | None) -> tuple[Context, ...]:
    """Return `(context,)`, or `()` for None, to unpack as a player's last argument."""
    return () if context is None else (context,)
