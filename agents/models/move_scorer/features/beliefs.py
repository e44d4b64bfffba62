"""The next player's hand: as the policy learns to predict it, and as a weight for each card."""

from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from uno_env.support.arrays import Array
from uno_env.support.jit import kernel

from .counting import KNOWN_NEXT, POOL, action_cards
from .declared import Belief, flag


@kernel
def write_true_hand(hand: Array, order: Array, out: Belief) -> None:
    for place in range(COLOR_COUNT):
        first, held = order[place] * RANK_COUNT, 0
        for rank in range(RANK_COUNT):
            held += hand[first + rank]
        out.colors[place].cards = held / 2
        out.colors[place].holds_none = flag(held == 0)
        out.colors[place].action_cards = action_cards(hand, first)
    wilds = 0
    for card in range(WILD, CARD_COUNT):
        wilds += hand[card]
    out.holds_wild = flag(wilds)
    out.wilds = wilds / 2
    out.draw_fours = hand[WILD_DRAW_FOUR]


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
    for place in range(COLOR_COUNT):
        first, color = order[place] * RANK_COUNT, belief.colors[place]
        spread(counts, first, first + SKIP, 2.0 * color.cards - color.action_cards, weights)
        spread(counts, first + SKIP, first + RANK_COUNT, 1.0 * color.action_cards, weights)
    spread(counts, WILD, CARD_COUNT, 2.0 * belief.wilds, weights)
    spread(counts, WILD_DRAW_FOUR, WILD_DRAW_FOUR + 1, 1.0 * belief.draw_fours, weights)
