"""Information state keys: a hash of the events that a seat has seen.

Stored solutions are indexed by these keys, so the hash must never change.
"""

from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .event_log import COLUMN_COUNT, read_span
from .rng import GOLDEN_GAMMA, mix64


@kernel
def hash_events(key: Any, events: Array, count: int) -> Any:
    """Return `key` with the first `count` rows of `events` hashed into it."""
    for row in range(count):
        word = 0
        for column in range(COLUMN_COUNT - 1, -1, -1):
            word = (word << 8) + events[row, column] + 1
        key = mix64(key + GOLDEN_GAMMA + np.uint64(word))
    return key


@kernel
def key_after(
    key: Any, log: Array, start: int, stop: int, viewer: int, players: int, scratch: Array
) -> Any:
    """Return `key` with the events that `viewer` sees in `log[start:stop]` hashed into it."""
    return hash_events(key, scratch, read_span(log, start, stop, viewer, players, scratch))


@entry_point
def fold_events(keys: Array, events: Array) -> None:
    """Hash each row of padded `events` into its entry of `keys`. A game's first key is 0."""
    for row in range(len(keys)):
        keys[row] = hash_events(keys[row], events[row], (events[row, :, 0] != 0).sum())
