"""A policy's distribution over the legal actions, for use in a loss."""

import torch
from torch import Tensor

from uno_env.support.arrays import Array

from ..models.kernels.softmax import legal_action_ids
from ..models.layers import to_device

# The logit of an illegal action or an empty seat. It is finite, so that 0 * log p is 0 and not NaN.
IMPOSSIBLE = -1e9


class MaskedCategorical:
    """The softmax of `logits`, `[n, actions]`, over the actions that `masks` allows.

    Usually four of the 79 actions are legal. Packing those into the first columns of a narrow
    tensor makes a loss on the CPU several times cheaper.
    """

    def __init__(self, logits: Tensor, masks: Array):
        ids = to_device(legal_action_ids(masks), logits.device)
        self._is_legal = ids >= 0
        packed = torch.where(self._is_legal, logits.gather(1, ids.clamp(min=0)), IMPOSSIBLE)
        # A second softmax is faster than `exp`, which is slow wherever its result underflows.
        self._log_probs, self._probs = packed.log_softmax(1), packed.softmax(1)
        self._logits, self._log_normalizer = logits, packed[:, :1] - self._log_probs[:, :1]

    def log_prob(self, actions: Tensor) -> Tensor:
        """Return the log-probabilities of legal `actions`, which are `[n]` or `[n, any]`."""
        logits = self._logits.gather(1, actions.view(len(actions), -1))
        return (logits - self._log_normalizer).view(actions.shape)

    def entropy(self) -> Tensor:
        """Return each decision's entropy, `[n]`."""
        return -(self._probs * self._log_probs).sum(1)

    def log_barrier(self) -> Tensor:
        """Return the sum of the log-probabilities of each decision's legal actions, `[n]`."""
        return (self._log_probs * self._is_legal).sum(1)
