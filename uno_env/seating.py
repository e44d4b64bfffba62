"""A player at a batch of games: what it is given with each question, and when it may forget."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from .batch import GameBatch
from .engine import loops
from .engine.state import NOBODY
from .game import Game
from .history import Context
from .policy import Policy, act, forget, takes_compact, wants_context
from .support.arrays import Array

# The seats in a row that the player does not hold, one of which wins if it forfeits.
Rivals: TypeAlias = Callable[[int], Iterable[int]]


class Seating:
    def __init__(self, player: Any, games: GameBatch):
        self.player, self.games, self.wants_context = player, games, wants_context(player)
        self.takes_compact = takes_compact(player)
        # `[games, seats]`: the keys that it has been given and not told to forget, or 0.
        self.keys = np.zeros((len(games) * self.wants_context, games.players), np.int64)

    def choose(self, rows: Array, rng: np.random.Generator, rivals: Rivals) -> Array:
        observed = self.games.observe(rows, compact=self.takes_compact)
        return act(self.player, *observed, rng, self.context(rows))

    def illegal(self, rows: Array, actions: Array) -> list[int]:
        """The places of such actions."""
        places, start = [], 0
        while (
            at := loops.first_illegal(self.games._memory, rows[start:], actions[start:])
        ) != NOBODY:
            places.append(start + at)
            start += at + 1
        return places

    def context(self, rows: Array) -> Context | None:
        if not self.wants_context:
            return None
        context = self.games.context(rows)
        before = self.keys[rows, context.seats]
        self.keys[rows, context.seats] = context.keys
        self.forget(before[(before != 0) & (before != context.keys)])
        return context

    def start_over(self) -> None:
        """For a player that has lost track. Its games go on under new keys, told from the start."""
        if self.wants_context:
            self.games._renew_keys(*self.keys.nonzero())

    def forget_finished(self) -> None:
        if self.wants_context:
            self._let_go((self.keys != self.games._keys()) | self.games.over[:, None])

    def forget_all(self) -> None:
        self._let_go(np.ones_like(self.keys, np.bool_))

    def forget(self, keys: Array) -> None:
        forget(self.player, keys)

    def _let_go(self, chosen: Array) -> None:
        keys = self.keys[chosen]
        self.keys[chosen] = 0
        self.forget(keys[keys != 0])


def seat(player: Policy, games: GameBatch) -> Seating:
    """`uno_agents` wraps users' players in ones that bring a more careful seating."""
    seating: Seating = getattr(player, "seated_at", lambda _: Seating(player, games))(games)
    return seating


@contextlib.contextmanager
def context_for(player: Policy, game: Game) -> Iterator[Context | None]:
    """The game from its start, under a key that is forgotten after this one question."""
    context = game.copy().context() if wants_context(player) else None
    yield context
    if context is not None:
        forget(player, context.keys)


def private_first(games: GameBatch, rows: Array) -> Array:
    """The rows that wait on a private decision, or else all of them.

    While some rows are settled the others wait. Otherwise a player that knows its games apart could
    count the calls that one of them missed, and so learn of a kept card or a declined jump.
    """
    private = rows[games._are_private(rows)]
    return private if len(private) else rows


def concede(games: GameBatch | Game, row: int, winner: int) -> None:
    """The next step ends that game, whatever its action."""
    games._records["conceded_to"][row] = winner + 1


def copy_games(source: GameBatch, rows: Array, target: GameBatch) -> None:
    """Into the first rows of a batch of the same tables, without their events."""
    source._memory.take(rows, 0, target._memory[: len(rows)], "clip")  # "raise" would buffer
