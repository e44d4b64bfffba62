"""Open hands, summed up so that two of them compare in a few steps."""

import numpy as np

from uno_env.cards import (
    CARD_COUNT,
    COLOR_COUNT,
    DRAW_TWO,
    RANK_COUNT,
    REVERSE,
    SKIP,
    WILD,
    WILD_DRAW_FOUR,
)
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined, kernel

# Columns of a summary. The first four are, for each color, a bit mask of the ranks held.
IN_COLOR = COLOR_COUNT
RANKS, DISTINCT, SKIPS, REVERSES, DRAW_TWOS, WILDS, DRAW_FOURS, SIZE, KNOWN, SUMMARY_SIZE = range(
    2 * COLOR_COUNT, 2 * COLOR_COUNT + 10
)
ALL_RANKS = (1 << RANK_COUNT) - 1
BIT_COUNTS = np.array([bits.bit_count() for bits in range(1 << RANK_COUNT)], np.int8)


@kernel
def summarize_hand(hand: Array, known: Array, out: Array) -> None:
    """Write a summary of `hand`, a count of each card. `known` counts those that were seen."""
    out[:] = 0
    for color in range(COLOR_COUNT):
        first, bits, held = color * RANK_COUNT, 0, 0
        for rank in range(RANK_COUNT):
            bits |= (hand[first + rank] > 0) << rank
            held += hand[first + rank]
        out[color], out[IN_COLOR + color] = bits, held
        out[RANKS] |= bits
        out[DISTINCT] += BIT_COUNTS[bits]
        out[SIZE] += held
        out[SKIPS] += hand[first + SKIP]
        out[REVERSES] += hand[first + REVERSE]
        out[DRAW_TWOS] += hand[first + DRAW_TWO]
    wilds = shown = 0
    for card in range(WILD, CARD_COUNT):
        wilds += hand[card]
    for card in range(CARD_COUNT):
        shown += known[card]
    out[WILDS], out[DRAW_FOURS], out[KNOWN] = wilds, hand[WILD_DRAW_FOUR], shown
    out[SIZE] += wilds


@inlined
def joined_colors(hand: Array, colors: int, ranks: int, links: int) -> int:
    """Return the colors that the hand can reach from `colors` and `ranks`, as a bit mask.

    Two colors are joined if the hand holds one of the ranks `links` in both. `hand` is a summary,
    and the other arguments are bit masks.
    """
    ranks &= links
    for _ in range(COLOR_COUNT):
        before = colors, ranks
        for color in range(COLOR_COUNT):
            colors |= (hand[color] & ranks != 0) << color
            ranks |= hand[color] & links * (colors >> color & 1)
        if (colors, ranks) == before:
            break
    return colors


@inlined
def share_unanswered(hand: Array, other: Array) -> float:
    """Return the share of the hand's colored cards that `other` has no colored card to play on."""
    count = 0
    for color in range(COLOR_COUNT):
        count += 0 if other[color] else BIT_COUNTS[hand[color] & ~other[RANKS]]
    return float(count / max(hand[DISTINCT], 1))
