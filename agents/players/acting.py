"""The two pure ways to act on a policy's probabilities: to sample, and to take the argmax."""

import numpy as np

from uno_env.support.arrays import Array, sample_places

SAMPLE, ARGMAX = "sample", "argmax"


def choose_actions(acts: str, probabilities: Array, rng: np.random.Generator) -> Array:
    """Return an action for each row of `probabilities`. Only `SAMPLE` takes random numbers."""
    return sample_places(probabilities, rng) if acts == SAMPLE else probabilities.argmax(axis=1)


def chances_of_actions(acts: str, probabilities: Array) -> Array:
    """Return the probability with which `choose_actions` takes each action, `[n, actions]`."""
    if acts == SAMPLE:
        return probabilities
    one_hot: Array = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    return one_hot
