"""The yardstick players. They read an observation and a mask, like any other player."""

import numpy as np

from .. import actions, layout
from ..cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from ..support.arrays import Array
from ..support.jit import entry_point, inlined, kernel
from .legality import is_bluff
from .state import NOBODY
from .table import color_of, rank_of

SCRIPTED_PLAYERS = ("random", "casual", "saver", "greedy")
RANDOM, CASUAL, SAVER, GREEDY = range(len(SCRIPTED_PLAYERS))

# Preferences in steps wide enough that a later one only breaks ties.
_NEVER, _RELUCTANT, _WILLING, _COLORED, _ACTION_CARD = -2000.0, -1000.0, 0.0, 1000.0, 100.0


@kernel
def held_of_color(observation: Array, color: int) -> float:
    held = 0.0
    for rank in range(RANK_COUNT):
        held += observation[layout.HAND + color * RANK_COUNT + rank]
    return held


@kernel
def draw_four_is_honest(observation: Array) -> bool:
    """A second Wild Draw Four does not count against it, or the hand could never go out."""
    if observation[layout.PHASE + actions.PHASE_CHALLENGE]:
        return True
    holds_color = holds_other_wild = False
    for color in range(COLOR_COUNT):
        if observation[layout.COLOR + color] and held_of_color(observation, color):
            holds_color = True
    for card in range(WILD, CARD_COUNT):
        if card != WILD_DRAW_FOUR and observation[layout.HAND + card]:
            holds_other_wild = True
    wilds_block = observation[layout.WILDS_BLOCK_DRAW_FOUR] != 0
    return not is_bluff(holds_color, holds_other_wild, wilds_block)


@kernel
def card_preference(style: int, observation: Array, card: int) -> float:
    if card == WILD_DRAW_FOUR:
        if not draw_four_is_honest(observation):
            return _NEVER
        return _WILLING - (style == GREEDY)
    if card >= WILD or style == CASUAL:
        return _WILLING
    if style == SAVER:
        return _COLORED
    is_action = rank_of(card) >= SKIP
    return _COLORED + _ACTION_CARD * is_action + held_of_color(observation, color_of(card))


@kernel
def preference(style: int, observation: Array, action: int) -> float:
    if style == RANDOM:
        return _WILLING
    if action < actions.DRAW:
        return card_preference(style, observation, action)
    if actions.FIRST_COLOR <= action < actions.UNO:
        if style == CASUAL:
            return _WILLING
        if action < actions.FIRST_TARGET:
            return held_of_color(observation, action - actions.FIRST_COLOR)
        return 0.0 - float(observation[layout.HAND_SIZES + 1 + action - actions.FIRST_TARGET])
    if action == actions.CHALLENGE:
        return _NEVER
    return _WILLING if action == actions.UNO or action == actions.CATCH else _RELUCTANT


@inlined
def most_preferred(style: int, observation: Array, mask: Array, best: Array) -> int:
    """Write those actions, and return how many there are."""
    count, highest = 0, -np.inf
    for action in range(actions.ACTION_COUNT):
        if mask[action]:
            liking = preference(style, observation, action)
            if liking > highest:
                count, highest = 0, liking
            if liking == highest:
                best[count] = action
                count += 1
    return count


@entry_point
def choose_actions(
    style: int, observations: Array, masks: Array, uniform: Array, out: Array
) -> int:
    """Pick among the most preferred actions by `uniform`. Returns a row with none, or NOBODY."""
    best = np.empty(actions.ACTION_COUNT, np.int64)
    for row in range(len(out)):
        count = most_preferred(style, observations[row], masks[row], best)
        if count == 0:
            return row
        out[row] = best[int(uniform[row] * count)]
    return NOBODY


@entry_point
def write_chances(style: int, observations: Array, masks: Array, out: Array) -> None:
    best = np.empty(actions.ACTION_COUNT, np.int64)
    for row in range(len(out)):
        count = most_preferred(style, observations[row], masks[row], best)
        for place in range(count):
            out[row, best[place]] = 1 / count
