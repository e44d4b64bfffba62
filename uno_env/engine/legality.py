"""Which cards may be played, as sets with a bit per card."""

from ..cards import DRAW_TWO, WILD_DRAW_FOUR
from ..support.jit import inlined, kernel
from .accessors import seat_of
from .options import BLUFFS_MASKED, NO_STACKING, STACK_ANY
from .state import State
from .table import NUMBER_CARDS, WILD_CARDS, cards_like, cards_of_color, cards_of_rank

DRAW_FOURS = 1 << WILD_DRAW_FOUR


@inlined
def is_bluff(holds_color: bool, holds_other_wild: bool, wilds_block: bool) -> bool:
    """Return whether a Wild Draw Four is a bluff (rule 9).

    Args:
        holds_color: Whether the hand has the color that was current before the card.
        holds_other_wild: Whether the hand has another wild card.
        wilds_block: The option `wilds_block_draw_four`.
    """
    return holds_color or (wilds_block and holds_other_wild)


@inlined
def hand_bluffs(game: State, seat: int, color: int, counts_draw_four: bool) -> bool:
    """Return whether a Wild Draw Four from the seat's hand is a bluff when played on `color`.

    `counts_draw_four` says whether another Wild Draw Four is among the other wild cards.
    """
    held = seat_of(game, seat).held
    holds_other_wild = held & WILD_CARDS & ~DRAW_FOURS != 0 or counts_draw_four
    return is_bluff(held & cards_of_color(color) != 0, holds_other_wild, game.wilds_block_draw_four)


@inlined
def would_bluff(game: State, seat: int) -> bool:
    """Return whether playing a Wild Draw Four that the seat still holds would be a bluff."""
    return hand_bluffs(game, seat, game.color, seat_of(game, seat).hand[WILD_DRAW_FOUR] > 1)


@inlined
def usable_cards(game: State, seat: int) -> int:
    """Return the cards held, less a last card that `finish_on_number` forbids."""
    held = int(seat_of(game, seat).held)
    return held & NUMBER_CARDS if game.finish_on_number and seat_of(game, seat).size == 1 else held


@inlined
def playable_cards(game: State, seat: int) -> int:
    """Return the cards that a seat may play on its turn: rule 4, less what options forbid."""
    matching = cards_of_color(game.color) | cards_like(game.top) | WILD_CARDS
    if game.wild_draw_four == BLUFFS_MASKED and hand_bluffs(game, seat, game.color, False):
        matching &= ~DRAW_FOURS
    return usable_cards(game, seat) & matching


@inlined
def has_honest_card(game: State, seat: int, cards: int) -> bool:
    """Return whether the set `cards` has one that the seat can play without bluffing."""
    return not would_bluff(game, seat) if cards == DRAW_FOURS else cards != 0


@kernel
def answering_cards(game: State, seat: int) -> int:
    """Return the cards with which a seat may pass on a pending Draw Two or Wild Draw Four."""
    if game.stacking == NO_STACKING:
        return 0
    if game.top == WILD_DRAW_FOUR:
        same, other = DRAW_FOURS, cards_of_rank(DRAW_TWO) & cards_of_color(game.color)
    else:
        same, other = cards_of_rank(DRAW_TWO), DRAW_FOURS
    return usable_cards(game, seat) & (same | other if game.stacking == STACK_ANY else same)
