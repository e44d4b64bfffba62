"""The event logs of a batch: for each row, those of its current and its last finished game."""

from collections.abc import Callable

import numpy as np

from ..support.arrays import Array
from ..support.jit import entry_point, inlined, kernel, light_entry_point
from .event_log import MIN_FREE_WORDS, read_events
from .intrinsics import WORD_BYTES, copy_bytes, swap_bytes

NO_LOG, NO_ENDS = np.empty(0, np.int64), np.empty((0, 2), np.int64)
_WORDS_PER_STEP = 4  # few steps write more
_WINDOW, _KEPT_IN_WINDOW = 64, 24
_MIN_SEGMENT = 2 * _WINDOW
# A segment's start in the array, its words in use and its capacity; and which of its words is the
# first in the row's window.
_START, _LENGTH, _SIZE, _RECENT = range(4)


def grown_log(log: Array, used: int) -> Array:
    """Return a larger copy of a log's first `used` words, with room for the next step."""
    grown = np.empty(2 * used + 3 * MIN_FREE_WORDS, np.int64)
    grown[:used] = log[:used]
    return grown


def run_logged(run: Callable[..., tuple[int, int]], *arrays: Array) -> tuple[Array, Array]:
    """Call `run(*arrays, log, used, ends)`, and return the log and the `ends` that it wrote.

    `run` is a function of `loops`, and `arrays` are its arguments with an entry for each row. If it
    stops because the log is nearly full, it is called again for the other rows with a longer one.
    """
    log = np.empty(_WORDS_PER_STEP * len(arrays[0]) + 3 * MIN_FREE_WORDS, np.int64)
    ends = np.empty((len(arrays[0]), 2), np.int64)
    first, used = run(*arrays, log, 0, ends)
    while first < len(ends):
        log = grown_log(log, used)
        finished, used = run(*[each[first:] for each in arrays], log, used, ends[first:])
        first += finished
    return log, ends


class BatchLog:
    """The event logs of all games in a batch, stored as segments of one array.

    A game that outgrows its segment moves to a larger one at the end, so no log is ever cut.

    Segments lie pages apart, which makes them slow to reach. So each row also has a small window at
    the start of the array, a write-back cache of its newest words, and most steps and most reads of
    new events touch only that. A segment always has room for its window.

    Attributes:
        games_begun: `[rows]`, the number of games that each row has started.
        key_renewals: `[rows, seats]`, how often each seat has been given a new context key.
        cursors: `[rows, 2, seats]`, the words of the current game that each of two independent
            readers has read for each seat.
    """

    def __init__(self, players: Array):
        rows = len(players)
        self._players, self._used = players, (_WINDOW + 2 * _MIN_SEGMENT) * rows
        self._words = np.empty(self._used + MIN_FREE_WORDS, np.int64)
        self._segments = np.zeros((rows, 2, 4), np.int64)  # [row, current or last finished game]
        starts = _WINDOW * rows + _MIN_SEGMENT * np.arange(2 * rows)
        self._segments[..., _START] = starts.reshape(rows, 2)
        self._segments[..., _SIZE] = _MIN_SEGMENT
        self.games_begun = np.zeros(rows, np.int64)
        self.key_renewals = np.zeros((rows, players.max()), np.int64)
        self.cursors = np.zeros((rows, 2, players.max()), np.int64)

    def add(self, rows: Array, log: Array, ends: Array, are_over: Array | None = None) -> None:
        """Store the result of `run_logged` for `rows`. `are_over` marks games that just ended.

        `log` must have `_WORDS_PER_STEP` spare words after those in use.
        """
        over = np.zeros(len(rows), np.bool_) if are_over is None else are_over
        stored = 0
        while True:
            stored, self._used = _append(
                self._words, self._used, self._segments, self.games_begun, self.cursors,
                rows, log, ends, over, stored,
            )  # fmt: skip
            if stored == len(rows):
                return
            grown = np.empty(len(self._words) * 3 // 2, np.int64)
            grown[: self._used] = self._words[: self._used]
            self._words = grown

    def begin(self, rows: Array, words: Array) -> None:
        """Start a new game's log in each of `rows`, with `words` as its events so far."""
        ends = len(words) * (np.arange(len(rows))[:, None] + np.arange(2))
        self.add(rows, np.pad(np.tile(words, len(rows)), (0, _WORDS_PER_STEP)), ends)

    def words(self, row: int) -> Array:
        """Return a copy of the event words of a row's current game."""
        _write_back_all(self._words, self._segments, np.array([row]))
        start, length = self._segments[row, 0, [_START, _LENGTH]]
        return self._words[start : start + length].copy()

    def read(
        self, rows: Array, seats: Array, until: Array | None = None, finished: bool = False
    ) -> Array:
        """Return `[rows, events, columns]`: each row's events as its seat saw them.

        `until` limits the words read in each row. `finished` reads the last finished game instead.
        """
        _write_back_all(self._words, self._segments, rows)
        starts, lengths, *_ = self._segments[rows, int(finished)].T.copy()
        stops = starts + (lengths if until is None else until)
        return read_events(self._words, starts, stops, seats, self._players[rows])

    def read_new(self, rows: Array, seats: Array, reader: int) -> Array:
        """Return the events since each seat's cursor, and move the cursor to the end."""
        return _read_new(
            self._words, self._segments, self.cursors, self._players, rows, seats, reader
        )


@entry_point
def _read_new(
    words: Array,
    segments: Array,
    cursors: Array,
    players: Array,
    rows: Array,
    seats: Array,
    reader: int,
) -> Array:
    """Decode the words of each row that its seat has not read, and mark them as read."""
    spans = np.empty((3, len(rows)), np.int64)
    starts, stops, table_sizes = spans[0], spans[1], spans[2]
    for index in range(len(rows)):
        row, seat = rows[index], seats[index]
        segment, cursor = segments[row, 0], cursors[row, reader, seat]
        origin = _WINDOW * row - segment[_RECENT]
        if cursor < segment[_RECENT]:
            _write_back(words, row, segment)
            origin = segment[_START]
        starts[index], stops[index] = origin + cursor, origin + segment[_LENGTH]
        cursors[row, reader, seat], table_sizes[index] = segment[_LENGTH], players[row]
    return read_events(words, starts, stops, seats, table_sizes)


@light_entry_point
def _append(
    words: Array,
    used: int,
    segments: Array,
    games_begun: Array,
    cursors: Array,
    rows: Array,
    log: Array,
    ends: Array,
    are_over: Array,
    start: int,
) -> tuple[int, int]:
    """Append the words of `log` to each row's segment, from `rows[start]` on.

    It stops early if `words` might fill up. Returns the index that it reached, and `used`.
    """
    first = ends[start - 1, 1] if start else 0
    for index in range(start, len(rows)):
        row, middle, stop = rows[index], ends[index, 0], ends[index, 1]
        segment, last = segments[row, 0], segments[row, 1]
        if used + 3 * _size_for(segment[_LENGTH] + stop - first) > len(words):  # three moves
            return index, used
        used = _extend(words, used, row, segment, log[first:], middle - first)
        if are_over[index]:
            _write_back(words, row, segment)
            if stop > middle:
                swap_bytes(segment, last, segments.strides[1])
            else:  # the game also stays the current one
                last[_LENGTH], game = 0, words[segment[_START] :]
                used = _extend_segment(words, used, last, game, segment[_LENGTH])
        if stop > middle:
            segment[_LENGTH] = segment[_RECENT] = 0
            games_begun[row] += 1
            for seat in range(cursors.shape[2]):
                cursors[row, 0, seat] = cursors[row, 1, seat] = 0
            used = _extend(words, used, row, segment, log[middle:], stop - middle)
        first = stop
    return len(rows), used


@light_entry_point
def _write_back_all(words: Array, segments: Array, rows: Array) -> None:
    """Make the segment of each of `rows` whole, for a reader of more than the newest words."""
    for row in rows:
        _write_back(words, row, segments[row, 0])


@inlined
def _copy(words: Array, at: int, source: Array, count: int) -> None:
    """Copy `count` words of `source` to `words[at:]`."""
    copy_bytes(words, WORD_BYTES * at, source, WORD_BYTES * count)


@inlined
def _write_back(words: Array, row: int, segment: Array) -> None:
    """Copy a row's window to its segment, which then has all the words of the game."""
    _copy(words, segment[_START] + segment[_RECENT], words[_WINDOW * row :], _WINDOW)


@inlined
def _size_for(length: int) -> int:
    """Return the size of a new segment for `length` words, with room to grow."""
    return _MIN_SEGMENT + 2 * length


@inlined
def _extend(words: Array, used: int, row: int, segment: Array, source: Array, count: int) -> int:
    """Append `source[:count]` to a row's current game, and return the new `used`.

    `source` must have `_WORDS_PER_STEP` words, as a copy of that fixed length is one instruction.
    """
    filled = segment[_LENGTH] - segment[_RECENT]
    if filled + max(count, _WORDS_PER_STEP) > _WINDOW:
        _write_back(words, row, segment)
        used = _extend_segment(words, used, segment, source, count)
        segment[_RECENT] = segment[_LENGTH] - _KEPT_IN_WINDOW
        _copy(words, _WINDOW * row, words[segment[_START] + segment[_RECENT] :], _KEPT_IN_WINDOW)
        return used
    _copy(words, _WINDOW * row + filled, source, _WORDS_PER_STEP)
    if count > _WORDS_PER_STEP:
        _copy(words, _WINDOW * row + filled, source, count)
    segment[_LENGTH] += count
    return used


@kernel
def _extend_segment(words: Array, used: int, segment: Array, source: Array, count: int) -> int:
    """Append `source[:count]` to a segment, moving it if it is full. Return the new `used`."""
    length = segment[_LENGTH]
    if length + count + _WINDOW > segment[_SIZE]:
        _copy(words, used, words[segment[_START] :], length)
        segment[_START], segment[_SIZE] = used, _size_for(length + count)
        used += segment[_SIZE]
    _copy(words, segment[_START] + length, source, count)
    segment[_LENGTH] += count
    return used
