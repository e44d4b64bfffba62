"""The next player's hand, as the policy learns to guess it."""

from uno_env import cards
from uno_env.cards import CARD_COUNT, RANK_COUNT, SKIP, WILD
from uno_env.jit import kernel

from ..protocols import Array
from .columns import flag, put
from .counting import KNOWN_NEXT, POOL


@kernel
def write_hidden_hand(hand: Array, order: Array, out: Array) -> None:
    at = 0
    for color in order:
        first, held = color * RANK_COUNT, 0
        for rank in range(RANK_COUNT):
            held += hand[first + rank]
        stoppers = hand[first + SKIP] + hand[first + SKIP + 1] + hand[first + SKIP + 2]
        at = put(out, at, (held / 2, flag(held == 0), stoppers * 1.0))
    wilds = 0
    for card in range(WILD, CARD_COUNT):
        wilds += hand[card]
    put(out, at, (flag(wilds), wilds / 2, hand[cards.WILD_DRAW_FOUR] * 1.0))


@kernel
def share_out(counts: Array, first: int, stop: int, guessed: float, weights: Array) -> None:
    """Spread a guessed number of cards, less those known, over the unseen copies in a range."""
    copies = 0
    for card in range(first, stop):
        guessed -= counts[KNOWN_NEXT, card]
        copies += counts[POOL, card]
    for card in range(first, stop):
        weights[card] = max(guessed, 0.002 * copies) / max(copies, 1)
