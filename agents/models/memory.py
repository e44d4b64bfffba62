"""A recurrent model's state in each of the games that it is playing."""

import numpy as np
import torch

from uno_env.history import Context
from uno_env.support.arrays import Array

from . import calls
from .model import FixedMemory, Model

# Most seats have seen a few events since their last decision, and some a whole deal. So events are
# read in spans that double, each by the rows that reach it.
_FIRST_SPAN, _LONGEST_SPAN = 4, 64


class Memory:
    """A state depends on the seat's events alone, and not on when the seat was asked."""

    wants_context = True

    def __init__(self, size: int):
        self._blank = np.zeros(size, np.float32)
        self._states: dict[int, Array] = {}

    def recall(self, keys: Array) -> Array:
        states = [self._states.get(key, self._blank) for key in keys.tolist()]
        return np.array(states).reshape(len(keys), len(self._blank))

    def keep(self, keys: Array, states: Array) -> None:
        # Copied, or one long game would keep alive the whole array that its row came in.
        self._states.update(zip(keys.tolist(), map(np.ndarray.copy, states), strict=True))

    def forget(self, keys: Array) -> None:
        for key in np.asarray(keys).tolist():
            self._states.pop(key, None)

    def advance(self, model: Model, context: Context, before: Array | None = None) -> Array:
        """Read the new events, and return the states after them. `before` saves recalling them."""
        states = self.recall(context.keys) if before is None else before.copy()
        if isinstance(model, FixedMemory):
            model.take_notes(states, np.ascontiguousarray(context.new_events, np.int32))
        else:
            states = _remembered(model, states, context.new_events)
        self.keep(context.keys, states)
        return states


def _remembered(model: Model, before: Array, new_events: Array) -> Array:
    device = calls.device_of(model)
    states, lengths, start = torch.tensor(before, device=device), event_counts(new_events), 0
    while len(rows := np.flatnonzero(lengths > start)):
        stop = start + min(max(start, _FIRST_SPAN), _LONGEST_SPAN)
        events = torch.from_numpy(new_events[rows, start:stop]).to(device).long()
        after = calls.remember(model, states[rows], events)
        states[rows] = after[np.arange(len(rows)), np.minimum(lengths[rows], stop) - start - 1]
        start = stop
    kept = states.cpu().numpy()
    calls.check_numbers(model, "remember", kept)
    return kept


def event_counts(padded: Array) -> Array:
    counts: Array = np.count_nonzero(padded[:, :, 0], axis=1)
    return counts
