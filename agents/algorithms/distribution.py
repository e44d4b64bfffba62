"""A policy's distribution over the legal actions, for use in a loss."""

import numpy as np
from torch import Tensor

from uno_env.support.arrays import Array

from ..models.layers import to_device


class MaskedCategorical:
    """The softmax of `logits`, `[n, actions]`, over the actions that `masks` allows.

    Usually four of the 79 actions are legal. So their logits are kept as one flat list, with the
    row of each, which makes a loss on the CPU several times cheaper.
    """

    def __init__(self, logits: Tensor, masks: Array):
        places = np.flatnonzero(masks != 0)
        self._logits, self._rows = logits, to_device(places // masks.shape[1], logits.device)
        legal = logits.flatten().index_select(0, to_device(places, logits.device))
        # The log of each row's sum of exponentials, shifted by its highest logit against overflow.
        highest = legal.new_zeros(len(logits))
        highest.scatter_reduce_(0, self._rows, legal.detach(), "amax", include_self=False)
        shifted = legal - highest.index_select(0, self._rows)
        self._log_normalizer = highest + self._sum_by_row(shifted.exp()).log()
        self._log_probs = legal - self._log_normalizer.index_select(0, self._rows)

    def log_prob(self, actions: Tensor) -> Tensor:
        """Return the log-probabilities of legal `actions`, which are `[n]` or `[n, any]`."""
        logits = self._logits.gather(1, actions.view(len(actions), -1))
        return (logits - self._log_normalizer[:, None]).view(actions.shape)

    def entropy(self) -> Tensor:
        """Return each decision's entropy, `[n]`."""
        return -self._sum_by_row(self._log_probs.exp() * self._log_probs)

    def log_barrier(self) -> Tensor:
        """Return the sum of the log-probabilities of each decision's legal actions, `[n]`."""
        return self._sum_by_row(self._log_probs)

    def _sum_by_row(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self._logits)).index_add_(0, self._rows, values)
