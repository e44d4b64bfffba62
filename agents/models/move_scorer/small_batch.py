"""`MoveScorer.forward` without torch, whose overhead is nearly all the cost of a few decisions."""

from typing import Any

import numpy as np
from torch import nn

from uno_env.actions import ACTION_COUNT
from uno_env.cards import COLOR_COUNT
from uno_env.support.arrays import Array

from ..kernels.dense import dense
from .features import MOVE, SITUATION, size_of, write_features

SITUATION_SIZE, MOVE_SIZE = size_of(SITUATION), size_of(MOVE)


class SmallBatchPolicy:
    """A move scorer's policy, from its linear `layers` in order and its bias for each move feature.

    Its arrays are views of those parameters, so it follows any change to the weights.
    """

    def __init__(self, layers: list[nn.Linear], leaning: nn.Parameter):
        self._source = layers, leaning
        self._parameters = [leaning, *nn.ModuleList(layers).parameters()]
        self._addresses: list[int] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return SmallBatchPolicy, self._source

    def __call__(self, compact: Array, masks: Array) -> Array:
        """Return the logits, `[n, actions]`, with zeros for the illegal actions."""
        if (addresses := [each.data_ptr() for each in self._parameters]) != self._addresses:
            self._look_up(addresses)
        count, move_count = len(compact), np.count_nonzero(masks)
        hidden = np.empty((count, SITUATION_SIZE), np.float32)
        moves = np.empty((move_count, MOVE_SIZE), np.float32)
        rows, actions = np.empty(move_count, np.int64), np.empty(move_count, np.int64)
        orders = np.empty((count, COLOR_COUNT), np.int64)
        write_features(compact, masks, hidden, orders, moves, rows, actions, 0)

        *trunk, context, move, middle, last = self._layers
        for layer in trunk:
            hidden = dense(hidden, *layer, True)
        joined = dense(moves, *move, False)
        joined += dense(hidden, *context, False).take(rows, 0)
        scores = dense(dense(np.maximum(joined, 0), *middle, True), *last, False)
        scores += dense(moves, *self._leaning, False)
        logits = np.zeros((count, ACTION_COUNT), np.float32)
        logits[rows, actions] = scores[:, 0]
        return logits

    def _look_up(self, addresses: list[int]) -> None:
        """Take new NumPy views of the parameters, which now lie at `addresses`."""
        layers, leaning = self._source
        self._layers = [
            (each.weight.detach().numpy(), each.bias.detach().numpy()) for each in layers
        ]
        self._leaning = leaning.detach().numpy()[None], np.zeros(1, np.float32)
        self._addresses = addresses
