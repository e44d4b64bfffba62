"""The games that a learner trains in, and how to get them back after an interruption."""

from collections.abc import Mapping, Sequence

import numpy as np

from uno_env import GameBatch, Policy, Rules, UnoError
from uno_env.cards import MAX_PLAYERS
from uno_env.policy import takes_compact

from ..players.protocols import Array

_MOST_MOVES_IN_A_ROW = 20_000


class Arena:
    """Games that always wait on a decision of the learner: any seat, or one against `opponent`.

    A game is saved as its seed and its actions. That outlives any change to the engine's record,
    and a damaged file cannot get past the check for legal actions.
    """

    def __init__(self, tables: Sequence[Rules], games: int, seed: int, opponent: Policy | None):
        self.batch = GameBatch(list(tables), games, seed, skip_forced=True)
        self._opponent = opponent
        rows = np.arange(games)
        self.table_ids = rows % len(tables)
        self.players = players = np.array([table.players for table in tables])[self.table_ids]
        self._learner_seats = rows // len(tables) % players
        self._draws = ((np.arange(MAX_PLAYERS) < players[:, None]) / players[:, None]).astype("f4")
        self._actions = np.zeros((games, 64), np.int8)
        self._lengths = np.zeros(games, np.int64)
        self._let_opponents_move(np.random.default_rng(seed))

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Which games ended, and there each seat's share of the win: equal if it was cut off."""
        ended, winners = self._apply(actions, np.arange(len(actions)))
        for rows, their_winners in self._let_opponents_move(rng):
            # A second game that ends before the learner has moved teaches nothing.
            is_first = ~ended[rows]
            ended[rows], winners[rows[is_first]] = True, their_winners[is_first]
        won = winners[:, None] == np.arange(MAX_PLAYERS)
        return ended, np.where(winners[:, None] < 0, self._draws, won)

    def saved(self) -> dict[str, Array]:
        played = np.arange(self._actions.shape[1]) < self._lengths[:, None]
        seeds = self.batch.seeds.view(np.int64)
        return {"seeds": seeds, "lengths": self._lengths.copy(), "actions": self._actions[played]}

    def restore(self, saved: Mapping[str, Array]) -> None:
        lengths = saved["lengths"]
        starts = lengths.cumsum() - lengths
        self.batch.reset(saved["seeds"].view(np.uint64))
        self._lengths[:] = 0
        for step in range(lengths.max()):
            rows = np.flatnonzero(lengths > step)
            self._apply(saved["actions"][starts[rows] + step], rows)

    def _apply(self, actions: Array, rows: Array) -> tuple[Array, Array]:
        rewards, ended = self.batch.step(actions, rows)
        if self._lengths.max() == self._actions.shape[1]:
            self._actions = np.concatenate([self._actions, np.zeros_like(self._actions)], axis=1)
        self._actions[rows, self._lengths[rows]] = actions
        self._lengths[rows] = np.where(ended, 0, self._lengths[rows] + 1)
        return ended, np.where(rewards.any(axis=1), rewards.argmax(axis=1), -1)

    def _let_opponents_move(self, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        """Returns the rows that ended on the way, with their winners."""
        endings: list[tuple[Array, Array]] = []
        while self._opponent is not None:
            rows = np.flatnonzero(self.batch.to_move != self._learner_seats)
            if not len(rows):
                break
            if len(endings) == _MOST_MOVES_IN_A_ROW:
                raise UnoError(
                    "Games end before the learner gets a choice. Raise max_turns or hand_size."
                )
            seen = self.batch.observe(rows, compact=takes_compact(self._opponent))
            actions = self._opponent.act(*seen, rng)
            ended, winners = self._apply(actions, rows)
            endings.append((rows[ended], winners[ended]))
        return endings
