"""The policy's prediction of the next player's hand, as a weight for each card."""

from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from uno_env.support.arrays import Array
from uno_env.support.jit import kernel

from .counting import KNOWN_NEXT, POOL
from .declared import Belief


@kernel
def spread(counts: Array, first: int, stop: int, expected: float, weights: Array) -> None:
    """Share an expected number of cards, less those known, among the unseen copies in a range."""
    copies = 0
    for card in range(first, stop):
        expected -= counts[KNOWN_NEXT, card]
        copies += counts[POOL, card]
    for card in range(first, stop):
        weights[card] = max(expected, 0.002 * copies) / max(copies, 1)


@kernel
def write_card_weights(belief: Belief, counts: Array, order: Array, weights: Array) -> None:
    """Convert one predicted `Belief` to a weight for each unseen copy of each card."""
    for place in range(COLOR_COUNT):
        first, color = order[place] * RANK_COUNT, belief.colors[place]
        spread(counts, first, first + SKIP, 2.0 * color.cards - color.action_cards, weights)
        spread(counts, first + SKIP, first + RANK_COUNT, 1.0 * color.action_cards, weights)
    spread(counts, WILD, CARD_COUNT, 2.0 * belief.wilds, weights)
    spread(counts, WILD_DRAW_FOUR, WILD_DRAW_FOUR + 1, 1.0 * belief.draw_fours, weights)
