"""A family of scripted opponents, or "styles", each defined by numbers called its habits.

Each game's seed picks the style of its opponents. `models/kernels/habits.py` lists the habits.
"""

from typing import NamedTuple

import numpy as np

from uno_env import GameBatch
from uno_env.policy import Adapter
from uno_env.runner import PolicyRunner, Rivals
from uno_env.support.arrays import Array

from ..models.kernels.habits import HABITS
from .kernels.styles import choose_by_habit

MEMBERS = 2**16
# The share of the family that has a habit, and its range among those. Others have a trace of it.
_SPREAD = {
    "is_scripted": (1, 1, 1),
    "draws": (0.12, 0, 0.2),
    "hoards": (0.15, 0.3, 1),
    "bluffs": (0.3, 0, 1),
    "challenges": (0.4, 0, 1),
    "forgets_calls": (0.3, 0, 0.6),
    "spares": (0.5, 0, 1),
    "names_blindly": (0.2, 0.5, 1),
    "likes_wilds": (0.4, 0, 1),
    "likes_actions": (1, 0, 1),
    "likes_own_color": (0.7, 0, 1),
    "presses_voids": (0.25, 0, 1),
    "attacks": (0.3, 0, 1),
    "is_careless": (0.45, 0, 1),
}
_TRACE = 0.004
# The share of styles that are "turncoats", and the range of their patience: they play by their
# habits for so many decisions (in a round of two players), and then as the learner does.
_TURNCOATS, _PATIENCE = 0.25, (8, 70)


def play_by_habit(habits: Array, compact: Array, masks: Array, rng: np.random.Generator) -> Array:
    """Return the action of a scripted player with each row's `habits`. Missing columns are 0."""
    habits = np.pad(habits, [(0, 0), (0, len(HABITS) - habits.shape[1])])
    actions, dice = np.empty(len(masks), np.int64), rng.random((len(masks), 3))
    choose_by_habit(habits, compact, masks, dice, rng.gumbel(size=np.count_nonzero(masks)), actions)
    return actions


def styles_by_seat(habits: Array, is_opponent: Array) -> Array:
    """Return a critic's row for each seat: whether it is scripted, then its game's `habits`."""
    return np.concatenate([habits[:, :1] * is_opponent[:, None], habits], axis=1)


class OpponentModel(NamedTuple):
    """A player's model of its opponents at each of some decisions: its memory and a prediction."""

    memory: Array
    habits: Array  # expected values; column 0 is the chance that the opponents are scripted

    def at(self, rows: Array) -> "OpponentModel":
        return OpponentModel(self.memory[rows], self.habits[rows])

    def if_shown(self) -> "OpponentModel":
        """Return a copy that expects scripted opponents only as far as they are likelier than not.

        A network expects its training's share of styles before it has seen a move.
        """
        chances = self.habits[:, :1]
        return self._replace(habits=self.habits * (2 * chances - 1).clip(0) / chances.clip(1e-9))

    def drawn_habits(self, seeds: Array) -> Array:
        """Sample the opponents' habits for each row's determinized game, from its seed.

        A row is zeros where the opponents are to play as the player itself does.
        """
        chances = self.habits[:, :1]
        is_scripted = (seeds % MEMBERS)[:, None] < chances * MEMBERS
        habits: Array = is_scripted * np.minimum(self.habits / chances.clip(1e-9), 1)
        return habits


class Styles:
    """The family of styles, as an opponent in training.

    It has no `act`, since only the runner that `make_runner` returns knows the seeds of the games.
    """

    takes_compact = True

    def __init__(self) -> None:
        rng, self._habits = np.random.default_rng(0), np.zeros((MEMBERS, len(HABITS)), np.float32)
        for name, (share, low, high) in _SPREAD.items():
            has_it, strength = rng.random(MEMBERS) < share, rng.random(MEMBERS)
            values = np.where(has_it, low + strength * (high - low), strength * _TRACE)
            self._habits[:, HABITS.index(name)] = values
        turns = rng.random(MEMBERS) < _TURNCOATS
        self._patience = np.where(turns, rng.uniform(*_PATIENCE, MEMBERS), np.inf)

    def habits(self, seeds: Array) -> Array:
        """Return the habits of the style that each game's seed picks, `[n, habits]`."""
        return self._habits.take(seeds % MEMBERS, 0)

    def patience(self, seeds: Array) -> Array:
        """Return the decisions after which each seed's style plays as the learner, or infinity."""
        return self._patience.take(seeds % MEMBERS)

    def make_runner(self, games: GameBatch) -> PolicyRunner:
        return _StyleRunner(Adapter(self), games)


class _StyleRunner(PolicyRunner):
    def choose(self, rows: Array, rng: np.random.Generator, rivals: Rivals) -> Array:
        habits = self.player.policy.habits(self.games.seeds[rows])
        return play_by_habit(habits, *self.games.observe(rows, compact=True), rng)
