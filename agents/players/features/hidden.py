"""Other hands: as the critic sees them, and as the policy guesses them."""

from uno_env import cards, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, SKIP, WILD
from uno_env.jit import kernel

from ..protocols import Array
from .columns import SITUATION_SIZE, flag, put, scarcity
from .counting import KNOWN_NEXT, NEXT, POOL, PREVIOUS, seat_in_turn, seat_of


@kernel
def write_hidden_hand(hand: Array, order: Array, out: Array, at: int) -> int:
    for color in order:
        first, held = color * RANK_COUNT, 0
        for rank in range(RANK_COUNT):
            held += hand[first + rank]
        stoppers = hand[first + SKIP] + hand[first + SKIP + 1] + hand[first + SKIP + 2]
        at = put(out, at, (held / 2, flag(held == 0), stoppers * 1.0))
    wilds = 0
    for card in range(WILD, CARD_COUNT):
        wilds += hand[card]
    return put(out, at, (flag(wilds), wilds / 2, hand[cards.WILD_DRAW_FOUR] * 1.0))


@kernel
def write_hidden(seen: Array, hands: Array, mover: int, order: Array, out: Array) -> int:
    """For the critic: the neighbors' hands, and every hand's size in turn order."""
    players = seen[layout.PLAYERS]
    ahead = hands[(mover + seat_of(seen, NEXT)) % players]
    at = write_hidden_hand(ahead, order, out, SITUATION_SIZE)
    at = write_hidden_hand(hands[(mover + seat_of(seen, PREVIOUS)) % players], order, out, at)
    for rank in range(RANK_COUNT):
        theirs = ours = 0
        for color in range(COLOR_COUNT):
            theirs += ahead[color * RANK_COUNT + rank]
            ours += seen[layout.HAND + color * RANK_COUNT + rank]
        for place in range(COLOR_COUNT):
            card = order[place] * RANK_COUNT + rank
            out[at + place] += flag(theirs and seen[layout.HAND + card]) / 2
            out[at + COLOR_COUNT + place] += flag(ours and ahead[card]) / 2
    at += 2 * COLOR_COUNT
    for turns in range(players):
        out[at + turns] = scarcity(seen[layout.HAND_SIZES + seat_in_turn(seen, turns)])
    return at + MAX_PLAYERS


@kernel
def share_out(counts: Array, first: int, stop: int, guessed: float, weights: Array) -> None:
    """Spread a guessed number of cards, less those known, over the unseen copies in a range."""
    copies = 0
    for card in range(first, stop):
        guessed -= counts[KNOWN_NEXT, card]
        copies += counts[POOL, card]
    for card in range(first, stop):
        weights[card] = max(guessed, 0.002 * copies) / max(copies, 1)
