"""The event log: written once for all seats, and read back as any one seat saw it.

A log is an array of int64 words, each a packed event; an event with several cards has a word for
each. The caller attaches a log to a game while it runs the rules, and the `emit` functions append
to it. With no log attached they do nothing, at the cost of one test.
"""

import numpy as np

from .. import events
from ..cards import CARD_COUNT, MAX_PLAYERS
from ..support.arrays import Array
from ..support.jit import entry_point, inlined, kernel
from .accessors import seat_of
from .intrinsics import WORD_BYTES, address_of, clear_bytes, prefetch, store_word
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
_KIND_BITS, _KIND_AND_SEATS = (1 << _SEAT) - 1, (1 << _COLOR) - 1
_CARD_BITS = (1 << _NUMBER) - (1 << _CARD)
_SPANS_AHEAD = 8

# The reader looks up what it would otherwise branch on, since no processor can predict the events.
# [is an insider, kind]: the bits of a word that a viewer sees. An insider is the event's own seat,
# or one that is shown a hand. Others do not see some events' cards, and do not learn of a secret.
_SEEN_BITS = np.full((2, len(events.KINDS)), ~0)
_SEEN_BITS[0, [events.DEAL, events.DRAW, events.PENALTY, events.HAND, events.SHOW]] = ~_CARD_BITS
_SEEN_BITS[0, [events.KEEP, events.WAIT]] = 0
# [players, viewer, 1 + seat]: the seat counted clockwise from the viewer. NOBODY stays NOBODY.
_RELATIVE_SEATS = np.array(
    [
        [
            [NOBODY, *(seat - viewer + players * (seat < viewer) for seat in range(MAX_PLAYERS))]
            for viewer in range(MAX_PLAYERS)
        ]
        for players in range(MAX_PLAYERS + 1)
    ],
    np.int8,
)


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
        write_word(game, kind, seat, other, NO_CARD, number)


@inlined
def emit_card(game: State, kind: int, seat: int, card: int, index: int = 0) -> None:
    """Log one card of an event, if the game has a log. `index` counts the event's cards from 0."""
    if game.log_cursor:
        write_word(game, kind, seat, NOBODY, card, index)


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
        write_hand(game, kind, seat, other)


@inlined
def emit_hands(game: State, kind: int) -> None:
    """Log an event for each seat that lists its hand, if the game has a log."""
    if game.log_cursor:
        for seat in range(game.players):
            write_hand(game, kind, seat, NOBODY)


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
def has_card(word: int) -> bool:
    """Return whether a word names a card."""
    return word & _CARD_BITS != 0


@inlined
def event_length(log: Array, first: int, stop: int) -> int:
    """Return the number of words, one per card, of the event that starts at `log[first]`.

    A draw that a reshuffle interrupts counts as two events.
    """
    last = first + 1
    while last < stop and (log[np.uint64(last)] ^ log[np.uint64(first)]) & _KIND_AND_SEATS == 0:
        if not has_card(log[last]) or log[last] >> _NUMBER == 0:
            break
        last += 1
    return last - first


@inlined
def as_seen(word: int, viewer: int) -> int:
    """Return a word without the card that `viewer` may not see, or 0 if the event is a secret."""
    kind = word & _KIND_BITS
    is_insider = (viewer == unpack(word, _SEAT, _OTHER)) | (viewer == ALL_SEEING)
    if kind == events.SHOW:
        is_insider |= unpack(word, _OTHER, _COLOR) in (viewer, NOBODY)
    return word & int(_SEEN_BITS[np.uint64(is_insider), kind])


@inlined
def write_row(row: Array, word: int, number: int, seats: Array) -> None:
    """Unpack a word into a row of `events.COLUMNS`. `seats` is the viewer's `_RELATIVE_SEATS`."""
    row[0] = word & _KIND_BITS
    row[1] = seats[unpack(word, _SEAT, _OTHER) + 1]
    row[2] = seats[unpack(word, _OTHER, _COLOR) + 1]
    row[3] = unpack(word, _CARD, _NUMBER)
    row[4] = unpack(word, _COLOR, _CARD)
    row[5] = number


@inlined
def read_span(log: Array, at: int, stop: int, viewer: int, players: int, out: Array) -> int:
    """Decode `log[at:stop]` into the event rows that `viewer` sees, and return their number.

    The rows are written to `out`. If that is empty, they are only counted.
    """
    rows, seats = 0, _RELATIVE_SEATS[players, max(viewer, 0)]
    while at < stop:
        word, words = log[np.uint64(at)], event_length(log, at, stop)
        seen = as_seen(word, viewer)
        if seen:
            number = words if has_card(word) else word >> _NUMBER
            if len(out):
                write_row(out[np.uint64(rows)], seen, number, seats)
            rows += 1
            if words > 1 and has_card(seen):
                for index in range(at + 1, at + words):
                    if len(out):
                        write_row(out[rows], log[index], number, seats)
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
    out = np.empty((len(starts), longest, COLUMN_COUNT), np.int32)
    for n in range(len(starts)):
        prefetch(log, WORD_BYTES * starts[min(n + _SPANS_AHEAD, len(starts) - 1)])
        clear_bytes(out[n], 0, out.strides[0])
        read_span(log, starts[n], stops[n], viewers[n], players[n], out[n])
    return out
