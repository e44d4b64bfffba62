"""The event logs of a batch: for each row, those of its current and its last finished game."""

from collections.abc import Callable

import numpy as np

from ..support.arrays import Array
from ..support.jit import entry_point, inlined
from .tape import ROOM, read_events

NO_TAPE, NO_ENDS = np.empty(0, np.int64), np.empty((0, 2), np.int64)
_WORDS_IN_A_STEP, _LEAST_SHELF = 4, 64
_START, _LENGTH, _SIZE = range(3)


def longer(tape: Array, used: int) -> Array:
    """Return a larger copy of a tape's first `used` words, with room for the next step."""
    grown = np.empty(2 * used + 3 * ROOM, np.int64)
    grown[:used] = tape[:used]
    return grown


def taped(
    run: Callable[[slice, Array, int, Array], tuple[int, int]], count: int
) -> tuple[Array, Array]:
    """Run one of `loops` over `count` rows, and return the tape and the `ends` that it wrote.

    `run(places, tape, used, ends)` is called again with a longer tape until all rows are done.
    """
    tape = np.empty(_WORDS_IN_A_STEP * count + 3 * ROOM, np.int64)
    ends, first, used = np.empty((count, 2), np.int64), 0, 0
    while True:
        finished, used = run(slice(first, None), tape, used, ends[first:])
        first += finished
        if first == count:
            return tape, ends
        tape = longer(tape, used)


class Archive:
    """Stores the event words of all games in one array, where each has a slice: its *shelf*.

    A game that outgrows its shelf moves to a larger one at the end, so no log is ever cut.
    """

    def __init__(self, players: Array):
        self._players, self._words, self._used = players, np.empty(0, np.int64), 0
        self._shelves = np.zeros((len(players), 2, 3), np.int64)  # the game in play comes first
        self.serials = np.zeros(len(players), np.int64)  # the games that each row has begun
        self.renewals = np.zeros((len(players), players.max()), np.int64)  # new keys, by seat
        # `[rows, readers, seats]`: how many words each of two readers has read for each seat.
        self.bookmarks = np.zeros((len(players), 2, players.max()), np.int64)

    def add(self, rows: Array, tape: Array, ends: Array, are_over: Array | None = None) -> None:
        """Store the events that `taped` returned. `are_over` marks the games that just ended."""
        over = np.zeros(len(rows), np.bool_) if are_over is None else are_over
        self._words, self._used = _shelve(
            self._words, self._used, self._shelves, self.serials, self.bookmarks, rows, tape, ends,
            over,
        )  # fmt: skip

    def begin(self, rows: Array, words: Array) -> None:
        """Start a new game's log in each of `rows`, with `words` as its events so far."""
        ends = len(words) * (np.arange(len(rows))[:, None] + np.arange(2))
        self.add(rows, np.tile(words, len(rows)), ends)

    def words(self, row: int) -> Array:
        """Return a copy of the event words of a row's current game."""
        start, length, _ = self._shelves[row, 0]
        return self._words[start : start + length].copy()

    def read(
        self, rows: Array, seats: Array, until: Array | None = None, finished: bool = False
    ) -> Array:
        """Return `[rows, events, columns]`: each row's events as its seat saw them.

        `until` limits the words read in each row. `finished` reads the last finished game instead.
        """
        starts, lengths, _ = self._shelves[rows, int(finished)].T.copy()
        stops = starts + (lengths if until is None else until)
        return read_events(self._words, starts, stops, seats, self._players[rows])

    def read_new(self, rows: Array, seats: Array, reader: int) -> Array:
        """Return the events since each seat's bookmark, and move the bookmark to the end."""
        starts, stops = _turn_pages(self._shelves, self.bookmarks, rows, seats, reader)
        return read_events(self._words, starts, stops, seats, self._players[rows])


@entry_point
def _turn_pages(
    shelves: Array, bookmarks: Array, rows: Array, seats: Array, reader: int
) -> tuple[Array, Array]:
    """Return the starts and stops of the unread words, and mark them as read."""
    starts, stops = np.empty_like(rows), np.empty_like(rows)
    for place, row in enumerate(rows):
        start, length = shelves[row, 0, _START], shelves[row, 0, _LENGTH]
        starts[place], stops[place] = start + bookmarks[row, reader, seats[place]], start + length
        bookmarks[row, reader, seats[place]] = length
    return starts, stops


@entry_point
def _shelve(
    words: Array,
    used: int,
    shelves: Array,
    serials: Array,
    bookmarks: Array,
    rows: Array,
    tape: Array,
    ends: Array,
    are_over: Array,
) -> tuple[Array, int]:
    """Append each row's words of `tape` to its shelf. Return `words`, maybe grown, and `used`."""
    most, first = used, 0
    for place, row in enumerate(rows):  # bound the words needed, should shelves have to move
        total = shelves[row, 0, _LENGTH] + ends[place, 1] - first
        if total > shelves[row, 0, _SIZE] or (are_over[place] and total > shelves[row, 1, _SIZE]):
            most += 3 * _size_for(total)
        first = ends[place, 1]
    if most > len(words):
        grown = np.empty(max(most, len(words) * 3 // 2), np.int64)
        _copy(grown, 0, words, 0, used)
        words = grown

    first = 0
    for place, row in enumerate(rows):
        shelf, last = shelves[row, 0], shelves[row, 1]
        used = _extend(words, used, shelf, tape, first, ends[place, 0] - first)
        if are_over[place]:
            last[_LENGTH] = 0
            used = _extend(words, used, last, words, shelf[_START], shelf[_LENGTH])
        first = ends[place, 1]
        if first > ends[place, 0]:
            shelf[_LENGTH] = 0
            serials[row] += 1
            for seat in range(bookmarks.shape[2]):
                bookmarks[row, 0, seat] = bookmarks[row, 1, seat] = 0
            used = _extend(words, used, shelf, tape, ends[place, 0], first - ends[place, 0])
    return words, used


@inlined
def _size_for(length: int) -> int:
    return max(_LEAST_SHELF, 2 * length)


@inlined
def _copy(target: Array, at: int, source: Array, first: int, count: int) -> None:
    for place in range(count):
        target[at + place] = source[first + place]


@inlined
def _extend(words: Array, used: int, shelf: Array, source: Array, first: int, count: int) -> int:
    """Append words of `source` to a shelf, moving it if they do not fit. Return the new `used`."""
    if shelf[_LENGTH] + count > shelf[_SIZE]:
        _copy(words, used, words, shelf[_START], shelf[_LENGTH])
        shelf[_START], shelf[_SIZE] = used, _size_for(shelf[_LENGTH] + count)
        used += shelf[_SIZE]
    _copy(words, shelf[_START] + shelf[_LENGTH], source, first, count)
    shelf[_LENGTH] += count
    return used
