"""Softmaxes over the legal actions for use in a loss, and two ways to draw moves in play."""

import functools

import numpy as np
import torch
from torch import Tensor

from uno_env.support.arrays import sample_places

from ..models.transfer import to_device

# The logit of an illegal action. It is finite, so that 0 * log p is 0 and not NaN.
ILLEGAL = -1e9


class MaskedCategorical:
    """The softmax of `logits`, `[n, actions]`, over the actions that the boolean `masks` allow.

    Attributes:
        log_probs: `[n, actions]`, with `ILLEGAL` for the illegal actions.
        legal_log_probs: The same with zeros for those, so that they add nothing to a sum.
    """

    def __init__(self, logits: Tensor, masks: Tensor):
        self.masks = masks
        self.log_probs = logits.masked_fill(~masks, ILLEGAL).log_softmax(1)
        self.legal_log_probs = self.log_probs * masks

    def log_prob(self, actions: Tensor) -> Tensor:
        """Return the log-probabilities of legal `actions`, which are `[n]` or `[n, any]`."""
        return self.log_probs.gather(1, actions.view(len(actions), -1)).view(actions.shape)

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
        return values.sum(1)


class ListedCategorical(MaskedCategorical):
    """A `MaskedCategorical` whose `legal_log_probs` are one flat list, with the row of each.

    Usually four of the 79 actions are legal, so on the CPU this is several times cheaper.
    """

    def __init__(self, logits: Tensor, masks: Tensor):
        places = np.flatnonzero(masks.numpy())
        self.masks, self._places = masks, torch.from_numpy(places)
        self._rows = torch.from_numpy(places // masks.shape[1])
        self._entries = np.zeros(masks.shape, np.int32)  # each legal action's index in the list
        self._entries.ravel()[places] = np.arange(len(places))
        legal = logits.flatten().index_select(0, self._places)
        # Each row is shifted by its highest logit, against overflow.
        highest = legal.new_zeros(len(logits))
        highest.scatter_reduce_(0, self._rows, legal.detach(), "amax", include_self=False)
        shifted = legal - highest.index_select(0, self._rows)
        log_totals = self._sum_by_row(shifted.exp()).log()
        self.legal_log_probs = shifted - log_totals.index_select(0, self._rows)

    @functools.cached_property
    def log_probs(self) -> Tensor:  # type: ignore[override]
        flat = self.legal_log_probs.new_full((self.masks.numel(),), ILLEGAL)
        with torch.enable_grad():  # it is kept, so a first use under `no_grad` must not cut it off
            return flat.index_copy(0, self._places, self.legal_log_probs).view(self.masks.shape)

    def log_prob(self, actions: Tensor) -> Tensor:
        entries = torch.from_numpy(self._entries).gather(1, actions.view(len(actions), -1))
        return self.legal_log_probs.index_select(0, entries.flatten()).view(actions.shape)

    def _sum_by_row(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.masks)).index_add_(0, self._rows, values)


def masked_categorical(logits: Tensor, masks: Tensor) -> MaskedCategorical:
    """Return the distribution in its cheapest form on the CPU, and with fixed shapes on a GPU."""
    return (ListedCategorical if logits.is_cpu else MaskedCategorical)(logits, masks)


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
    """Draw an action from the softmax of each row of `logits`, whose illegal ones are `ILLEGAL`."""
    actions = sample_places(logits.softmax(1).numpy(force=True), rng)
    return to_device(actions, logits.device)
