"""Lambda-returns for a game with many seats and one prize."""

import numpy as np

from ..players.protocols import Array


def lambda_returns(
    values: Array, results: Array, ended: Array, lambdas: Array | float, discount: float = 1.0
) -> Array:
    """Each seat's chance of winning after each decision, `[steps, games, seats]`.

    `values` holds the critic's chances before each decision, and one more row for after the last.
    Where a decision `ended` its game, `results` holds the outcome. A return trusts the value at
    a later decision by one minus its entry of `lambdas`, and looks further for the rest.
    """
    weights = np.broadcast_to(np.asarray(lambdas, values.dtype), values.shape)
    returns = np.empty_like(results)
    ahead = values[-1]
    for step in reversed(range(len(results))):
        returns[step] = np.where(ended[step, :, None], results[step], discount * ahead)
        ahead = values[step] + weights[step] * (returns[step] - values[step])
    return returns


def mover_advantages(
    values: Array, results: Array, ended: Array, movers: Array, decay: float, discount: float = 1.0
) -> Array:
    """`[steps, games]`. Each seat's estimate runs along its own decisions, past the others'."""
    is_mover = movers[..., None] == np.arange(values.shape[-1])
    returns = lambda_returns(values, results, ended, np.where(is_mover, decay, 1.0), discount)
    advantages: Array = ((returns - values[:-1]) * is_mover[:-1]).sum(axis=-1)
    return advantages
