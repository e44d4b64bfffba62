"""Warning a learner's owner, once, of the two ways in which training fails in silence."""

import warnings

import numpy as np

from .actions import DRAW, PASS
from .engine.state import Array

# Gymnasium's own checker forfeits fewer games than this.
MOST_FORFEITS = 4
# A window holds this many choices, and enough for a game or two at each table.
WINDOW_CHOICES, WINDOW_CHOICES_PER_TABLE = 4000, 40
# `random` draws or passes at about a third of its choices, and `champion` at a sixth.
MOST_PASSIVE_SHARE = 0.6
# A learner that hoards cards and still wins this share of its games has a plan.
FEWEST_WINS = 0.02

_MASK_ADVICE = (
    "Games are being forfeited, because the learner takes illegal actions: it is not using the "
    'action mask. Choose only where info["action_mask"] or env.action_masks() is 1. In '
    "Stable-Baselines3, use MaskablePPO, MaskableEvalCallback and the evaluate_policy of "
    "sb3_contrib.common.maskable, since the plain ones drop the mask."
)
_STALL = (
    "The learner draws or passes at most of its choices and hardly ever wins: it has learned to "
    "put off losing, and more training seldom mends that. "
)
_SHAPE_IT = (
    'Start again with reward="shaped", which makes each card drawn cost something at once, and '
    'with view="canonical"; uno_env/UnoCanonical-v0 has both.'
)
_DISCOUNT_IT = 'Start again with view="canonical", a discount such as 0.99, or a lower GAE lambda.'


class TrapWatch:
    def __init__(self, tables: int, is_shaped: bool):
        self._window = max(WINDOW_CHOICES, WINDOW_CHOICES_PER_TABLE * tables)
        self._stall_advice: str | None = _STALL + (_DISCOUNT_IT if is_shaped else _SHAPE_IT)
        self._forfeits = self._choices = self._passive = self._games = self._wins = 0

    def note_forfeits(self, games: int) -> None:
        before, self._forfeits = self._forfeits, self._forfeits + games
        if before <= MOST_FORFEITS < self._forfeits:
            warnings.warn(_MASK_ADVICE, stacklevel=1)

    def note_endings(self, games: int, wins: int) -> None:
        self._games += games
        self._wins += wins

    def note_actions(self, actions: Array, masks: Array) -> None:
        """One for each table, with the mask that it was chosen from."""
        if self._stall_advice is None:
            return
        chosen = actions[masks.sum(axis=1, dtype=np.int8) > 1]
        self._choices += len(chosen)
        self._passive += int(np.count_nonzero((chosen == DRAW) | (chosen == PASS)))
        if self._choices < self._window:
            return
        is_passive = self._passive > MOST_PASSIVE_SHARE * self._choices
        is_losing = self._wins <= FEWEST_WINS * self._games
        self._choices = self._passive = self._games = self._wins = 0
        if is_passive and is_losing:
            advice, self._stall_advice = self._stall_advice, None
            warnings.warn(advice, stacklevel=1)
