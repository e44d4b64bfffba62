"""The event log: written once for all seats, and read back as any one seat saw it.

A log is an array of int64 words, each a packed event; an event with several cards has a word for
each. The caller attaches a log to a game while it runs the rules, and the `emit` functions append
to it. With no log attached they do nothing, at the cost of one test.
"""

import numpy as np

from .. import events
from ..cards import CARD_COUNT
from ..support.arrays import Array
from ..support.jit import entry_point, inlined, kernel
from .accessors import seat_of
from .intrinsics import WORD_BYTES, address_of, store_word
from .state import NO_CARD, NOBODY, State

# The free words that a log needs before an action or a deal. The worst case, four effects that
# each move every card twice, takes half as many.
MIN_FREE_WORDS = 2048
# Viewers without a seat: one sees every card, the other only what is public. In their events, seats
# are absolute and not relative to the viewer.
ALL_SEEING, ONLOOKER = -1, -2
COLUMN_COUNT = len(events.COLUMNS)

# The bit at which each part of a word starts. Seats, color and card are stored plus one, to fit -1.
_KIND, _SEAT, _OTHER, _COLOR, _CARD, _NUMBER = 0, 8, 12, 16, 20, 28
# Sets of event kinds, a bit each. Other seats do not see the cards of a `_HIDDEN_CARDS` event, and
# do not learn of a `_SECRET` event at all.
_HIDDEN_CARDS = sum(1 << kind for kind in (events.DEAL, events.DRAW, events.PENALTY, events.HAND))
_SECRET = 1 << events.KEEP | 1 << events.WAIT


@inlined
def attach_log(game: State, log: Array, used: int) -> None:
    """Make the game write its events to `log`, after the first `used` words."""
    game.log_cursor = address_of(log) + WORD_BYTES * used


@inlined
def detach_log(game: State, log: Array) -> int:
    """Detach the log from the game, and return how many of its words are now used.

    Between calls a record holds no address, so that copying it stays safe.
    """
    used = (game.log_cursor - address_of(log)) // WORD_BYTES
    game.log_cursor = 0
    return used


@kernel
def write_word(game: State, kind: int, seat: int, other: int, card: int, number: int) -> None:
    """Pack an event into one word, and append it to the game's log."""
    seats = (seat + 1) << _SEAT | (other + 1) << _OTHER
    details = (game.color + 1) << _COLOR | (card + 1) << _CARD | number << _NUMBER
    store_word(game.log_cursor, kind << _KIND | seats | details)
    game.log_cursor += WORD_BYTES


@inlined
def emit(game: State, kind: int, seat: int, other: int = NOBODY, number: int = 0) -> None:
    """Log an event without cards, if the game has a log."""
    if game.log_cursor:
        write_word(game, kind + 0, seat + 0, other + 0, NO_CARD + 0, number + 0)


@inlined
def emit_card(game: State, kind: int, seat: int, card: int, index: int = 0) -> None:
    """Log one card of an event, if the game has a log. `index` counts the event's cards from 0."""
    if game.log_cursor:
        write_word(game, kind + 0, seat + 0, NOBODY + 0, card + 0, index + 0)


@kernel
def write_hand(game: State, kind: int, seat: int, other: int) -> None:
    """Append an event that lists a seat's whole hand.

    The cards go in the order of their ids, since any other order could reveal where one came from.
    """
    index = 0
    for card in range(CARD_COUNT):
        for _ in range(seat_of(game, seat).hand[card]):
            write_word(game, kind, seat, other, card, index)
            index += 1


@inlined
def emit_hand(game: State, kind: int, seat: int, other: int = NOBODY) -> None:
    """Log an event that lists a seat's whole hand, if the game has a log."""
    if game.log_cursor:
        write_hand(game, kind + 0, seat + 0, other + 0)


@inlined
def emit_hands(game: State, kind: int) -> None:
    """Log an event for each seat that lists its hand, if the game has a log."""
    if game.log_cursor:
        for seat in range(game.players):
            write_hand(game, kind + 0, seat, NOBODY + 0)


@kernel
def emit_position(game: State) -> None:
    """Log the starting position of a game that does not begin with a deal."""
    emit(game, events.POSITION, game.to_move)
    for seat in range(game.players):
        if seat_of(game, seat).score:
            emit(game, events.SCORE, seat, NOBODY, seat_of(game, seat).score)
    emit_hands(game, events.DEAL)
    index = 0
    for card in range(CARD_COUNT):
        for _ in range(game.deck[card] - game.undiscarded[card] - (card == game.top)):
            emit_card(game, events.DISCARD, NOBODY, card, index)
            index += 1
    emit_card(game, events.TURN_UP, NOBODY, game.top)
    if game.direction < 0:
        emit(game, events.REVERSE, NOBODY, NOBODY, game.direction)


@inlined
def unpack(word: int, start: int, stop: int) -> int:
    """Unpack the value that is stored, plus one, in bits `start` to `stop` of a word."""
    return (word >> start & (1 << stop - start) - 1) - 1


@inlined
def event_length(log: Array, first: int, stop: int) -> int:
    """Return the number of words, one per card, of the event that starts at `log[first]`.

    A draw that a reshuffle interrupts counts as two events.
    """
    last = first + 1
    while last < stop and log[last] >> _NUMBER > 0 and (log[last] ^ log[first]) & 0xFFFF == 0:
        last += 1
    return last - first


@inlined
def relative_seat(viewer: int, seat: int, players: int) -> int:
    """Return `seat` counted clockwise from `viewer`, or unchanged if either is not a seat."""
    if seat < 0 or viewer < 0:
        return seat
    return seat - viewer + players * (seat < viewer)


@kernel
def read_span(log: Array, at: int, stop: int, viewer: int, players: int, out: Array) -> int:
    """Decode `log[at:stop]` into the event rows that `viewer` sees, and return their number.

    The rows are written to `out`. If that is empty, they are only counted.
    """
    rows = 0
    while at < stop:
        word = log[at]
        kind, seat, other = word & 0xFF, unpack(word, _SEAT, _OTHER), unpack(word, _OTHER, _COLOR)
        has_cards = unpack(word, _CARD, _NUMBER) != NO_CARD
        words = event_length(log, at, stop) if has_cards else 1
        is_own = viewer in (seat, ALL_SEEING)
        is_open = is_own or not _HIDDEN_CARDS >> kind & 1
        if kind == events.SHOW and other != NOBODY:
            is_open = is_own or viewer == other
        for index in range(0 if _SECRET >> kind & 1 and not is_own else words if is_open else 1):
            if len(out):
                out[rows, 0] = kind
                out[rows, 1] = relative_seat(viewer, seat, players)
                out[rows, 2] = relative_seat(viewer, other, players)
                out[rows, 3] = unpack(log[at + index], _CARD, _NUMBER) if is_open else NO_CARD
                out[rows, 4] = unpack(word, _COLOR, _CARD)
                out[rows, 5] = words if has_cards else word >> _NUMBER
            rows += 1
        at += words
    return rows


@entry_point
def read_events(log: Array, starts: Array, stops: Array, viewers: Array, players: Array) -> Array:
    """Decode spans of a log, each for its viewer, into `[spans, rows, columns]` events.

    Shorter spans are padded with zeros. Even the padding depends only on what the viewers saw.
    """
    nowhere, longest = np.empty((0, COLUMN_COUNT), np.int32), 0
    for n in range(len(starts)):
        if stops[n] - starts[n] > longest:
            longest = max(longest, read_span(log, starts[n], stops[n], viewers[n], 0, nowhere))
    out = np.zeros((len(starts), longest, COLUMN_COUNT), np.int32)
    for n in range(len(starts)):
        read_span(log, starts[n], stops[n], viewers[n], players[n], out[n])
    return out
