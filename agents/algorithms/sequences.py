"""Backpropagation through time, for a recurrent model.

Its minibatch is all the steps of some games. Each seat's events in the rollout are read again in
one sequence, from the state that the seat had when the rollout began, or from none in a new game.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uno_env.history import Context
from uno_env.support.arrays import Array

from ..models import calls
from ..models.memory import event_counts
from ..models.model import Model


class Sequences(NamedTuple):
    """A minibatch's events, as one padded sequence for each seat of each game."""

    first_states: Tensor
    events: Tensor  # [sequences, length, columns]
    owners: Tensor  # each decision's sequence
    lasts: Tensor  # the index of each decision's last event in its sequence

    def states(self, model: Model) -> Tensor:
        """Run the model over the sequences, and return its state at each decision, `[n, size]`."""
        return calls.remember(model, self.first_states, self.events)[self.owners, self.lasts]


class Recollection(NamedTuple):
    """The observations and new events of some decisions, and the states before those events."""

    observations: Array  # compact
    masks: Array
    keys: Array
    states: Array
    counts: Array  # of the new events, which is never 0: a seat sees its own last move
    events: Array  # all of them, without padding

    @classmethod
    def of(
        cls, observations: Array, masks: Array, context: Context, states: Array
    ) -> "Recollection":
        padded = context.new_events
        events = padded[padded[:, :, 0] != 0]
        return cls(observations, masks, context.keys, states, event_counts(padded), events)

    def sequences(self, rows: Array, device: torch.device) -> Sequences:
        """Group the events of the decisions `rows`, which are in the order of play, by seat."""
        _, firsts, owners = np.unique(self.keys[rows], return_index=True, return_inverse=True)
        # Sort by first decision: keys differ after resuming, and the order affects how sums round.
        firsts, owners = np.unique(firsts[owners], return_inverse=True)
        counts, order = self.counts[rows], np.argsort(owners, kind="stable")
        lengths = np.bincount(owners, counts).astype(np.int64)
        stops = np.empty_like(counts)
        stops[order] = counts[order].cumsum() - (lengths.cumsum() - lengths)[owners[order]]

        back = counts.cumsum().repeat(counts) - np.arange(counts.sum())  # 1 for a last event
        events = np.zeros((len(firsts), lengths.max(), self.events.shape[1]), np.int64)
        events[owners.repeat(counts), stops.repeat(counts) - back] = self.events[
            self.counts.cumsum()[rows].repeat(counts) - back
        ]
        arrays = self.states[rows[firsts]], events, owners, stops - 1
        return Sequences(*(torch.from_numpy(each).to(device) for each in arrays))
