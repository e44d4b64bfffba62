"""A linear layer for a few rows, where a call of torch or BLAS costs more than the sums do."""

import numpy as np

from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, summing


@summing
def _dot(first: Array, second: Array) -> np.float32:
    total = np.float32(0)
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@entry_point
def dense(inputs: Array, weight: Array, bias: Array, rectifies: bool) -> Array:
    """Return `inputs @ weight.T + bias`, after a ReLU if `rectifies`."""
    out = np.empty((len(inputs), len(weight)), np.float32)
    for row in range(len(inputs)):
        for unit in range(len(weight)):
            total = _dot(inputs[row], weight[unit]) + bias[unit]
            out[row, unit] = 0 if rectifies and total < 0 else total
    return out
