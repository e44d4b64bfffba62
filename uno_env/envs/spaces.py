"""The Gymnasium spaces, the same shape under all rules, and the whole-game state for critics."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .. import layout
from ..actions import ACTION_COUNT, PHASES
from ..cards import CARD_COUNT, MAX_COPIES, MAX_DECK, MAX_PLAYERS
from ..game import Game
from ..rules import Rules
from ..support.arrays import Array
from . import canonical

# The parts of `state()` that follow seat 0's observation: name, size and highest value.
HIDDEN_PARTS = (
    ("hands", MAX_PLAYERS * CARD_COUNT, MAX_COPIES),
    ("draw_pile", MAX_DECK, 1),
    ("to_move", MAX_PLAYERS, 1),
    ("phase", len(PHASES), 1),
    ("pending_bluff", 1, 1),
)


def observation_space(rules: Rules, is_canonical: bool) -> spaces.Box:
    """Return the float32 `Box` of one seat's observation, in the raw or the canonical view."""
    highs = (canonical.FIELDS if is_canonical else layout.FIELDS).highs_with(rules.has_partners)
    return spaces.Box(np.zeros_like(highs), highs, dtype=np.float32)


def action_space() -> "spaces.Discrete[np.int64]":
    return spaces.Discrete(ACTION_COUNT)


def mask_space() -> spaces.Box:
    return spaces.Box(0, 1, (ACTION_COUNT,), np.int8)


def state_space(rules: Rules) -> spaces.Box:
    """Return the float32 `Box` of `whole_state`."""
    hidden = [np.full(size, high, np.float32) for _, size, high in HIDDEN_PARTS]
    highs = np.concatenate([layout.FIELDS.highs_with(rules.has_partners), *hidden])
    return spaces.Box(np.zeros_like(highs), highs, dtype=np.float32)


def whole_state(game: Game) -> NDArray[np.float32]:
    """Return the whole game as a vector: seat 0's observation, then `HIDDEN_PARTS`.

    The draw pile is written as `(card id + 1) / 60`, with the next card first.
    """
    pile = np.zeros(MAX_DECK)
    pile[: game.draw_pile_size] = game._field("pile")[: game.draw_pile_size][::-1] + 1
    hands = np.zeros((MAX_PLAYERS, CARD_COUNT))
    hands[: game.rules.players] = game._field("seats")["hand"][:, :CARD_COUNT]
    is_pending = game.top == "wild-draw-four" and game.pending_draw > 0
    parts: list[Array] = [
        game.observe(0)[0],
        hands.ravel(),
        pile / CARD_COUNT,
        np.arange(MAX_PLAYERS) == game.to_move,
        np.array(PHASES) == game.phase,
        np.array([is_pending and game._field("was_bluff")]),
    ]
    return np.concatenate(parts, dtype=np.float32)
