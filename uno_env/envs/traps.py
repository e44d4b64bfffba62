"""One-time warnings for two silent failures of training: ignoring the mask, and stalling."""

import warnings

import numpy as np

from ..engine.learners import (
    CALLS,
    CHOICES,
    GAMES,
    PASSIVE,
    PASSIVE_BY_CHANCE,
    SILENT,
    TALLY_SIZE,
    WINS,
)
from ..support.arrays import Array

# The forfeits allowed before a warning. Gymnasium's own checker forfeits fewer games than this.
MOST_FORFEITS = 4
# A learner is assessed once it has made some choices in each environment and ended some games, or
# has made so many choices that games should have ended. Fewer than 16 environments count as 16.
FEWEST_CHOICES, FEWEST_GAMES, MOST_CHOICES, FEWEST_ENVS = 50, 100, 1500, 16
# A learner that wins more than this share of its games is not stalling, however much it draws.
FEWEST_WINS = 0.01
# An untrained learner loses too, but draws and passes only as often as chance would.
MOST_PASSIVE_OVER_CHANCE = 1.25
FEWEST_CALLS, MOST_SILENT_SHARE = 50, 0.9

_MASK_ADVICE = (
    "Games are being forfeited, because the learner takes illegal actions: it is not using the "
    'action mask. Choose only where info["action_mask"] or env.action_masks() is 1. In '
    "Stable-Baselines3, use MaskablePPO, MaskableEvalCallback and the evaluate_policy of "
    "sb3_contrib.common.maskable, since the plain ones drop the mask."
)
_STALL = (
    "The learner hardly ever wins, and draws or passes far more often than chance would: it has "
    "learned to put off losing, and more training seldom mends that. "
)
_SHAPE_IT = (
    'Start again with reward="shaped", which makes each card drawn cost something at once, and '
    'with view="canonical"; uno_env/UnoCanonical-v0 has both.'
)
_DISCOUNT_IT = 'Start again with view="canonical", a discount such as 0.99, or a lower GAE lambda.'


def _shows_stalling(tally: Array) -> bool:
    """Return whether a learner hardly wins, and draws too often or hardly ever calls UNO."""
    draws = tally[PASSIVE] > MOST_PASSIVE_OVER_CHANCE * tally[PASSIVE_BY_CHANCE]
    never_calls = tally[CALLS] >= FEWEST_CALLS and tally[SILENT] > MOST_SILENT_SHARE * tally[CALLS]
    return bool(tally[WINS] <= FEWEST_WINS * tally[GAMES] and (draws or never_calls))


class TrapWatch:
    """Counts a learner's forfeits and choices, and warns once of each kind of failure."""

    def __init__(self, num_envs: int, is_shaped: bool):
        self._num_envs = max(num_envs, FEWEST_ENVS)
        self._stall_advice: str | None = _STALL + (_DISCOUNT_IT if is_shaped else _SHAPE_IT)
        self._forfeits = 0
        self.tally = np.zeros(TALLY_SIZE)  # the engine adds to it

    def note_forfeits(self, games: int) -> None:
        """Count forfeited games, and warn when their total passes `MOST_FORFEITS`."""
        before, self._forfeits = self._forfeits, self._forfeits + games
        if before <= MOST_FORFEITS < self._forfeits:
            warnings.warn(_MASK_ADVICE, stacklevel=1)

    def assess(self) -> None:
        """Warn if the tally is large enough and shows stalling. Call this after each step."""
        tally = self.tally
        enough = FEWEST_CHOICES if tally.item(GAMES) >= FEWEST_GAMES else MOST_CHOICES
        if self._stall_advice is None or tally.item(CHOICES) < enough * self._num_envs:
            return
        is_stalling = _shows_stalling(tally)
        tally.fill(0)
        if is_stalling:
            advice, self._stall_advice = self._stall_advice, None
            warnings.warn(advice, stacklevel=1)
