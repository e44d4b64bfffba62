"""Running a policy on a batch of games: building its inputs, and telling it when games end."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np

from .actions import PHASES, PRIVATE_PHASES
from .batch import GameBatch
from .engine import loops
from .engine.state import NOBODY
from .game import Game
from .history import Context
from .policy import Adapter
from .support.arrays import Array

# Maps a game's row to the seats that the player does not hold. One of them wins if it forfeits.
Rivals: TypeAlias = Callable[[int], Iterable[int]]
# Maps a context and its rows to that context with the events from before the games began.
AddHistory: TypeAlias = Callable[[Context, Array], Context]
_IS_PRIVATE = np.isin(np.arange(len(PHASES)), PRIVATE_PHASES)


class PolicyRunner:
    """Asks one player for its actions in a `GameBatch`, and tracks the context keys that it has.

    `add_history` is for games that begin in the middle, such as those of a search.
    """

    def __init__(self, player: Adapter, games: GameBatch, add_history: AddHistory | None = None):
        self.player, self.games, self._add_history = player, games, add_history
        # `[games, seats]`: the keys that the player has been given and not told to forget, or 0.
        self.keys = np.zeros((len(games) if player.wants_context else 0, games.players), np.int64)

    def choose(self, rows: Array, rng: np.random.Generator, rivals: Rivals) -> Array:
        """Return the player's action in each of `rows`. `rivals` is for subclasses that forfeit."""
        return self.player.act(*self.games.observe(rows, compact=True), rng, self.context(rows))

    def illegal(self, rows: Array, actions: Array) -> list[int]:
        """Return the indices into `actions` of those that are illegal in their games."""
        memory, indices, start = self.games._memory, [], 0
        while (offset := loops.first_illegal(memory, rows[start:], actions[start:])) != NOBODY:
            indices.append(start + offset)
            start += offset + 1
        return indices

    def context(self, rows: Array) -> Context | None:
        """Return the context for `rows`, or None if the player wants none.

        The player is told to forget any key that a new one replaces.
        """
        if not self.player.wants_context:
            return None
        context = self.games.context(rows)
        before = self.keys[rows, context.seats]
        if np.count_nonzero(is_new := before != context.keys):
            self.keys[rows, context.seats] = context.keys
            self.forget(before[is_new & (before != 0)])
        return self._add_history(context, rows) if self._add_history else context

    def renew_keys(self) -> None:
        """Give new keys to a player that lost its memory, so that it gets all events again."""
        if self.player.wants_context:
            self.games._renew_keys(*self.keys.nonzero())

    def forget_finished(self) -> None:
        """Tell the player to forget the keys of games that have ended or have new keys."""
        if self.player.wants_context:
            self._forget_where((self.keys != self.games._keys()) | self.games.over[:, None])

    def forget_games(self, rows: Array) -> None:
        """Tell the player to forget its keys in the games of `rows`."""
        if self.player.wants_context:
            self._forget_where(rows)

    def forget_all(self) -> None:
        """Tell the player to forget every key that it has been given."""
        self._forget_where(np.ones_like(self.keys, np.bool_))

    def forget(self, keys: Array) -> None:
        """Tell the player that the games with these keys are over."""
        self.player.forget(keys)

    def _forget_where(self, chosen: Array) -> None:
        """Drop the keys that `chosen` indexes, as rows or as a mask, and tell the player."""
        keys = self.keys[chosen]
        self.keys[chosen] = 0
        self.forget(keys[keys != 0])


@contextlib.contextmanager
def context_for(player: Adapter, game: Game) -> Iterator[Context | None]:
    """Yield a context for one decision, or None if the player wants none.

    The context has all the game's events under a new key, which the player then forgets.
    """
    context = game.copy().context() if player.wants_context else None
    yield context
    if context is not None:
        player.forget(context.keys)


def seats_to_move(games: GameBatch, rows: Array) -> Array:
    """Return `games.to_move[rows]`, without reading the other games."""
    seats: Array = games._records["to_move"][rows]
    return seats


def private_first(games: GameBatch, rows: Array) -> Array:
    """Return the rows that are in one of the `PRIVATE_PHASES`, or all `rows` if none is.

    The other games wait while those decisions are made. Otherwise a player that tells its games
    apart could count the calls that one missed, and so learn of a kept card or a declined jump.
    """
    private = rows[_IS_PRIVATE[games._records["phase"][rows]]]
    return private if len(private) else rows


def concede(games: GameBatch | Game, row: int, winner: int) -> None:
    """Make the next step of the game in `row` a forfeit to seat `winner`, whatever its action."""
    games._records["conceded_to"][row] = winner + 1


def copy_games(source: GameBatch, rows: Array, target: GameBatch) -> None:
    """Copy the games in `rows` to the first rows of `target`, without their events.

    Both batches must have the same tables.
    """
    source._memory.take(rows, 0, target._memory[: len(rows)], "clip")  # "raise" would copy twice
