"""A model's memory of each of the games that it is playing."""

import itertools

import numpy as np
import torch

from uno_env.history import Context
from uno_env.support.arrays import Array

from . import calls
from .model import Model

# Most seats have seen a few events since their last decision, and some a whole deal. So events are
# read in chunks that double, each by the rows that reach it.
_FIRST_CHUNK, _LONGEST_CHUNK = 4, 64


class Memory:
    """A model's recurrent state for each seat of each game, by the keys of a `Context`.

    A state depends on the seat's events alone, and not on when the seat was asked.
    """

    wants_context = True

    def __init__(self, size: int):
        self._states = np.zeros((1, size), np.float32)  # the first stays blank
        self._slots: dict[int, int] = {}
        self._free: list[int] = []

    def recall(self, keys: Array) -> Array:
        """Return the states of these keys, `[n, size]`, with zeros for an unknown key."""
        return self._states.take(self._find(keys), 0)

    def keep(self, keys: Array, states: Array) -> None:
        """Store `states`, `[n, size]`, under these keys."""
        self._store(keys, self._find(keys), states)

    def forget(self, keys: Array) -> None:
        known = filter(self._slots.__contains__, np.asarray(keys).tolist())
        self._free += map(self._slots.pop, known)

    def _find(self, keys: Array) -> Array:
        """Return the row of each key's state, which is the blank row 0 for an unknown key."""
        found = map(self._slots.get, keys.tolist(), itertools.repeat(0))
        return np.fromiter(found, np.int64, len(keys))

    def _store(self, keys: Array, slots: Array, states: Array) -> None:
        """Write `states` to the rows that `_find` gave, and to new rows for the unknown keys."""
        if np.count_nonzero(slots) < len(slots):
            new = np.flatnonzero(slots == 0)
            slots[new] = [
                self._slots.get(key) or self._make_room(key) for key in keys[new].tolist()
            ]
        self._states[slots] = states

    def _make_room(self, key: int) -> int:
        """Assign a free row to `key` and return it, doubling the storage if it is full."""
        if not self._free:
            self._free = list(range(len(self._states), 2 * len(self._states)))
            self._states = np.concatenate([self._states, np.empty_like(self._states)])
        return self._slots.setdefault(key, self._free.pop())

    def advance(self, model: Model, context: Context, before: Array | None = None) -> Array:
        """Update the states with the context's new events, and store and return them.

        `before` is the result of `recall` for the context's keys, if the caller has it.
        A second question about the same decisions must pass `context.again()`, which has no events.
        """
        slots = self._find(context.keys)
        states = self._states.take(slots, 0) if before is None else before.copy()
        if hasattr(model, "remember"):
            states = _remembered(model, states, context.new_events)
        else:
            events = np.ascontiguousarray(context.new_events, np.int32)
            with calls.Calling(model, "update_state"):
                model.update_state(states, events)  # type: ignore[operator]
        self._store(context.keys, slots, states)
        return states


def _remembered(model: Model, before: Array, new_events: Array) -> Array:
    """Run a recurrent model from the states `before` over padded events, to its last states."""
    device = calls.device_of(model)
    states, lengths, start = torch.tensor(before, device=device), event_counts(new_events), 0
    while len(rows := np.flatnonzero(lengths > start)):
        stop = start + min(max(start, _FIRST_CHUNK), _LONGEST_CHUNK)
        events = torch.from_numpy(new_events[rows, start:stop]).to(device).long()
        after = calls.remember(model, states[rows], events)
        states[rows] = after[np.arange(len(rows)), np.minimum(lengths[rows], stop) - start - 1]
        start = stop
    kept = states.cpu().numpy()
    calls.check_finite(model, "remember", kept)
    return kept


def event_counts(padded: Array) -> Array:
    """Return the number of real events in each row of a padded `[n, length, columns]`."""
    counts: Array = np.count_nonzero(padded[:, :, 0], axis=1)
    return counts
