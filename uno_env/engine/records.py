"""Allocating game records as rows of bytes, and viewing them by field name from Python."""

from typing import Any

import numpy as np

from ..cards import MAX_PLAYERS
from ..support.arrays import Array
from .intrinsics import CACHE_LINE
from .state import CARD_ROW, SEAT, STATE


def _record_dtype(capacity: int) -> np.dtype[Any]:
    """Build the dtype of a whole record with `capacity` seats."""
    fields: Any = dict(STATE.fields or {})
    fields["seats"] = (SEAT, (capacity,)), STATE.itemsize
    known = np.int8, (capacity, capacity, CARD_ROW)  # [owner, viewer, card]
    fields["known"] = known, STATE.itemsize + capacity * SEAT.itemsize
    record: np.dtype[Any] = np.dtype(fields)
    return record


_BY_CAPACITY = {capacity: _record_dtype(capacity) for capacity in range(2, MAX_PLAYERS + 1)}
_BY_SIZE = {record.itemsize: record for record in _BY_CAPACITY.values()}


def as_records(memory: Array) -> Array:
    """View `[games, bytes]` memory as `[games]` records with named fields, without copying.

    Games are stored as plain bytes because NumPy copies and pickles those far faster than fields.
    """
    return memory.view(_BY_SIZE[memory.shape[1]])[:, 0]


def new_memory(games: int, capacity: int) -> Array:
    """Allocate `[games, bytes]` zeroed records of `capacity` seats, aligned to cache lines."""
    size = games * _BY_CAPACITY[capacity].itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].reshape(games, -1)


def resized_record(record: Array, capacity: int) -> Array:
    """Return a game's bytes resized to a record of `capacity` seats, no fewer than its players."""
    if len(record) == _BY_CAPACITY[capacity].itemsize:
        return record
    memory = new_memory(1, capacity)
    memory[0, : STATE.itemsize] = record[: STATE.itemsize]
    old, new = as_records(record[np.newaxis])[0], as_records(memory)[0]
    seats = slice(old["players"])
    new["seat_capacity"] = capacity
    new["seats"][seats] = old["seats"][seats]
    new["known"][seats, seats] = old["known"][seats, seats]
    resized: Array = memory[0]
    return resized
