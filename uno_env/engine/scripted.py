"""The scripted baseline players. They read an observation and a mask, like any other player.

A `style` is an index into `SCRIPTED_PLAYERS`. `cards` and `others` are the legal actions as bit
sets, as `observation.read_mask` returns them.
"""

import numpy as np
from numba import types

from .. import actions, layout
from ..cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from ..support.arrays import Array
from ..support.jit import inlined, kernel, light_entry_point
from .intrinsics import lowest_bit, scratch
from .legality import is_bluff
from .observation import read_mask
from .state import NOBODY
from .table import color_of, rank_of

SCRIPTED_PLAYERS = ("random", "casual", "saver", "greedy")
RANDOM, CASUAL, SAVER, GREEDY = range(len(SCRIPTED_PLAYERS))

# Scores for actions. They lie so far apart that a smaller term added to one only breaks ties.
_NEVER, _RELUCTANT, _WILLING, _COLORED, _ACTION_CARD = -2000.0, -1000.0, 0.0, 1000.0, 100.0
_new_actions = scratch(types.int64, actions.ACTION_COUNT)


@inlined
def held_of_color(observation: Array, color: int) -> float:
    """Return the number of cards of one color in the observer's hand."""
    held = 0
    for rank in range(RANK_COUNT):
        held += observation[np.uint64(layout.HAND + color * RANK_COUNT + rank)]
    return float(held)


@kernel
def draw_four_is_honest(observation: Array) -> bool:
    """Return whether the observer can play a Wild Draw Four without bluffing.

    A second Wild Draw Four does not count against it, or the hand could never go out.
    """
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
    """Return a style's score for playing a card."""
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
    """Return a style's score for an action. The player takes a legal one that scores highest."""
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
def most_preferred(style: int, observation: Array, cards: int, others: int, best: Array) -> int:
    """Write the legal actions that score highest to `best`, and return how many there are."""
    count, highest = 0, -np.inf
    while cards | others:
        if cards:
            action, cards = lowest_bit(cards), cards & cards - 1
        else:
            action, others = actions.DRAW + lowest_bit(others), others & others - 1
        score = preference(style, observation, action)
        count *= score <= highest
        highest = max(highest, score)
        best[count] = action
        count += score == highest
    return count


@kernel
def choose_action(style: int, observation: Array, cards: int, others: int, uniform: float) -> int:
    """Return one of the best actions, picked by `uniform` in [0, 1). One must be legal."""
    best = _new_actions()
    return int(best[int(uniform * most_preferred(style, observation, cards, others, best))])


@light_entry_point
def choose_actions(
    style: int, observations: Array, masks: Array, uniform: Array, out: Array
) -> int:
    """Write an action for each row to `out`, and return NOBODY.

    If a row has no legal action, stop there and return that row instead.
    """
    for row in range(len(out)):
        cards, others = read_mask(masks[row])
        if not cards | others:
            return row
        out[row] = choose_action(style, observations[row], cards, others, uniform[row])
    return NOBODY


@light_entry_point
def write_chances(style: int, observations: Array, masks: Array, out: Array) -> None:
    """Write each row's action probabilities to `out`, which must start as zeros."""
    best = _new_actions()
    for row in range(len(out)):
        cards, others = read_mask(masks[row])
        count = most_preferred(style, observations[row], cards, others, best)
        for index in range(count):
            out[row, best[index]] = 1 / count
