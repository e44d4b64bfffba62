"""The sizes of the features, and how their columns are written."""

import numpy as np

from uno_env import actions, cards
from uno_env.cards import COLOR_COUNT, MAX_PLAYERS, SKIP
from uno_env.jit import inlined

from ..protocols import Array

BLOCK_SIZE = 31
SITUATION_SIZE = 90 + COLOR_COUNT * BLOCK_SIZE
# The next player's hand, which the policy learns to guess.
GUESSED_SIZE = 3 * COLOR_COUNT + 3
SEAT_SIZE = 72

# Number, Skip, Reverse, Draw Two, five wild cards, custom, then the other sorts of action.
_CARD_KINDS = [0] * SKIP + [1, 2, 3]
KINDS = np.array(
    _CARD_KINDS * COLOR_COUNT + [4, 5, 6, 7, 8, 9, 9, 9] + [10, 11] + [12] * COLOR_COUNT
    + [13] * (MAX_PLAYERS - 1) + [14, 15, 16, 17]
)  # fmt: skip
PASSIVE_KINDS = [KINDS[actions.DRAW], KINDS[actions.PASS]]
KIND_COUNT, _DETAILS = 18, 18
MOVE_SIZE = KIND_COUNT + BLOCK_SIZE + _DETAILS

POINTS = np.array(cards.POINTS)


@inlined
def put(out: Array, at: int, values: tuple[float, ...]) -> int:
    for place in range(len(values)):
        out[at + place] = values[place]
    return at + len(values)


@inlined
def flag(condition: object) -> float:
    return 1.0 if condition else 0.0


@inlined
def scarcity(size: int) -> float:
    """The step from three cards to two matters more than that from nine to eight."""
    return 2.0 / (1.0 + size)


@inlined
def chance_of_none(expected: float) -> float:
    return 1.0 / (1.0 + expected * (1.0 + expected))
