"""Warnings for two silent failures of training: ignoring the action mask, and stalling.

A stalling learner has learned to draw or pass in order to put off a loss.
"""

import warnings

import numpy as np

from ..engine.episodes import (
    CALLS,
    CHOICES,
    GAMES,
    PASSIVE,
    PASSIVE_BY_CHANCE,
    SILENT,
    STATS_SIZE,
    WINS,
)
from ..support.arrays import Array

# The forfeits allowed before a warning. Gymnasium's own checker forfeits fewer games than this.
MAX_FORFEITS = 4
# A learner is assessed once it has made some choices in each environment and ended some games, or
# has made so many choices that games should have ended. Fewer than 16 environments count as 16.
MIN_CHOICES, MIN_GAMES, MAX_CHOICES, MIN_ENVS = 50, 100, 1500, 16
# A learner that wins more than this share of its games is not stalling, however much it draws.
MIN_WIN_RATE = 0.01
# An untrained learner loses too, but draws and passes only as often as chance would.
MAX_PASSIVE_OVER_CHANCE = 1.25
MIN_CALLS, MAX_SILENT_SHARE = 50, 0.9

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
_SHAPING_ADVICE = (
    'Start again with reward="shaped", which makes each card drawn cost something at once, and '
    'with view="canonical"; uno_env/UnoCanonical-v0 has both.'
)
_DISCOUNT_ADVICE = (
    'Start again with view="canonical", a discount such as 0.99, or a lower GAE lambda.'
)


def _shows_stalling(stats: Array) -> bool:
    """Return whether a learner hardly wins, and draws too often or hardly ever calls UNO."""
    draws = stats[PASSIVE] > MAX_PASSIVE_OVER_CHANCE * stats[PASSIVE_BY_CHANCE]
    never_calls = stats[CALLS] >= MIN_CALLS and stats[SILENT] > MAX_SILENT_SHARE * stats[CALLS]
    return bool(stats[WINS] <= MIN_WIN_RATE * stats[GAMES] and (draws or never_calls))


class Diagnostics:
    """Counts a learner's forfeits and choices, and warns once of each kind of failure."""

    def __init__(self, num_envs: int, is_shaped: bool):
        self._num_envs = max(num_envs, MIN_ENVS)
        self._stall_advice: str | None = _STALL + (
            _DISCOUNT_ADVICE if is_shaped else _SHAPING_ADVICE
        )
        self._forfeits = 0
        self.stats = np.zeros(STATS_SIZE)  # the engine adds to it

    def silence(self) -> None:
        """Give no warning from now on."""
        self._forfeits, self._stall_advice = MAX_FORFEITS + 1, None

    def count_forfeits(self, games: int) -> None:
        """Count forfeited games, and warn when their total passes `MAX_FORFEITS`."""
        before, self._forfeits = self._forfeits, self._forfeits + games
        if before <= MAX_FORFEITS < self._forfeits:
            warnings.warn(_MASK_ADVICE, stacklevel=1)

    def assess(self) -> None:
        """Warn if the stats is large enough and shows stalling. Call this after each step."""
        stats = self.stats
        enough = MIN_CHOICES if stats.item(GAMES) >= MIN_GAMES else MAX_CHOICES
        if self._stall_advice is None or stats.item(CHOICES) < enough * self._num_envs:
            return
        is_stalling = _shows_stalling(stats)
        stats.fill(0)
        if is_stalling:
            advice, self._stall_advice = self._stall_advice, None
            warnings.warn(advice, stacklevel=1)
