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

# Columns of a summary. It starts with a bit for each rank held, by color.
IN_COLOR = COLOR_COUNT
RANKS, DISTINCT, SKIPS, REVERSES, DRAW_TWOS, WILDS, DRAW_FOURS, SIZE, KNOWN, SUMMARY_SIZE = range(
    2 * COLOR_COUNT, 2 * COLOR_COUNT + 10
)
ALL_RANKS = (1 << RANK_COUNT) - 1
BIT_COUNTS = np.array([bits.bit_count() for bits in range(1 << RANK_COUNT)], np.int8)


@kernel
def summarize_hand(hand: Array, known: Array, out: Array) -> None:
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
    """The colors that can be reached from these and from `ranks`, by cards of the `links`."""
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
    """The share of the hand's colored cards on which the other could play no colored card."""
    count = 0
    for color in range(COLOR_COUNT):
        count += 0 if other[color] else BIT_COUNTS[hand[color] & ~other[RANKS]]
    return float(count / max(hand[DISTINCT], 1))
