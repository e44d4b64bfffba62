"""Encoding what a seat knows as OpenSpiel's observation and information state."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ... import layout
from ...cards import COLOR_COUNT
from ...events import KINDS
from ...history import Event, information_state
from ...observations import compact_observations
from ...rules import Rules
from ...support.arrays import Array

# The information state tensor keeps only the latest events: 4 rows for each card of the deck, and
# at most 64. At a small table that is the whole history.
_ROWS_PER_CARD, _MAX_ROWS = 4, 64


class View(NamedTuple):
    """What one seat knows of a game. The large parts are functions, so are computed on demand."""

    observation: Callable[[], Array]
    events: Callable[[], Array]
    history: Callable[[], list[Event]]
    phase: str | None  # of the seat's own decision, if it has one


NOTHING_SEEN = View(
    lambda: np.zeros(layout.OBSERVATION_SIZE, np.float32), lambda: np.zeros((0, 6), int), list, None
)


class Observer:
    """An OpenSpiel observer: a seat's observation and, with `perfect_recall`, its events."""

    def __init__(self, rules: Rules, perfect_recall: bool):
        self._has_history, deck = perfect_recall, np.array(rules.deck)
        self._card_columns = np.append((deck > 0).cumsum() - 1, -1)
        # One-hot kind, seat, other seat, card and color, and then the number.
        sizes = [len(KINDS), rules.players, rules.players, int((deck > 0).sum()), COLOR_COUNT]
        self._starts = np.cumsum([0, *sizes])
        rows = min(_ROWS_PER_CARD * deck.sum(), _MAX_ROWS) if perfect_recall else 0
        shape = rows, sum(sizes) + 1
        self.tensor = np.zeros(layout.OBSERVATION_SIZE + np.prod(shape), np.float32)
        observation, events = np.split(self.tensor, [layout.OBSERVATION_SIZE])
        self.dict = {"observation": observation}
        if perfect_recall:
            self.dict["events"] = events.reshape(shape)

    def set_from(self, state: Any, player: int) -> None:
        """Fill `tensor`, and so its views in `dict`, for `player`. The newest event is first."""
        view = state.view(player)
        self.tensor.fill(0)
        self.dict["observation"][:] = view.observation()
        if self._has_history:
            out = self.dict["events"]
            latest = view.events()[::-1][: len(out)].copy()
            latest[:, 3] = self._card_columns[latest[:, 3]]
            rows, columns = np.nonzero(latest[:, :-1] >= 0)
            out[rows, self._starts[columns] + latest[rows, columns]] = 1
            out[: len(latest), -1] = latest[:, -1] / 8

    def string_from(self, state: Any, player: int) -> str:
        """Return the seat's information state, or else its observation's nonzero fields."""
        view = state.view(player)
        if self._has_history:
            return information_state(view.history(), player, view.phase)
        numbers = compact_observations(view.observation())
        fields = {name: field.of(numbers).ravel() for name, field in layout.FIELDS.items()}
        return "\n".join(f"{name} {each.tolist()}" for name, each in fields.items() if each.any())
