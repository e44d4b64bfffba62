"""The key of an information state: a hash of a seat's events. Stored solutions depend on it."""

from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .chance import GOLDEN_STEP, scramble
from .tape import COLUMN_COUNT, read_span


@kernel
def folded(key: Any, events: Array, count: int) -> Any:
    """Return `key` with the first `count` rows of `events` hashed into it."""
    for row in range(count):
        word = 0
        for column in range(COLUMN_COUNT - 1, -1, -1):
            word = (word << 8) + events[row, column] + 1
        key = scramble(key + GOLDEN_STEP + np.uint64(word))
    return key


@kernel
def key_after(
    key: Any, tape: Array, start: int, stop: int, viewer: int, players: int, scratch: Array
) -> Any:
    """Return `key` with the events that `viewer` sees in `tape[start:stop]` hashed into it."""
    return folded(key, scratch, read_span(tape, start, stop, viewer, players, scratch))


@entry_point
def fold_events(keys: Array, events: Array) -> None:
    """Hash each row of padded `events` into its entry of `keys`. A game's first key is 0."""
    for row in range(len(keys)):
        keys[row] = folded(keys[row], events[row], (events[row, :, 0] != 0).sum())
