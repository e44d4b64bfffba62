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

STYLE_COUNT = 2**16
# For each habit: the share of the styles that have it, and its lowest and highest value in those.
_HABIT_PRIORS = {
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
_MOST_IF_ABSENT = 0.004  # the highest value of a habit in the other styles
# The share of the styles that switch to the learner's own policy in mid-game, and the range of the
# decision at which they do, in a round of two players.
_SWITCHING_SHARE, _SWITCH_STEPS = 0.25, (8, 70)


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

    def without_prior(self) -> "OpponentModel":
        """Return a copy in which the chance p of scripted opponents becomes `max(0, 2p - 1)`.

        Before it has seen a move, a network expects its training's share of them: no evidence.
        """
        chances = self.habits[:, :1]
        return self._replace(habits=self.habits * (2 * chances - 1).clip(0) / chances.clip(1e-9))

    def sample_habits(self, seeds: Array) -> Array:
        """Sample the opponents' habits for each row's determinized game, from its seed.

        A row is zeros where the opponents are to play as the player itself does.
        """
        chances = self.habits[:, :1]
        is_scripted = (seeds % STYLE_COUNT)[:, None] < chances * STYLE_COUNT
        habits: Array = is_scripted * np.minimum(self.habits / chances.clip(1e-9), 1)
        return habits


class Styles:
    """The family of styles, as an opponent in training.

    It has no `act`, since only the runner that `make_runner` returns knows the seeds of the games.
    """

    takes_compact = True

    def __init__(self) -> None:
        rng, self._habits = (
            np.random.default_rng(0),
            np.zeros((STYLE_COUNT, len(HABITS)), np.float32),
        )
        for name, (share, low, high) in _HABIT_PRIORS.items():
            has_it, strength = rng.random(STYLE_COUNT) < share, rng.random(STYLE_COUNT)
            values = np.where(has_it, low + strength * (high - low), strength * _MOST_IF_ABSENT)
            self._habits[:, HABITS.index(name)] = values
        switches = rng.random(STYLE_COUNT) < _SWITCHING_SHARE
        self._switch_steps = np.where(switches, rng.uniform(*_SWITCH_STEPS, STYLE_COUNT), np.inf)

    def habits(self, seeds: Array) -> Array:
        """Return the habits of the style that each game's seed picks, `[n, habits]`."""
        return self._habits.take(seeds % STYLE_COUNT, 0)

    def switch_steps(self, seeds: Array) -> Array:
        """Return the decision from which each seed's style plays as the learner, or infinity."""
        return self._switch_steps.take(seeds % STYLE_COUNT)

    def make_runner(self, games: GameBatch) -> PolicyRunner:
        return _StyleRunner(Adapter(self), games)


class _StyleRunner(PolicyRunner):
    def choose(self, rows: Array, rng: np.random.Generator, rivals: Rivals) -> Array:
        habits = self.player.policy.habits(self.games.seeds[rows])
        return play_by_habit(habits, *self.games.observe(rows, compact=True), rng)
