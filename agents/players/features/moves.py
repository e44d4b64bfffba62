"""The features of one legal move."""

import numpy as np

from uno_env import actions, cards, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, WILD
from uno_env.effects import ALL_EFFECTS, EFFECT_FIELDS, MAX_EFFECTS
from uno_env.jit import kernel

from ..protocols import Array
from .columns import (
    BLOCK_SIZE,
    KIND_COUNT,
    KINDS,
    POINTS,
    chance_of_none,
    flag,
    put,
    scarcity,
)
from .counting import (
    BY_COLOR,
    BY_RANK,
    KNOWN_NEXT,
    NEXT,
    OWN,
    POOL,
    PREVIOUS,
    WILDS,
    expected_copies,
    expected_of_color,
    seat_of,
    side_of,
)

_EFFECT_KINDS = np.array([0] + [list(EFFECT_FIELDS).index(each.effect) for each in ALL_EFFECTS])
_EFFECT_SIZES = np.array([0] + [(each.count or 4) / 4 for each in ALL_EFFECTS])


@kernel
def describe_colored_card(seen: Array, counts: Array, card: int, out: Array, at: int) -> None:
    own, pool, color, rank = counts[OWN], counts[POOL], card // RANK_COUNT, card % RANK_COUNT
    lacking = seen[layout.LACKS_RANK + side_of(seen, NEXT) * RANK_COUNT + rank]
    of_rank = expected_copies(seen, counts, NEXT, BY_RANK + rank, lacking)
    answers = of_rank + expected_of_color(seen, counts, NEXT, color)
    # Where the same rank leads: into the own longest other color, or where the opponent may turn.
    longest, turns_to_void = 0, 0
    for other in range(COLOR_COUNT):
        if other != color and own[other * RANK_COUNT + rank]:
            longest = max(longest, own[BY_COLOR + other])
        if other != color and own[BY_COLOR + other] == 0:
            turns_to_void += pool[other * RANK_COUNT + rank]
    put(out, at, (
        own[card] - 1.0, pool[card] / 2, (own[BY_RANK + rank] - own[card]) * 1.0,
        (pool[BY_RANK + rank] - pool[card]) / 4, flag(own[BY_COLOR + color] == 1),
        longest / 2, turns_to_void / 4, chance_of_none(answers), chance_of_none(of_rank),
        flag(counts[KNOWN_NEXT, BY_RANK + rank]),
        flag(seen[layout.TARGET_SCORE]) * POINTS[card] / 10,
        flag(seen[layout.SEVEN_ZERO] and rank == 7), flag(seen[layout.SEVEN_ZERO] and rank == 0),
    ))  # fmt: skip


@kernel
def is_bluff(seen: Array, counts: Array) -> bool:
    if seen[layout.PHASE + actions.PHASE_CHALLENGE]:
        return False
    bluff = seen[layout.WILDS_BLOCK_DRAW_FOUR] != 0 and counts[OWN, WILDS] > 1
    for color in range(COLOR_COUNT):
        bluff |= seen[layout.COLOR + color] != 0 and counts[OWN, BY_COLOR + color] > 0
    return bool(bluff)


@kernel
def describe_move(seen: Array, counts: Array, blocks: Array, action: int, out: Array) -> None:
    """The action's kind, the block of its color, and details that depend on the kind."""
    out[:] = 0
    out[KINDS[action]] = 1
    color, at = -1, KIND_COUNT + BLOCK_SIZE
    if action < WILD:
        color = action // RANK_COUNT
        describe_colored_card(seen, counts, action, out, at)
    elif action == cards.WILD_DRAW_FOUR:
        out[at + 13] = is_bluff(seen, counts)
    elif cards.FIRST_CUSTOM <= action < CARD_COUNT:
        for place in range(MAX_EFFECTS):
            code = seen[layout.CUSTOM_EFFECTS + (action - cards.FIRST_CUSTOM) * MAX_EFFECTS + place]
            out[at + _EFFECT_KINDS[code]] += _EFFECT_SIZES[code]
    elif actions.FIRST_COLOR <= action < actions.FIRST_TARGET:
        color = action - actions.FIRST_COLOR
    elif actions.FIRST_TARGET <= action < actions.UNO:
        seat = action - actions.FIRST_TARGET + 1
        size = seen[layout.HAND_SIZES + seat]
        is_next, is_previous = seat == seat_of(seen, NEXT), seat == seat_of(seen, PREVIOUS)
        put(out, at + 14, (size / 8, scarcity(size), flag(is_next), flag(is_previous)))
    elif action == actions.CHALLENGE:
        color = seen[layout.PREVIOUS_COLOR] - 1
    if color >= 0:
        for place in range(BLOCK_SIZE):
            out[KIND_COUNT + place] = blocks[color, place]
