"""Distributions over the legal actions: one for use in a loss, and two to play by."""

import functools

import numpy as np
import torch
from torch import Tensor

from uno_env.support.arrays import Array, sample_places

from ..models.layers import to_device

# The logit of an illegal action. It is finite, so that 0 * log p is 0 and not NaN.
ILLEGAL = -1e9


class MaskedCategorical:
    """The softmax of `logits`, `[n, actions]`, over the actions that `masks` allows.

    Usually four of the 79 actions are legal. So their logits are kept as one flat list, with the
    row of each, which makes a loss on the CPU several times cheaper.
    """

    def __init__(self, logits: Tensor, masks: Array):
        self.legal, places = masks, np.flatnonzero(masks != 0)
        self._logits, self._rows = logits, to_device(places // masks.shape[1], logits.device)
        self._places = to_device(places, logits.device)
        legal = logits.flatten().index_select(0, self._places)
        # The log of each row's sum of exponentials, shifted by its highest logit against overflow.
        highest = legal.new_zeros(len(logits))
        highest.scatter_reduce_(0, self._rows, legal.detach(), "amax", include_self=False)
        shifted = legal - highest.index_select(0, self._rows)
        self._log_normalizer = highest + self._sum_by_row(shifted.exp()).log()
        self.legal_log_probs = legal - self._log_normalizer.index_select(0, self._rows)

    @functools.cached_property
    def log_probs(self) -> Tensor:
        """The log-probabilities of all actions, `[n, actions]`, with `ILLEGAL` for illegal ones."""
        flat = self._logits.new_full((self._logits.numel(),), ILLEGAL)
        with torch.enable_grad():  # it is kept, so a first use under `no_grad` must not cut it off
            return flat.index_copy(0, self._places, self.legal_log_probs).view(self._logits.shape)

    def log_prob(self, actions: Tensor) -> Tensor:
        """Return the log-probabilities of legal `actions`, which are `[n]` or `[n, any]`."""
        logits = self._logits.gather(1, actions.view(len(actions), -1))
        return (logits - self._log_normalizer[:, None]).view(actions.shape)

    def entropy(self) -> Tensor:
        """Return each decision's entropy, `[n]`."""
        return -self._sum_by_row(self.legal_log_probs.exp() * self.legal_log_probs)

    def kl(self, other: "MaskedCategorical") -> Tensor:
        """Return each decision's KL divergence from this distribution to `other`, `[n]`."""
        own = self.legal_log_probs
        return self._sum_by_row(own.exp() * (own - other.legal_log_probs))

    def log_barrier(self) -> Tensor:
        """Return the sum of the log-probabilities of each decision's legal actions, `[n]`."""
        return self._sum_by_row(self.legal_log_probs)

    def _sum_by_row(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self._logits)).index_add_(0, self._rows, values)


def epsilon_greedy(
    values: Tensor, masks: Tensor, epsilon: float, rng: np.random.Generator
) -> Tensor:
    """Return the legal action of the highest value, or with the chance `epsilon` any legal one.

    `values` and the boolean `masks` are `[n, actions]`, and the result is `[n]`.
    """
    legal = masks.numpy(force=True)
    actions = np.where(legal, values.numpy(force=True), -np.inf).argmax(1)
    explores = rng.random(len(legal)) < epsilon
    actions[explores] = sample_places(legal[explores], rng)
    return to_device(actions, values.device)


def sample_softmax(logits: Tensor, rng: np.random.Generator) -> Tensor:
    """Draw an action for each row of masked `logits`, `[n, actions]`, from their softmax."""
    actions = sample_places(logits.softmax(1).numpy(force=True), rng)
    return to_device(actions, logits.device)
