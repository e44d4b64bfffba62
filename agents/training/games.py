"""The games that a learner trains in, and how to get them back after an interruption."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from uno_env import GameBatch, Policy, Rules, UnoError
from uno_env.envs.opponents import OpponentPool
from uno_env.support.arrays import Array

from .episodes import Endings, Payouts

_MOST_MOVES_IN_A_ROW = 20_000


class TrainingGames:
    """Games that always wait on a decision of the learner: any seat, or one against `opponent`.

    A game is saved as its seed and its actions. That outlives any change to the engine's record,
    and a damaged file cannot get past the check for legal actions.
    """

    def __init__(self, tables: Sequence[Rules], games: int, seed: int, opponent: Policy | None):
        self.batch = GameBatch(list(tables), games, seed, reward="points", skip_forced=True)
        self._opponents = None if opponent is None else OpponentPool(opponent, games)
        rows = np.arange(games)
        self.table_ids = rows % len(tables)
        self.players = players = np.array([table.players for table in tables])[self.table_ids]
        self._learner_seats = rows // len(tables) % players
        self._payouts = Payouts(tables, self.table_ids)
        self._actions = np.zeros((games, 64), np.int8)
        self._lengths = np.zeros(games, np.int64)
        self._let_opponents_move(np.random.default_rng(seed), Endings(games), Endings(games))

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Endings, Endings]:
        """The games that ended, and the rounds. They differ only in a match."""
        games, rounds = Endings(len(actions)), Endings(len(actions))
        self._play(games, rounds, actions, np.arange(len(actions)))
        self._let_opponents_move(rng, games, rounds)
        return games, rounds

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
        points, ended = self.batch.step(actions, rows)
        if self._lengths.max() == self._actions.shape[1]:
            self._actions = np.concatenate([self._actions, np.zeros_like(self._actions)], axis=1)
        self._actions[rows, self._lengths[rows]] = actions
        self._lengths[rows] = np.where(ended, 0, self._lengths[rows] + 1)
        return points, ended

    def _play(self, games: Endings, rounds: Endings, actions: Array, rows: Array) -> None:
        points, ended = self._apply(actions, rows)
        # A round that scores nothing leaves the match as it was, so its episode goes on.
        scored = self._payouts.is_match[rows] & points.any(axis=1)
        if scored.any():
            rounds.add(rows[scored], self._payouts.of_rounds(rows[scored], points[scored]))
        if ended.any():
            shares = self._payouts.of_games(rows[ended], self.batch.outcomes(rows[ended]).winner)
            games.add(rows[ended], shares)
            rounds.add(rows[ended], shares)

    def _let_opponents_move(
        self, rng: np.random.Generator, games: Endings, rounds: Endings
    ) -> None:
        if self._opponents is None:
            return
        rows, play = np.arange(len(self.batch)), functools.partial(self._play, games, rounds)
        for _ in range(_MOST_MOVES_IN_A_ROW):
            rows = self._opponents.move(self.batch, self._learner_seats, rows, rng, play)
            if not len(rows):
                return
        raise UnoError("Games end before the learner gets a choice. Raise max_turns or hand_size.")
