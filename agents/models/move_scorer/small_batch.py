"""`MoveScorer.forward` without torch, whose overhead is nearly all the cost of a few decisions."""

from typing import Any

import numpy as np
from torch import nn

from uno_env.actions import ACTION_COUNT
from uno_env.cards import COLOR_COUNT
from uno_env.support.arrays import Array

from ..kernels.dense import dense
from .features import write_features
from .network import MOVE_SIZE, SITUATION_SIZE, MoveScorer

# For more decisions than this, torch's faster matrix products outweigh its overhead.
MOST_DECISIONS = 12


class FewDecisions:
    """Small-batch inference for a `MoveScorer` on the CPU.

    Its arrays are views of the network's parameters, so it follows any change to the weights.
    """

    def __init__(self, network: MoveScorer):
        self._network, self._parameters = network, list(network.parameters())
        self._addresses: list[int] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return FewDecisions, (self._network,)

    def logits(self, compact: Array, masks: Array) -> Array:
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
        network = self._network
        self._layers = [
            (each.weight.detach().numpy(), each.bias.detach().numpy())
            for each in (*network.trunk, network.context, network.move, *network.head)
            if isinstance(each, nn.Linear)
        ]
        self._leaning = network.leaning.detach().numpy()[None], np.zeros(1, np.float32)
        self._addresses = addresses
