"""How near some cards are to going out. `hand` is a summary of `held`, a count of each card."""

import numpy as np

from uno_env import layout
from uno_env.cards import COLOR_COUNT, DRAW_TWO, RANK_COUNT, REVERSE, SKIP, WILD
from uno_env.engine.intrinsics import count_bits, lowest_bit
from uno_env.engine.vectors import nonzero_bits, only, total
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined, kernel

from ...move_scorer.features.counting import (
    TOTAL,
    WILDS,
    by_card,
    by_color,
    by_rank,
    reverse_skips,
)
from ...move_scorer.features.declared import flag, scarcity
from ...move_scorer.features.hands import (
    ALL_COLORS,
    COLORS,
    DRAW_FOURS,
    IN_COLOR,
    RANKS,
    SIZE,
    colors_holding,
    count_groups,
    joined_colors,
)
from .declared import Outlook, Shape

# Bit masks of card ids: the cards of the colors in each bit mask, and every color's first card.
_CARDS_OF_COLORS = np.array(
    [
        sum(1 << card for card in range(WILD) if colors >> card // RANK_COUNT & 1)
        for colors in range(ALL_COLORS + 1)
    ]
)
_FIRST_CARDS = sum(1 << card for card in range(0, WILD, RANK_COUNT))


@inlined
def turn_keepers(observation: Array) -> int:
    """Return a bit mask of the ranks after which the same seat plays again."""
    keepers = 1 << SKIP | 1 << DRAW_TWO | reverse_skips(observation) << REVERSE
    return keepers if observation[layout.PLAYERS] == 2 else 0


@inlined
def top_rank(observation: Array) -> int:
    """Return the top card's rank as a bit mask, or 0 for a wild card."""
    return nonzero_bits(by_rank(observation, layout.TOP))


@inlined
def current_color(observation: Array) -> int:
    """Return the current color as a bit mask, or 0 for none."""
    return nonzero_bits(by_color(observation, layout.COLOR))


@inlined
def cards_matching(colors: int, ranks: int) -> int:
    """Return the cards that have one of these colors or ranks. All three are bit masks."""
    return int(_CARDS_OF_COLORS[colors] | ranks * _FIRST_CARDS)


@inlined
def count_among(counts: Array, cards: int) -> int:
    """Add up the counts of the cards in the bit mask `cards`."""
    return total(only(by_card(counts, 0), cards))


@inlined
def study_run(held: Array, hand: Array, colors: int, ranks: int, keepers: int) -> tuple[int, int]:
    """Return the length of the hand's run of turn-keeping cards, and how many colors it misses.

    The run starts on the bit masks `colors` and `ranks`. The order of play is ignored.
    """
    reached = joined_colors(hand, colors, ranks, keepers)
    run = count_among(held, cards_matching(reached, 0) & cards_matching(0, keepers))
    stranded = count_bits(colors_holding(hand, ~ranks) & ~reached)
    return run + (hand[DRAW_FOURS] if keepers else 0), stranded


@inlined
def goes_within(hand: Array, run: int, stranded: int, cards: int) -> float:
    """Return 1.0 if the hand could go out with its run and at most `cards` more, or else 0.0."""
    return flag((hand[SIZE] - run <= cards) & (stranded < min(run, hand[DRAW_FOURS]) + cards))


@kernel
def write_outlook(
    held: Array, hand: Array, colors: int, ranks: int, keepers: int, out: Outlook
) -> None:
    fitting = count_bits(colors_holding(hand, ranks) & ~colors)
    for color in range(COLOR_COUNT):
        fitting += hand[IN_COLOR + color] * (colors >> color & 1)
    run, stranded = study_run(held, hand, colors, ranks, keepers)
    out.fitting = min(fitting, 6) / 2
    out.has_fit = flag(fitting)
    out.run = min(run, 12) / 2
    out.scarcity_after_run = scarcity(hand[SIZE] - run)
    out.goes_out = goes_within(hand, run, stranded, 1)
    out.nearly_goes_out = goes_within(hand, run, stranded, 2)
    out.stranded_colors = stranded / 2


@kernel
def write_shape(held: Array, hand: Array, pool: Array, keepers: int, out: Shape) -> None:
    """Write how well a hand holds together. `pool` counts the unseen cards, with their sums."""
    groups, best, out.could_go_out = count_groups(hand), 0, 0.0
    starts = hand[COLORS] if hand[SIZE] - hand[DRAW_FOURS] == 1 else colors_holding(hand, keepers)
    while starts:
        run, stranded = study_run(held, hand, 1 << lowest_bit(starts), 0, keepers)
        best = max(best, run)
        out.could_go_out = max(out.could_go_out, goes_within(hand, run, stranded, 1))
        starts &= starts - 1
    _, unanswered = count_replies(pool, hand, ALL_COLORS, 0)
    out.groups = groups / 2
    out.is_one_group = flag(groups <= 1)
    out.best_run = min(best, 12) / 2
    out.scarcity_after_best_run = scarcity(hand[SIZE] - best)
    out.coverage = 2 - 4 * unanswered / max(pool[TOTAL] - pool[WILDS], 1)


@inlined
def count_replies(pool: Array, hand: Array, colors: int, ranks: int) -> tuple[int, int]:
    """Count the pool's colored cards that fit, and those of them that the hand cannot follow."""
    fitting, followed = cards_matching(colors, ranks), cards_matching(hand[COLORS], hand[RANKS])
    return count_among(pool, fitting), count_among(pool, fitting & ~followed)
