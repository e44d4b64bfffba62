"""What a rollout's outcomes say of its decisions: their advantages, and the critic's targets."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from uno_env.support.arrays import Array

from ..models.transfer import to_device_together
from .actor_critic import GAME, ROUND
from .advantages import advantage_scales, lambda_returns, mover_advantages, of_movers
from .episodes import draw_costs, is_draw
from .rollouts import Rollout


class Estimates(NamedTuple):
    """The advantages and value targets of a rollout, on the network's device.

    The first axes are `[steps, games]`.
    """

    advantages: Tensor
    afterstates: tuple[Tensor, ...] | None  # the likely moves and their gains
    returns: Tensor  # [steps, games, heads, seats]
    wins: Tensor  # the return of the mover's team, for the whole game
    explained_variance: float  # of the movers' returns, by their values


def estimate_advantages(
    rollout: Rollout, advantage_lambda: float, value_lambda: float, draw_cost: float
) -> Estimates:
    """Return a rollout's generalized advantage estimates, and lambda-returns for the critic.

    A seat's advantages run along its own decisions. They are scaled for each table, but not
    centered. The arguments are PPO's settings of those names.
    """
    games, movers = rollout.games, rollout.movers[:-1]
    # The policy learns from rounds. Outside a match, a round is the whole game.
    episodes = rollout.episodes(ROUND)
    values = of_movers(episodes.values[:-1], movers)

    advantages = mover_advantages(*episodes, rollout.movers, advantage_lambda, rollout.discounts)
    costs = draw_costs(draw_cost, rollout.hand_sizes)
    advantages -= costs * is_draw(rollout.raw_actions)
    scales = advantage_scales(advantages, games.table_ids)
    advantages = advantages / scales
    gains: tuple[Array, ...] = ()
    if (afterstates := rollout.afterstates) is not None:
        estimated = afterstates.advantages(episodes, movers, costs) / scales[:, None]
        advantages, gains = afterstates.split(advantages, estimated, rollout.actions)

    returns = lambda_returns(*episodes, value_lambda, rollout.discounts)
    # Discounted shares add up to less than 1. The next seat, an opponent, gets the rest.
    is_next = ((movers + 1) % games.players)[..., None] == np.arange(returns.shape[2])
    returns += is_next * (1 - returns.sum(axis=2, keepdims=True))
    by_head = [returns]
    if games.has_matches:
        # A match's result is too distant to be bootstrapped step by step, so lambda is 1.
        by_head.insert(GAME, lambda_returns(*rollout.episodes(GAME), lambdas=1.0))

    own_returns = of_movers(returns, movers)
    unexplained = (own_returns - values).var() / max(own_returns.var(), 1e-12)
    wins = games.team_shares(by_head[GAME], movers)
    arrays = advantages.astype(np.float32), np.stack(by_head, axis=2), wins, *gains
    there = to_device_together(rollout.device, *arrays)
    return Estimates(there[0], tuple(there[3:]) or None, there[1], there[2], float(1 - unexplained))
