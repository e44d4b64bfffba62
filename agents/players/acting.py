"""The two pure ways to act on a policy's probabilities: to sample, and to take the argmax."""

from typing import Any

import numpy as np

from uno_env import UnoError
from uno_env.history import Context
from uno_env.policy import wants_context
from uno_env.support.arrays import Array, sample_places

SAMPLE = "sample"


def choose_actions(acts: str, probabilities: Array, rng: np.random.Generator) -> Array:
    """Return an action for each row of `probabilities`. Only `SAMPLE` takes random numbers."""
    return sample_places(probabilities, rng) if acts == SAMPLE else probabilities.argmax(axis=1)


def chances_of_actions(acts: str, probabilities: Array) -> Array:
    """Return the probability with which `choose_actions` takes each action, `[n, actions]`."""
    if acts == SAMPLE:
        return probabilities
    one_hot: Array = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    return one_hot


class ActingPlayer:
    """The player of `sample:SPEC` or `argmax:SPEC`, which acts on its policy's `probabilities`.

    Every attribute but `act` and `action_chances` is the policy's own.
    """

    def __init__(self, policy: Any, acts: str):
        self.policy, self.acts = policy, acts

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # `pickle` and `copy` look for their hooks before `policy` is set
            raise AttributeError(name)
        return getattr(self.policy, name)

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        return choose_actions(self.acts, self._over_legal(observations, masks, context), rng)

    def action_chances(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        return chances_of_actions(self.acts, self._over_legal(observations, masks, context))

    def _over_legal(self, observations: Array, masks: Array, context: Context | None) -> Array:
        """Return the policy's probabilities, checked, and normalized over the legal actions."""
        legal, last = np.asarray(masks) != 0, [context] if wants_context(self.policy) else []
        weights = np.asarray(self.policy.probabilities(observations, masks, *last), np.float64)
        if weights.shape == legal.shape:
            weights = np.where(legal, weights, 0)
            totals = weights.sum(axis=1, keepdims=True)
            if (weights >= 0).all() and np.isfinite(totals).all() and totals.all():
                shares: Array = weights / totals
                return shares
        raise UnoError(
            f"{self.acts}: needs probabilities of shape {legal.shape}, each row of which shares 1 "
            "among the legal actions"
        )
