"""Game records on Python's side: rows of bytes for kernels and copies, and views by field."""

from typing import Any

import numpy as np

from ..cards import MAX_PLAYERS
from ..support.arrays import Array
from .machine import CACHE_LINE
from .state import CARD_ROW, SEAT, STATE


def _record_with(room: int) -> np.dtype[Any]:
    """Build the dtype of a whole record with `room` seats."""
    fields: Any = dict(STATE.fields or {})
    fields["seats"] = (SEAT, (room,)), STATE.itemsize
    # [owner, viewer, card]
    fields["known"] = (np.int8, (room, room, CARD_ROW)), STATE.itemsize + room * SEAT.itemsize
    record: np.dtype[Any] = np.dtype(fields)
    return record


_BY_ROOM = {room: _record_with(room) for room in range(2, MAX_PLAYERS + 1)}
_BY_SIZE = {record.itemsize: record for record in _BY_ROOM.values()}


def as_records(memory: Array) -> Array:
    """View `[games, bytes]` memory as `[games]` records with named fields, without copying.

    Games are stored as plain bytes because NumPy copies and pickles those far faster than fields.
    """
    return memory.view(_BY_SIZE[memory.shape[1]])[:, 0]


def new_memory(games: int, room: int) -> Array:
    """Allocate `[games, bytes]` zeroed records of `room` seats, each starting on a cache line."""
    size = games * _BY_ROOM[room].itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].reshape(games, -1)


def with_room(record: Array, room: int) -> Array:
    """Return a game's bytes resized to a record of `room` seats, no fewer than its players."""
    if len(record) == _BY_ROOM[room].itemsize:
        return record
    memory = new_memory(1, room)
    memory[0, : STATE.itemsize] = record[: STATE.itemsize]
    old, new = as_records(record[np.newaxis])[0], as_records(memory)[0]
    seats = slice(old["players"])
    new["room"] = room
    new["seats"][seats], new["known"][seats, seats] = (
        old["seats"][seats],
        old["known"][seats, seats],
    )
    resized: Array = memory[0]
    return resized
