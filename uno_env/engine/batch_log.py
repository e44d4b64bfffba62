"""The event logs of a batch: for each row, those of its current and its last finished game."""

from collections.abc import Callable

import numpy as np

from ..support.arrays import Array
from ..support.jit import entry_point, inlined
from .event_log import MIN_FREE_WORDS, read_events

NO_LOG, NO_ENDS = np.empty(0, np.int64), np.empty((0, 2), np.int64)
_WORDS_PER_STEP, _MIN_SEGMENT = 4, 64
_START, _LENGTH, _SIZE = range(3)


def grown_log(log: Array, used: int) -> Array:
    """Return a larger copy of a log's first `used` words, with room for the next step."""
    grown = np.empty(2 * used + 3 * MIN_FREE_WORDS, np.int64)
    grown[:used] = log[:used]
    return grown


def run_logged(
    run: Callable[[slice, Array, int, Array], tuple[int, int]], count: int
) -> tuple[Array, Array]:
    """Run a function of `loops` over `count` rows, and return the log and `ends` that it wrote.

    `run(part, log, used, ends)` handles the slice `part` of the rows. If it stops because the log
    is nearly full, it is called again for the rest with a longer one.
    """
    log = np.empty(_WORDS_PER_STEP * count + 3 * MIN_FREE_WORDS, np.int64)
    ends, first, used = np.empty((count, 2), np.int64), 0, 0
    while True:
        finished, used = run(slice(first, None), log, used, ends[first:])
        first += finished
        if first == count:
            return log, ends
        log = grown_log(log, used)


class BatchLog:
    """The event logs of all games in a batch, stored as segments of one array.

    A game that outgrows its segment moves to a larger one at the end, so no log is ever cut.

    Attributes:
        games_begun: `[rows]`, the number of games that each row has started.
        key_renewals: `[rows, seats]`, how often each seat has been given a new context key.
        cursors: `[rows, 2, seats]`, the words of the current game that each of two independent
            readers has read for each seat.
    """

    def __init__(self, players: Array):
        self._players, self._words, self._used = players, np.empty(0, np.int64), 0
        # [row, current or last finished game, _START or _LENGTH or _SIZE]
        self._segments = np.zeros((len(players), 2, 3), np.int64)
        self.games_begun = np.zeros(len(players), np.int64)
        self.key_renewals = np.zeros((len(players), players.max()), np.int64)
        self.cursors = np.zeros((len(players), 2, players.max()), np.int64)

    def add(self, rows: Array, log: Array, ends: Array, are_over: Array | None = None) -> None:
        """Store the result of `run_logged` for `rows`. `are_over` marks games that just ended."""
        over = np.zeros(len(rows), np.bool_) if are_over is None else are_over
        self._words, self._used = _append(
            self._words, self._used, self._segments, self.games_begun, self.cursors,
            rows, log, ends, over,
        )  # fmt: skip

    def begin(self, rows: Array, words: Array) -> None:
        """Start a new game's log in each of `rows`, with `words` as its events so far."""
        ends = len(words) * (np.arange(len(rows))[:, None] + np.arange(2))
        self.add(rows, np.tile(words, len(rows)), ends)

    def words(self, row: int) -> Array:
        """Return a copy of the event words of a row's current game."""
        start, length, _ = self._segments[row, 0]
        return self._words[start : start + length].copy()

    def read(
        self, rows: Array, seats: Array, until: Array | None = None, finished: bool = False
    ) -> Array:
        """Return `[rows, events, columns]`: each row's events as its seat saw them.

        `until` limits the words read in each row. `finished` reads the last finished game instead.
        """
        starts, lengths, _ = self._segments[rows, int(finished)].T.copy()
        stops = starts + (lengths if until is None else until)
        return read_events(self._words, starts, stops, seats, self._players[rows])

    def read_new(self, rows: Array, seats: Array, reader: int) -> Array:
        """Return the events since each seat's cursor, and move the cursor to the end."""
        starts, stops = _advance_cursors(self._segments, self.cursors, rows, seats, reader)
        return read_events(self._words, starts, stops, seats, self._players[rows])


@entry_point
def _advance_cursors(
    segments: Array, cursors: Array, rows: Array, seats: Array, reader: int
) -> tuple[Array, Array]:
    """Return the starts and stops of the unread words, and mark them as read."""
    starts, stops = np.empty_like(rows), np.empty_like(rows)
    for index, row in enumerate(rows):
        start, length = segments[row, 0, _START], segments[row, 0, _LENGTH]
        starts[index], stops[index] = start + cursors[row, reader, seats[index]], start + length
        cursors[row, reader, seats[index]] = length
    return starts, stops


@entry_point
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
) -> tuple[Array, int]:
    """Append each row's words of `log` to its segment. Return `words`, maybe grown, and `used`."""
    most, first = used, 0
    for index, row in enumerate(rows):  # bound the words needed, should segments have to move
        total = segments[row, 0, _LENGTH] + ends[index, 1] - first
        if total > segments[row, 0, _SIZE] or (are_over[index] and total > segments[row, 1, _SIZE]):
            most += 3 * _size_for(total)
        first = ends[index, 1]
    if most > len(words):
        grown = np.empty(max(most, len(words) * 3 // 2), np.int64)
        _copy(grown, 0, words, 0, used)
        words = grown

    first = 0
    for index, row in enumerate(rows):
        segment, last = segments[row, 0], segments[row, 1]
        used = _extend(words, used, segment, log, first, ends[index, 0] - first)
        if are_over[index]:
            last[_LENGTH] = 0
            used = _extend(words, used, last, words, segment[_START], segment[_LENGTH])
        first = ends[index, 1]
        if first > ends[index, 0]:
            segment[_LENGTH] = 0
            games_begun[row] += 1
            for seat in range(cursors.shape[2]):
                cursors[row, 0, seat] = cursors[row, 1, seat] = 0
            used = _extend(words, used, segment, log, ends[index, 0], first - ends[index, 0])
    return words, used


@inlined
def _size_for(length: int) -> int:
    """Return the size of a new segment for `length` words, with room to grow."""
    return max(_MIN_SEGMENT, 2 * length)


@inlined
def _copy(target: Array, at: int, source: Array, first: int, count: int) -> None:
    for index in range(count):
        target[at + index] = source[first + index]


@inlined
def _extend(words: Array, used: int, segment: Array, source: Array, first: int, count: int) -> int:
    """Append words of `source` to a segment, moving it if it is full. Return the new `used`."""
    if segment[_LENGTH] + count > segment[_SIZE]:
        _copy(words, used, words, segment[_START], segment[_LENGTH])
        segment[_START], segment[_SIZE] = used, _size_for(segment[_LENGTH] + count)
        used += segment[_SIZE]
    _copy(words, segment[_START] + segment[_LENGTH], source, first, count)
    segment[_LENGTH] += count
    return used
