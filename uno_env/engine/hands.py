"""Moving cards between piles and hands, and tracking which of them each seat knows."""

import numpy as np

from .. import events
from ..cards import CARD_COUNT, MAX_COPIES, RANK_COUNT
from ..support.jit import inlined, kernel, rare
from .accessors import known_cards, seat_of
from .chance_trace import follow_trace
from .event_log import emit, emit_card, emit_hand, emit_hands
from .intrinsics import clear_bytes, copy_bytes, swap_bytes
from .public_history import record_card_gone
from .rng import shuffle_pile
from .state import CARD_ROW, HAND_BYTES, NO_CARD, NOBODY, State
from .table import seat_at


@inlined
def give_card(game: State, seat: int, card: int) -> None:
    """Add a card to a seat's hand."""
    holder = seat_of(game, seat)
    holder.hand[np.uint64(card)] += 1
    holder.held |= 1 << card
    holder.size += 1


@inlined
def put_on_pile(game: State, card: int, copies: int) -> None:
    """Put `copies` of a card on top of the draw pile.

    It always writes `MAX_COPIES`: the pile has room to spare, and that is faster than counting.
    """
    size = game.pile_size
    for copy in range(MAX_COPIES):
        game.pile[np.uint64(size + copy)] = card
    game.pile_size = size + copies


@inlined
def take_from_pile(game: State, floor: int = 0) -> int:
    """Remove and return the draw pile's top card.

    With a chance trace attached, that picks the card from `pile[floor:]`.
    """
    if game.trace_address:
        follow_trace(game, floor)
    game.pile_size -= 1
    return int(game.pile[np.uint64(game.pile_size)])


@inlined
def discard(game: State, seat: int, card: int) -> None:
    """Move a card from a seat's hand to the discard pile, and update what others know."""
    holder, index = seat_of(game, seat), np.uint64(card)
    holder.hand[index] -= 1
    holder.held ^= (holder.hand[index] == 0) << card
    holder.size -= 1
    game.undiscarded[index] -= 1
    record_card_gone(holder, card)
    if holder.known_by:
        # Copies look alike, so a viewer must assume that the one they knew of has gone.
        for viewer in range(game.players):
            known = known_cards(game, seat, viewer)
            known[card] -= known[card] > 0


@rare
def reshuffle_discards(game: State) -> None:
    """Shuffle all discards but the top one into a new draw pile (rule 6)."""
    for card in range(CARD_COUNT):
        copies = game.deck[card] - game.undiscarded[card] - (card == game.top)
        put_on_pile(game, card, copies)
        game.undiscarded[card] += copies
    shuffle_pile(game, 0, game.pile_size)
    if game.pile_size:
        emit(game, events.RESHUFFLE, NOBODY, NOBODY, game.pile_size)


@inlined
def draw_card(game: State, seat: int) -> int:
    """Give the seat the next card and return it, or return NO_CARD if there is none to draw."""
    if game.pile_size == 0:
        if not game.reshuffle:
            game.stuck = seat + 1
            return NO_CARD
        reshuffle_discards(game)
        if game.pile_size == 0:
            return NO_CARD
    card = take_from_pile(game)
    give_card(game, seat, card)
    return card


@kernel
def draw_cards(game: State, seat: int, count: int) -> None:
    """Make a seat draw `count` cards as a penalty, or as many as there are."""
    for index in range(count):
        card = draw_card(game, seat)
        if card != NO_CARD:
            emit_card(game, events.PENALTY, seat, card, index)


@kernel
def show_hand(game: State, owner: int, viewer: int) -> None:
    """Record that `viewer` knows every card that `owner` now holds."""
    seat_of(game, owner).known_by |= 1 << viewer
    copy_bytes(known_cards(game, owner, viewer), 0, seat_of(game, owner).hand, CARD_ROW)


@kernel
def empty_hands(game: State) -> None:
    """Empty every hand, and clear its public history and what other seats know of it."""
    for seat in range(game.players):
        if seat_of(game, seat).known_by:
            clear_bytes(known_cards(game, seat, 0), 0, game.players * CARD_ROW)
        clear_bytes(seat_of(game, seat), 0, HAND_BYTES)


@kernel
def exchange_hands(game: State, first: int, second: int) -> None:
    """Exchange two hands, each with its history and whatever others know of it."""
    swap_bytes(seat_of(game, first), seat_of(game, second), HAND_BYTES)
    swap_bytes(known_cards(game, first, 0), known_cards(game, second, 0), game.players * CARD_ROW)
    game.owes_call |= 1 << first | 1 << second


@rare
def swap_hands(game: State, first: int, second: int) -> None:
    """Swap two seats' hands and log it (rule 13). Each seat knows the hand that it gave away."""
    show_hand(game, first, first)
    show_hand(game, second, second)
    exchange_hands(game, first, second)
    emit(game, events.SWAP, first, second)
    emit_hand(game, events.HAND, first)
    emit_hand(game, events.HAND, second)


@rare
def rotate_hands(game: State) -> None:
    """Move every hand one seat in the direction of play."""
    for seat in range(game.players):
        show_hand(game, seat, seat)
    for distance in range(1, game.players):
        exchange_hands(game, game.actor, seat_at(game, game.actor, distance * game.direction))
    emit(game, events.ROTATE, NOBODY, NOBODY, game.direction)
    emit_hands(game, events.HAND)


@kernel
def deal_cards(game: State, first_seat: int, count: int, floor: int) -> None:
    """Deal `count` cards one at a time from `first_seat`, clockwise whatever the direction."""
    seat = first_seat
    for _ in range(count):
        give_card(game, seat, take_from_pile(game, floor))
        seat = seat_at(game, seat, 1)


@rare
def shuffle_hands(game: State) -> None:
    """Shuffle all hands together and deal them out again (rule 14).

    The gathered cards lie on the draw pile for a moment, and are dealt off it.
    """
    bottom = game.pile_size
    for seat in range(game.players):
        for card in range(CARD_COUNT):
            put_on_pile(game, card, seat_of(game, seat).hand[card])
    shuffle_pile(game, bottom, game.pile_size)
    empty_hands(game)
    deal_cards(game, seat_at(game, game.actor, 1), game.pile_size - bottom, bottom)
    game.owes_call = (1 << game.players) - 1
    emit(game, events.SHUFFLE, NOBODY)
    emit_hands(game, events.HAND)


@rare
def replace_color(game: State, seat: int) -> None:
    """Make a seat discard every card of the current color and draw as many (rule 12)."""
    holder = seat_of(game, seat)
    size = holder.size
    for card in range(game.color * RANK_COUNT, (game.color + 1) * RANK_COUNT):
        while holder.hand[card] > 0:
            emit_card(game, events.DISCARD, seat, card, size - holder.size)
            discard(game, seat, card)
    holder.lacks_color[game.color] = holder.size
    draw_cards(game, seat, size - holder.size)
