"""Cards moving between piles and hands, and who knows which of them."""

from .. import events
from ..cards import CARD_COUNT, RANK_COUNT
from ..support.arrays import Array
from ..support.jit import inlined, kernel
from .chance import shuffle_pile
from .history import clear_history, note_card_gone
from .script import follow_script
from .state import CARD_ROW, NO_CARD, NOBODY, State
from .table import seat_at
from .tape import tell, tell_card, tell_hand, tell_hands


@inlined
def give_card(game: State, seat: int, card: int) -> None:
    game.hands[seat, card] += 1
    game.held[seat] |= 1 << card
    game.sizes[seat] += 1


@inlined
def put_on_pile(game: State, card: int, copies: int) -> None:
    for _ in range(copies):
        game.pile[game.pile_size] = card
        game.pile_size += 1


@inlined
def take_from_pile(game: State, floor: int = 0) -> int:
    if game.script:
        follow_script(game, floor + 0)
    game.pile_size -= 1
    return int(game.pile[game.pile_size]) + 0  # the sum widens the byte


@kernel
def discard(game: State, seat: int, card: int) -> None:
    game.hands[seat, card] -= 1
    if game.hands[seat, card] == 0:
        game.held[seat] &= ~(1 << card)
    game.sizes[seat] -= 1
    game.undiscarded[card] -= 1
    note_card_gone(game, seat, card)
    if game.watchers[seat]:
        # Copies look alike, so a viewer must assume that the one they knew of has gone.
        for viewer in range(game.players):
            if game.known[seat, viewer, card] > 0:
                game.known[seat, viewer, card] -= 1


@kernel
def reshuffle_discards(game: State) -> None:
    """Rule 6: all discards but the top one become the draw pile."""
    for card in range(CARD_COUNT):
        copies = game.deck[card] - game.undiscarded[card] - (card == game.top)
        put_on_pile(game, card, copies)
        game.undiscarded[card] += copies
    shuffle_pile(game, 0, game.pile_size)
    if game.pile_size:
        tell(game, events.RESHUFFLE, NOBODY, NOBODY, game.pile_size)


@kernel
def draw_card(game: State, seat: int) -> int:
    """The card drawn, or NO_CARD when there is none to draw."""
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
    for place in range(count):
        card = draw_card(game, seat)
        if card != NO_CARD:
            tell_card(game, events.PENALTY, seat, card, place)


@kernel
def show_hand(game: State, owner: int, viewer: int) -> None:
    game.watchers[owner] |= 1 << viewer
    for card in range(CARD_ROW):
        game.known[owner, viewer, card] = game.hands[owner, card]


@kernel
def empty_hands(game: State) -> None:
    """Take every hand away, with all that was known about it."""
    for seat in range(game.players):
        game.hands[seat, :] = 0
        game.held[seat] = 0
        game.sizes[seat] = 0
        if game.watchers[seat]:
            game.watchers[seat] = 0
            for viewer in range(game.players):
                game.known[seat, viewer, :] = 0
    clear_history(game)


@inlined
def exchange(values: Array, first: int, second: int) -> None:
    values[first], values[second] = values[second], values[first]


@kernel
def exchange_rows(rows: Array, first: int, second: int) -> None:
    for place in range(rows.shape[1]):
        rows[first, place], rows[second, place] = rows[second, place], rows[first, place]


@kernel
def exchange_hands(game: State, first: int, second: int) -> None:
    """A hand takes along its history and whatever others know of it."""
    exchange(game.held, first, second)
    exchange(game.sizes, first, second)
    exchange(game.watchers, first, second)
    exchange(game.draw_streaks, first, second)
    exchange(game.named_colors, first, second)
    exchange(game.played_colors, first, second)
    exchange(game.left_colors, first, second)
    exchange_rows(game.hands, first, second)
    exchange_rows(game.lacks_color, first, second)
    exchange_rows(game.lacks_rank, first, second)
    exchange_rows(game.plays_by_color, first, second)
    for viewer in range(game.players):
        for card in range(CARD_ROW):
            known = game.known[first, viewer, card]
            game.known[first, viewer, card] = game.known[second, viewer, card]
            game.known[second, viewer, card] = known
    game.owing |= 1 << first | 1 << second


@kernel
def swap_hands(game: State, first: int, second: int) -> None:
    """Rule 13."""
    show_hand(game, first, first)
    show_hand(game, second, second)
    exchange_hands(game, first, second)
    tell(game, events.SWAP, first, second)
    tell_hand(game, events.HAND, first)
    tell_hand(game, events.HAND, second)


@kernel
def rotate_hands(game: State) -> None:
    """Every hand moves one seat in the direction of play."""
    for seat in range(game.players):
        show_hand(game, seat, seat)
    for distance in range(1, game.players):
        exchange_hands(game, game.actor, seat_at(game, game.actor, distance * game.direction))
    tell(game, events.ROTATE, NOBODY, NOBODY, game.direction)
    tell_hands(game, events.HAND)


@kernel
def deal_cards(game: State, first_seat: int, count: int, floor: int) -> None:
    """One at a time, clockwise whatever the direction."""
    seat = first_seat
    for _ in range(count):
        give_card(game, seat, take_from_pile(game, floor))
        seat = seat_at(game, seat, 1)


@kernel
def shuffle_hands(game: State) -> None:
    """Rule 14. The gathered cards lie on the draw pile for a moment, and are dealt off it."""
    bottom = game.pile_size
    for seat in range(game.players):
        for card in range(CARD_COUNT):
            put_on_pile(game, card, game.hands[seat, card])
    shuffle_pile(game, bottom, game.pile_size)
    empty_hands(game)
    deal_cards(game, seat_at(game, game.actor, 1), game.pile_size - bottom, bottom)
    game.owing = (1 << game.players) - 1
    tell(game, events.SHUFFLE, NOBODY)
    tell_hands(game, events.HAND)


@kernel
def replace_color(game: State, seat: int) -> None:
    """Rule 12: discard every card of the current color and draw as many."""
    size = game.sizes[seat]
    for card in range(game.color * RANK_COUNT, (game.color + 1) * RANK_COUNT):
        while game.hands[seat, card] > 0:
            tell_card(game, events.DISCARD, seat, card, size - game.sizes[seat])
            discard(game, seat, card)
    game.lacks_color[seat, game.color] = game.sizes[seat]
    draw_cards(game, seat, size - game.sizes[seat])
