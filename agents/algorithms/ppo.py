"""Proximal policy optimization (Schulman and others, 2017), for a game of many seats.

`PPO.iterate` collects a rollout, estimates its advantages, and makes one pass of updates over it.
It differs from the textbook in these ways:

- A game has one prize, so a value is a seat's expected share of the win, and the value loss is a
  cross-entropy. A seat's advantages run along its own decisions; they are scaled, but not centered.
- A minibatch is one step of every game in a batch. Those decisions are independent, so the order
  of the minibatches is shuffled, and their rows are not.
- The loss has two more terms: a log barrier, and one for moves that were not taken (`afterstates`).
- Drawing a card has a small cost.
- The optimizer is SOAP, with no gradient clipping. Processes average weights, not gradients.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uno_env.actions import DRAW, PASS
from uno_env.support.arrays import Array

from ..models import calls
from ..models.layers import to_device
from ..models.model import Targets
from ..models.weights import are_finite, trained_parameters
from .actor_critic import GAME, ROUND, ActorCritic
from .advantages import advantage_scales, lambda_returns, mover_advantages, of_movers
from .afterstates import Gains
from .devices import Stopwatch
from .distribution import MaskedCategorical
from .games import TrainingGames
from .rollouts import Rollout, collect
from .settings import PPOSettings
from .soap import SOAP, linear_layers

# Past this many cards, the cost of a draw or a pass grows with the square of the hand. Where hands
# can be swapped, both seats would otherwise hoard the whole deck and wait each other out.
USUAL_HAND = 10


class Batch(NamedTuple):
    """A minibatch of `n` decisions, with the network's outputs for it, all on its device."""

    policy: MaskedCategorical  # with gradients
    actions: Tensor  # [n]: the actions that were taken
    old_log_probs: Tensor  # [n]: their log-probabilities when they were taken
    advantages: Tensor  # [n]
    value_logits: Tensor  # [games, heads, seats], with gradients; their softmax is the values
    returns: Tensor  # [games, heads, seats]: each seat's share of the win
    afterstates: tuple[Tensor, ...] | None  # other moves and their gains: see `afterstates.py`
    model_losses: dict[str, Tensor]  # from the model's `forward_with_losses`
    progress: float  # the share of the run's budget that is used


class Estimates(NamedTuple):
    """What a rollout's outcomes say of its decisions. The first axes are `[steps, games]`."""

    advantages: Array
    afterstates: Gains | None
    returns: Array  # [steps, games, heads, seats]
    wins: Array  # the return of the mover's team, for the whole game
    explained_variance: float  # of the movers' returns, by their values


class Iteration(NamedTuple):
    metrics: dict[str, float]
    games: int  # the number that ended
    cut_off: int  # how many of those ended without a winner


class PPO:
    """Trains `agent` by PPO, with one epoch over each rollout."""

    def __init__(self, agent: ActorCritic, settings: PPOSettings):
        self.agent, self.settings = agent, settings
        rotated = linear_layers(agent.modules) if settings.soap else []
        self._parameters = trained_parameters(agent.modules)
        self.optimizer = SOAP(self._parameters, rotated_layers=rotated)

    def iterate(
        self,
        batches: Sequence[TrainingGames],
        progress: float,
        rng: np.random.Generator,
        synchronize: Callable[[], None] = lambda: None,
    ) -> Iteration:
        """Collect a rollout from each batch of games, and update the network on them.

        Args:
            batches: The games, which go on from one iteration to the next.
            progress: The share of the run's budget that is used, which drives the schedules.
            rng: The source of the sampled moves and of the minibatches' order.
            synchronize: Averages the weights over the run's processes.
        """
        agent, settings, watch = self.agent, self.settings, Stopwatch()
        rollouts = collect(agent, batches, settings.horizon, settings.afterstates, rng, watch)

        with watch("update"):
            estimates = [self.estimate(rollout) for rollout in rollouts]
            rate = settings.learning_rate * agent.network.learning_rate_scale * (1 - progress)
            self.optimizer.param_groups[0]["lr"] = rate
            agent.modules.train()
            logged = defaultdict(list)
            order = rng.permutation(len(rollouts) * settings.horizon)
            for done, index in enumerate(order, start=1):
                number, step = divmod(index, settings.horizon)
                batch = self.forward(rollouts[number], estimates[number], step, progress)
                for name, value in self.update(batch).items():
                    logged[name].append(value)
                if done % settings.sync_every == 0 or done == len(order):
                    synchronize()
            metrics = {name: torch.stack(each).mean().item() for name, each in logged.items()}

        if not are_finite(self._parameters):
            raise calls.non_finite_error(agent.network, "its losses or their gradients")
        metrics["explained_variance"] = float(np.mean([e.explained_variance for e in estimates]))
        metrics |= {f"{part}_seconds": seconds for part, seconds in watch.seconds.items()}
        games = sum(int(rollout.ended[GAME].sum()) for rollout in rollouts)
        return Iteration(metrics, games, sum(rollout.cut_off for rollout in rollouts))

    def estimate(self, rollout: Rollout) -> Estimates:
        """Compute a rollout's normalized advantages, and the critic's targets."""
        settings, games, movers = self.settings, rollout.games, rollout.movers[:-1]
        # The policy learns from rounds. Outside a match, a round is the whole game.
        episodes = rollout.episodes(ROUND)
        values = of_movers(episodes.values[:-1], movers)

        advantages = mover_advantages(
            *episodes, rollout.movers, settings.advantage_lambda, rollout.discounts
        )
        draw_costs = settings.draw_cost * np.maximum(1, rollout.hand_sizes / USUAL_HAND) ** 2
        advantages -= draw_costs * np.isin(rollout.raw_actions, (DRAW, PASS))
        scales = advantage_scales(advantages, games.table_ids)
        advantages, gains = advantages / scales, None
        if (afterstates := rollout.afterstates) is not None:
            estimated = afterstates.advantages(episodes, movers, draw_costs) / scales[:, None]
            advantages, gains = afterstates.split(advantages, estimated, rollout.actions)

        returns = lambda_returns(*episodes, settings.value_lambda, rollout.discounts)
        # Discounted shares add up to less than 1. The next seat, an opponent, gets the rest.
        seats = np.arange(returns.shape[2])
        is_next = ((movers + 1) % games.players)[..., None] == seats
        returns += is_next * (1 - returns.sum(axis=2, keepdims=True))
        by_head = [returns]
        if self.agent.has_matches:
            # A match's result is too distant to be bootstrapped step by step, so lambda is 1.
            by_head.insert(GAME, lambda_returns(*rollout.episodes(GAME), lambdas=1.0))

        is_in_team = (movers[..., None] - seats) % games.teams[:, None] == 0
        own_returns = of_movers(returns, movers)
        unexplained = (own_returns - values).var() / max(own_returns.var(), 1e-12)
        return Estimates(
            advantages=advantages.astype(np.float32),
            afterstates=gains,
            returns=np.stack(by_head, axis=2),
            wins=(by_head[GAME] * is_in_team).sum(axis=2),
            explained_variance=float(1 - unexplained),
        )

    def forward(self, rollout: Rollout, estimates: Estimates, step: int, progress: float) -> Batch:
        """Run the policy and the critic, with gradients, on one minibatch of a rollout."""
        agent, critic_inputs = self.agent, rollout.critic_inputs[step]
        with agent.precision():
            decisions, rows = rollout.policy_minibatch(step, agent)

            def take(column: Array) -> Tensor:
                return to_device(column[rows], agent.device)

            targets = Targets(
                take(estimates.wins),
                take(rollout.actions),
                take(rollout.habits),
                take(rollout.is_reference),
                rollout.hands[rows],
                decisions.action_ids,
            )
            logits, model_losses = calls.logits_and_losses(agent.network, decisions, targets)
            value_logits = agent.value_logits(critic_inputs)
        return Batch(
            policy=MaskedCategorical(logits, decisions.legal),
            actions=targets.actions,
            old_log_probs=take(rollout.log_probs),
            advantages=take(estimates.advantages),
            value_logits=value_logits,
            returns=to_device(estimates.returns[step], agent.device),
            afterstates=estimates.afterstates and tuple(map(take, estimates.afterstates)),
            model_losses=model_losses,
            progress=progress,
        )

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return the terms of the loss by name. Their sum is minimized, and each is logged."""
        settings, policy = self.settings, batch.policy
        ratio = (policy.log_prob(batch.actions) - batch.old_log_probs).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        coefficient = settings.entropy + batch.progress * (
            settings.final_entropy - settings.entropy
        )
        # Entropy lets a rare move die out, and then nothing can show that it has become good. A
        # log barrier keeps it alive.
        exploration = policy.entropy() + settings.barrier * policy.log_barrier()
        losses = {
            "policy": -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean(),
            "value": -(batch.returns * batch.value_logits.log_softmax(2)).sum((1, 2)).mean(),
            "entropy_bonus": -coefficient * exploration.mean(),
        }
        if batch.afterstates:
            moves, gains = batch.afterstates
            losses["afterstate"] = -(policy.log_prob(moves).exp() * gains).sum(1).mean()
        return losses | batch.model_losses

    def update(self, batch: Batch) -> dict[str, Tensor]:
        """Take one gradient step, and return the metrics as tensors, so that no GPU is awaited."""
        losses = {name: loss.float() for name, loss in self.losses(batch).items()}
        with calls.Calling(self.agent.network, "the backward pass"):
            torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        for parameter in self._parameters:
            parameter.grad = None

        with torch.no_grad():
            log_ratio = batch.policy.log_prob(batch.actions) - batch.old_log_probs
            change = log_ratio.expm1()
            return {f"{name}_loss": loss.detach() for name, loss in losses.items()} | {
                "entropy": batch.policy.entropy().mean(),
                "approximate_kl": (change - log_ratio).mean(),
                "clip_fraction": (change.abs() > self.settings.clip).float().mean(),
            }
