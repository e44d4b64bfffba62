"""The event log, or *tape*: written once for all seats, and read as one seat saw it.

An entry point lends a game a tape of 64-bit words while it runs the rules, and the `tell` functions
append events to it. Without a tape, each costs a single test. An event with several cards takes a
word for each.
"""

import numpy as np

from .. import events
from ..cards import CARD_COUNT
from ..support.arrays import Array
from ..support.jit import entry_point, inlined, kernel
from .machine import address_of, store_word
from .places import seat_of
from .state import NO_CARD, NOBODY, State

# The free words that a tape needs before an action or a deal. The worst case, four effects that
# each move every card twice, takes half as many.
ROOM = 2048
# Viewers without a seat: one sees every card, the other only what is public. In their events, seats
# are absolute and not relative to the viewer.
ALL_SEEING, ONLOOKER = -1, -2
COLUMN_COUNT = len(events.COLUMNS)

_WORD_BYTES = 8
# The bit at which each part of a word starts. Seats, color and card are stored plus one, to fit -1.
_KIND, _SEAT, _OTHER, _COLOR, _CARD, _NUMBER = 0, 8, 12, 16, 20, 28
# Sets of event kinds, a bit each. Other seats do not see the cards of a `_HIDDEN_CARDS` event, and
# do not learn of a `_SECRET` event at all.
_HIDDEN_CARDS = sum(1 << kind for kind in (events.DEAL, events.DRAW, events.PENALTY, events.HAND))
_SECRET = 1 << events.KEEP | 1 << events.WAIT


@inlined
def lend_tape(game: State, tape: Array, used: int) -> None:
    """Make the game write its events to `tape`, after the first `used` words."""
    game.tape = address_of(tape) + _WORD_BYTES * used


@inlined
def return_tape(game: State, tape: Array) -> int:
    """Detach the tape from the game, and return how many of its words are now used.

    Between calls a record holds no address, so that copying it stays safe.
    """
    used = (game.tape - address_of(tape)) // _WORD_BYTES
    game.tape = 0
    return used


@kernel
def write_word(game: State, kind: int, seat: int, other: int, card: int, number: int) -> None:
    """Pack an event into one word, and append it to the game's tape."""
    people = (seat + 1) << _SEAT | (other + 1) << _OTHER
    things = (game.color + 1) << _COLOR | (card + 1) << _CARD | number << _NUMBER
    store_word(game.tape, kind << _KIND | people | things)
    game.tape += _WORD_BYTES


@inlined
def tell(game: State, kind: int, seat: int, other: int = NOBODY, number: int = 0) -> None:
    """Log an event without cards, if the game has a tape."""
    if game.tape:
        write_word(game, kind + 0, seat + 0, other + 0, NO_CARD + 0, number + 0)


@inlined
def tell_card(game: State, kind: int, seat: int, card: int, place: int = 0) -> None:
    """Log one card of an event, if the game has a tape. `place` is its index in the event."""
    if game.tape:
        write_word(game, kind + 0, seat + 0, NOBODY + 0, card + 0, place + 0)


@kernel
def write_hand(game: State, kind: int, seat: int, other: int) -> None:
    """Append an event that lists a seat's whole hand.

    The cards go in the order of their ids, since any other order could tell where one came from.
    """
    place = 0
    for card in range(CARD_COUNT):
        for _ in range(seat_of(game, seat).hand[card]):
            write_word(game, kind, seat, other, card, place)
            place += 1


@inlined
def tell_hand(game: State, kind: int, seat: int, other: int = NOBODY) -> None:
    """Log an event that lists a seat's whole hand, if the game has a tape."""
    if game.tape:
        write_hand(game, kind + 0, seat + 0, other + 0)


@inlined
def tell_hands(game: State, kind: int) -> None:
    """Log an event for each seat that lists its hand, if the game has a tape."""
    if game.tape:
        for seat in range(game.players):
            write_hand(game, kind + 0, seat, NOBODY + 0)


@kernel
def tell_position(game: State) -> None:
    """Log the starting position of a game that does not begin with a deal."""
    tell(game, events.POSITION, game.to_move)
    for seat in range(game.players):
        if seat_of(game, seat).score:
            tell(game, events.SCORE, seat, NOBODY, seat_of(game, seat).score)
    tell_hands(game, events.DEAL)
    place = 0
    for card in range(CARD_COUNT):
        for _ in range(game.deck[card] - game.undiscarded[card] - (card == game.top)):
            tell_card(game, events.DISCARD, NOBODY, card, place)
            place += 1
    tell_card(game, events.TURN_UP, NOBODY, game.top)
    if game.direction < 0:
        tell(game, events.REVERSE, NOBODY, NOBODY, game.direction)


@inlined
def part(word: int, start: int, stop: int) -> int:
    """Unpack the value that is stored, plus one, in bits `start` to `stop` of a word."""
    return (word >> start & (1 << stop - start) - 1) - 1


@inlined
def cards_from(tape: Array, first: int, stop: int) -> int:
    """Count the cards of the event that starts at `first`. A reshuffle splits a draw in two."""
    last = first + 1
    while last < stop and tape[last] >> _NUMBER > 0 and (tape[last] ^ tape[first]) & 0xFFFF == 0:
        last += 1
    return last - first


@inlined
def as_seen_from(viewer: int, seat: int, players: int) -> int:
    """Return `seat` counted clockwise from `viewer`, or unchanged if either is not a seat."""
    if seat < 0 or viewer < 0:
        return seat
    return seat - viewer + players * (seat < viewer)


@kernel
def read_span(tape: Array, at: int, stop: int, viewer: int, players: int, out: Array) -> int:
    """Decode `tape[at:stop]` into the event rows that `viewer` sees, and return their number.

    The rows are written to `out`. If that is empty, they are only counted.
    """
    rows = 0
    while at < stop:
        word = tape[at]
        kind, seat, other = word & 0xFF, part(word, _SEAT, _OTHER), part(word, _OTHER, _COLOR)
        has_cards = part(word, _CARD, _NUMBER) != NO_CARD
        words = cards_from(tape, at, stop) if has_cards else 1
        is_own = viewer in (seat, ALL_SEEING)
        is_open = is_own or not _HIDDEN_CARDS >> kind & 1
        if kind == events.SHOW and other != NOBODY:
            is_open = is_own or viewer == other
        for place in range(0 if _SECRET >> kind & 1 and not is_own else words if is_open else 1):
            if len(out):
                out[rows, 0] = kind
                out[rows, 1] = as_seen_from(viewer, seat, players)
                out[rows, 2] = as_seen_from(viewer, other, players)
                out[rows, 3] = part(tape[at + place], _CARD, _NUMBER) if is_open else NO_CARD
                out[rows, 4] = part(word, _COLOR, _CARD)
                out[rows, 5] = words if has_cards else word >> _NUMBER
            rows += 1
        at += words
    return rows


@entry_point
def read_events(tape: Array, starts: Array, stops: Array, viewers: Array, players: Array) -> Array:
    """Decode spans of a tape, each for its viewer, into `[spans, rows, columns]` events.

    Shorter spans are padded with zeros. Even the padding depends only on what the viewers saw.
    """
    nowhere, longest = np.empty((0, COLUMN_COUNT), np.int32), 0
    for n in range(len(starts)):
        if stops[n] - starts[n] > longest:
            longest = max(longest, read_span(tape, starts[n], stops[n], viewers[n], 0, nowhere))
    out = np.zeros((len(starts), longest, COLUMN_COUNT), np.int32)
    for n in range(len(starts)):
        read_span(tape, starts[n], stops[n], viewers[n], players[n], out[n])
    return out
