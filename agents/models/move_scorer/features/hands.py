"""Open hands, summed up so that two of them compare in a few steps."""

import itertools

import numpy as np

from uno_env.cards import (
    COLOR_COUNT,
    DRAW_TWO,
    RANK_COUNT,
    REVERSE,
    SKIP,
    WILD,
    WILD_DRAW_FOUR,
)
from uno_env.engine.intrinsics import count_bits
from uno_env.engine.vectors import nonzero_bits, total
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined, kernel

from .counting import by_card, by_rank, by_wild

# Columns of a summary. The first four are, for each color, a bit mask of the ranks held. `COLORS`
# and `RANKS` are bit masks too.
IN_COLOR = COLOR_COUNT
(
    COLORS, RANKS, DISTINCT, SKIPS, REVERSES, DRAW_TWOS, WILDS, DRAW_FOURS, SIZE, KNOWN,
    SUMMARY_SIZE,
) = range(2 * COLOR_COUNT, 2 * COLOR_COUNT + 11)  # fmt: skip
ALL_COLORS, ALL_RANKS = (1 << COLOR_COUNT) - 1, (1 << RANK_COUNT) - 1
_PAIRS = list(itertools.combinations(range(COLOR_COUNT), 2))


def _reach(joins: int, colors: int) -> int:
    """Return the `colors` and all that lead from them, if the `_PAIRS` in `joins` are joined."""
    for _, (place, (one, other)) in itertools.product(range(COLOR_COUNT), enumerate(_PAIRS)):
        pair = 1 << one | 1 << other
        if joins >> place & 1 and colors & pair:
            colors |= pair
    return colors


# By the result of `joined_pairs`: `_reach` from any colors, and the number of groups of colors.
_REACH = np.array(
    [
        [_reach(joins, colors) for colors in range(ALL_COLORS + 1)]
        for joins in range(2 ** len(_PAIRS))
    ],
    np.int8,
)
_GROUPS = np.array([len({row[1 << color] for color in range(COLOR_COUNT)}) for row in _REACH])


@kernel
def summarize_hand(hand: Array, known: Array, out: Array) -> None:
    """Write a summary of `hand`, a count of each card. `known` counts those that were seen."""
    cards, wilds = nonzero_bits(by_card(hand, 0)), total(by_wild(hand, WILD))
    colors = ranks = colored = skips = reverses = draw_twos = 0
    for color in range(COLOR_COUNT):
        first = color * RANK_COUNT
        bits, held = cards >> first & ALL_RANKS, total(by_rank(hand, first))
        out[color], out[IN_COLOR + color] = bits, held
        colors |= (bits != 0) << color
        ranks |= bits
        colored += held
        skips += hand[first + SKIP]
        reverses += hand[first + REVERSE]
        draw_twos += hand[first + DRAW_TWO]
    out[COLORS], out[RANKS], out[DISTINCT] = colors, ranks, count_bits(cards & (1 << WILD) - 1)
    out[SKIPS], out[REVERSES], out[DRAW_TWOS] = skips, reverses, draw_twos
    out[WILDS], out[DRAW_FOURS] = wilds, hand[WILD_DRAW_FOUR]
    out[SIZE], out[KNOWN] = colored + wilds, total(by_card(known, 0))


@inlined
def colors_holding(hand: Array, ranks: int) -> int:
    """Return the colors in which the hand has one of the `ranks`. Both are bit masks."""
    colors = 0
    for color in range(COLOR_COUNT):
        colors |= (hand[color] & ranks != 0) << color
    return colors


@inlined
def joined_pairs(hand: Array, links: int) -> int:
    """Return a bit mask of the `_PAIRS` of colors that share one of the ranks `links`."""
    joins = place = 0
    for one in range(COLOR_COUNT):
        for other in range(one + 1, COLOR_COUNT):
            joins |= (hand[one] & hand[other] & links != 0) << place
            place += 1
    return joins


@inlined
def joined_colors(hand: Array, colors: int, ranks: int, links: int) -> int:
    """Return the colors that the hand can reach from `colors` and `ranks`, as a bit mask.

    Two colors are joined if the hand holds one of the ranks `links` in both. `hand` is a summary,
    and the other arguments are bit masks.
    """
    return int(_REACH[joined_pairs(hand, links), colors | colors_holding(hand, ranks & links)])


@inlined
def count_groups(hand: Array) -> int:
    """Return the number of groups in which shared ranks join the hand's colors."""
    return int(_GROUPS[joined_pairs(hand, ALL_RANKS)] - count_bits(ALL_COLORS & ~hand[COLORS]))


@inlined
def share_unanswered(hand: Array, other: Array) -> float:
    """Return the share of the hand's colored cards that `other` has no colored card to play on."""
    count = 0
    for color in range(COLOR_COUNT):
        count += (other[color] == 0) * count_bits(hand[color] & ~other[RANKS])
    return float(count / max(hand[DISTINCT], 1))
