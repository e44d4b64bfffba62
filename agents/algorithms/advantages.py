"""Returns and advantages where several seats take turns, and share one win among them."""

from typing import NamedTuple

import numpy as np

from uno_env.support.arrays import Array


class Episodes(NamedTuple):
    """How the episodes of a rollout went, as each seat's share of the win."""

    values: Array  # [steps + 1, games, seats]: the critic's, before each decision and at the end
    results: Array  # [steps, games, seats]: the outcome, where a decision ended its episode
    ended: Array  # [steps, games]


def of_movers(shares: Array, movers: Array) -> Array:
    """Pick the mover's entry from `[steps, games, seats]`, giving `[steps, games]`."""
    return np.take_along_axis(shares, movers[..., None], 2)[..., 0]


def lambda_returns(
    values: Array,
    results: Array,
    ended: Array,
    lambdas: Array | float,
    discount: Array | float = 1.0,
) -> Array:
    """Return each seat's lambda-return after each decision, `[steps, games, seats]`.

    The return is `G[t] = discount * ((1 - lambda) * V[t + 1] + lambda * G[t + 1])`, or the result
    where the episode ends. The first three arguments are those of `Episodes`, and `lambdas` is one
    number, or one for each of the `values`.
    """
    weights = np.broadcast_to(np.asarray(lambdas, values.dtype), values.shape)
    discounts = np.broadcast_to(np.asarray(discount, values.dtype), results.shape)
    returns = np.empty_like(results)
    ahead = values[-1]
    for step in reversed(range(len(results))):
        returns[step] = np.where(ended[step, :, None], results[step], discounts[step] * ahead)
        ahead = values[step] + weights[step] * (returns[step] - values[step])
    return returns


def mover_advantages(
    values: Array,
    results: Array,
    ended: Array,
    movers: Array,
    gae_lambda: float,
    discount: Array | float = 1.0,
) -> Array:
    """Return the generalized advantage estimate (GAE) of each decision, `[steps, games]`.

    A seat's estimate decays by `gae_lambda` at its own decisions only. `movers` has as many rows as
    `values`, and the other arguments are those of `lambda_returns`.
    """
    is_mover = movers[..., None] == np.arange(values.shape[-1])
    returns = lambda_returns(values, results, ended, np.where(is_mover, gae_lambda, 1.0), discount)
    return of_movers(returns - values[:-1], movers[:-1])


def advantage_scales(advantages: Array, table_ids: Array) -> Array:
    """Return each game's advantage scale: the root mean square of the advantages at its table.

    A table is one set of rules. A run may mix several, and a move decides far less at some.
    """
    squares = np.bincount(table_ids, (advantages**2).mean(axis=0)) / np.bincount(table_ids)
    of_games: Array = np.sqrt(squares)[table_ids] + 1e-6
    return of_games
