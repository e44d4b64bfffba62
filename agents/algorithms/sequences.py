"""Backpropagation through time, for a recurrent model.

Its minibatch is all the steps of some games. Each seat's events in the rollout are read again in
one sequence, from the state that the seat had when the rollout began, or from none in a new game.
"""

import functools
from typing import NamedTuple

import numpy as np

from uno_env.history import Context
from uno_env.support.arrays import Array

from ..models import calls
from ..models.memory import event_counts
from ..models.model import Model
from ..models.transfer import to_device_together


class _Steps(NamedTuple):
    """Some decisions, each with the events that led to it, and the state before those."""

    observations: Array  # compact
    masks: Array
    keys: Array  # each names one seat of one game
    states: Array
    counts: Array  # of the events, which is never 0: a seat sees its own last move
    events: Array  # of all the decisions, one after another


class SequenceBuffer:
    """What a recurrent model saw during a rollout, from which its states are computed again."""

    def __init__(self) -> None:
        self._steps: list[_Steps] = []

    def add(self, observations: Array, masks: Array, context: Context, states: Array) -> None:
        """Record one step of every game. `states` are those before the context's new events."""
        padded = context.new_events
        counts, events = event_counts(padded), padded[padded[:, :, 0] != 0]
        self._steps.append(_Steps(observations, masks, context.keys, states, counts, events))

    @functools.cached_property
    def _all(self) -> _Steps:
        return _Steps(*map(np.concatenate, zip(*self._steps, strict=True)))

    def decisions(self, rows: Array, model: Model) -> calls.PolicyInputs:
        """Return the model's input for some decisions, with states that carry gradients.

        `rows` counts decisions in the order of play, and must hold every step of its games.
        """
        seen, device = self._all, calls.device_of(model)
        _, firsts, sequences = np.unique(seen.keys[rows], return_index=True, return_inverse=True)
        # Sort by first decision: keys differ after resuming, and the order affects how sums round.
        firsts, sequences = np.unique(firsts[sequences], return_inverse=True)
        events, lasts = self._padded_events(rows, sequences)
        before = seen.states[rows[firsts]]
        if device.type != "cpu":
            before, events = _lengthened(before, 1), _lengthened(events, 2)
        there = to_device_together(device, before, events, sequences, lasts)
        states = calls.remember(model, there[0], there[1])
        decisions = calls.decisions_for(model, seen.observations[rows], seen.masks[rows], device)
        return decisions._replace(state=(states[there[2], there[3]],))

    def _padded_events(self, rows: Array, sequences: Array) -> tuple[Array, Array]:
        """Join the events of the decisions `rows`, each of which belongs to one of `sequences`.

        Returns `[sequences, length, columns]`, and the index there of each decision's last event.
        """
        seen = self._all
        counts, order = seen.counts[rows], np.argsort(sequences, kind="stable")
        lengths = np.bincount(sequences, counts).astype(np.int64)
        stops = np.empty_like(counts)
        stops[order] = counts[order].cumsum() - (lengths.cumsum() - lengths)[sequences[order]]

        back = counts.cumsum().repeat(counts) - np.arange(counts.sum())  # 1 for a last event
        events = np.zeros((len(lengths), lengths.max(), seen.events.shape[1]), np.int64)
        sources = seen.counts.cumsum()[rows].repeat(counts) - back
        events[sequences.repeat(counts), stops.repeat(counts) - back] = seen.events[sources]
        return events, stops - 1


def _lengthened(array: Array, axes: int) -> Array:
    """Pad the first `axes` with zeros to powers of two, so that a GPU meets few shapes."""
    more = [(1 << (size - 1).bit_length()) - size for size in array.shape[:axes]]
    return np.pad(array, [(0, each) for each in more] + [(0, 0)] * (array.ndim - axes))
