"""Proximal policy optimization (Schulman and others, 2017), for a game of many seats.

Each iteration collects a rollout, estimates its advantages, and makes one pass of updates over it.
It differs from the paper in these ways:

- A game has one prize, so a value is a seat's expected share of the win, and the value loss is a
  cross-entropy. The critic sees all hands.
- The loss has two more terms: a log barrier, and one for moves that were not taken (afterstates).
- Drawing a card has a small cost.
- The optimizer is SOAP, with no gradient clipping. Processes average weights, not gradients.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from uno_agents import Model
from uno_agents.algorithms import (
    ActorCritic,
    Algorithm,
    Batch,
    Estimates,
    Rollout,
    collect_rollouts,
    estimate_advantages,
    forward_minibatch,
    setting,
)

# Defaults with `--init`: the usual ones would first undo what the weights know.
FINE_TUNING = {"learning_rate": 1e-3, "entropy": 0.03, "final_entropy": 0.005, "minibatch": 2048}
# And if those weights have no trained critic, whose advantages are noise at first.
WITHOUT_CRITIC = {"warm_up": 262_144, "anchor": 0.2}
WARM_UP_RATE = 8e-3


class PPO(Algorithm):
    """PPO with one epoch over each rollout. To change its objective, override `losses`."""

    acts = "mostly-argmax"
    trains_heads = allows_bfloat16 = True
    game_batches = 2  # so that the engine steps one while a GPU works on the other

    class Settings(Algorithm.Settings):
        minibatch: int = setting(1024, 8, 65536, "decisions in one update; twice as many games run")
        learning_rate: float = setting(8e-3, 0, 1, "the first rate, which falls linearly to zero")
        draw_cost: float = setting(0.003, 0, 1, "taken from the advantage of a draw or a pass")
        clip: float = setting(0.2, 0.001, 10, "PPO's bound on the change of a probability")
        entropy: float = setting(0.07, 0, 10, "the entropy bonus at the start")
        final_entropy: float = setting(0.0075, 0, 10, "the entropy bonus at the end")
        barrier: float = setting(
            0.1, 0, 10, "a log barrier on rare moves, as a share of that bonus"
        )
        advantage_lambda: float = setting(0.4, 0, 1, "lambda for advantages, per own decision")
        value_lambda: float = setting(0.85, 0, 1, "lambda for the critic's targets, per decision")
        afterstates: int = setting(
            4, 0, 16, "the most moves of a decision that are tried on copies"
        )
        sync_every: int = setting(16, 1, 512, "updates between two averagings over processes")
        warm_up: int = setting(0, 0, 10**9, "the first steps, in which only the critic learns")
        anchor: float = setting(0, 0, 100, "a KL penalty to the first policy, falling to zero")

    @classmethod
    def defaults_for(cls, model: Model, start: str) -> Mapping[str, Any]:
        defaults = {} if model.suits_afterstates else {"afterstates": 0}
        if start == "policy":
            return defaults | FINE_TUNING | WITHOUT_CRITIC
        return defaults if start == "scratch" else defaults | FINE_TUNING

    def setup(self) -> None:
        self.agent = ActorCritic(self.trainer)
        self.optimizer = self.make_optimizer(self.model, *self.agent.added_heads)
        if self.settings.warm_up:
            critic = self.model.critic, *self.agent.added_heads
            self.warm_up_optimizer = self.make_optimizer(*critic, learning_rate=WARM_UP_RATE)
        if self.settings.anchor:
            self.first_policy = self.copy_model()

    def iterate(self) -> None:
        """Play `horizon` decisions in every game, and make one update from each step's."""
        settings = self.settings
        rollouts = collect_rollouts(self.agent, settings.horizon, settings.afterstates)

        with self.trainer.watch("update"):
            estimates = [self.estimate(rollout) for rollout in rollouts]
            self.trainer.set_training(True)
            order = self.rng.permutation(len(rollouts) * settings.horizon)
            for done, index in enumerate(order):
                if done and done % settings.sync_every == 0:
                    self.trainer.synchronize()
                number, step = divmod(index, settings.horizon)
                self.update(
                    forward_minibatch(self.agent, rollouts[number], estimates[number], step)
                )
        for each in estimates:
            self.log(explained_variance=each.explained_variance)

    def estimate(self, rollout: Rollout) -> Estimates:
        """Return a rollout's advantages, and the critic's targets."""
        settings = self.settings
        lambdas = settings.advantage_lambda, settings.value_lambda
        return estimate_advantages(rollout, *lambdas, settings.draw_cost)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return scalar losses by name. Their sum is minimized, and each is logged as NAME_loss."""
        settings, policy = self.settings, batch.policy
        ratio = (policy.log_prob(batch.actions) - batch.old_action_log_probs).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        bonus = settings.entropy + batch.progress * (settings.final_entropy - settings.entropy)
        # Entropy lets a rare move die out, and then nothing can show that it has become good. A
        # log barrier keeps it alive.
        exploration = policy.entropy() + settings.barrier * policy.log_barrier()
        losses = {
            "policy": -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean(),
            "value": -(batch.returns * batch.value_logits.log_softmax(2)).sum((1, 2)).mean(),
            "entropy_bonus": -bonus * exploration.mean(),
        }
        if batch.afterstates:
            moves, gains = batch.afterstates
            losses["afterstate"] = -(policy.log_prob(moves).exp() * gains).sum(1).mean()
        if settings.anchor:
            drift = policy.kl(batch.policy_of(self.first_policy)).mean()
            losses["anchor"] = settings.anchor * (1 - batch.progress) * drift
        return losses | batch.model_losses

    def update(self, batch: Batch) -> None:
        """Take one gradient step on the losses, and log how far the policy has moved."""
        is_warming_up = self.steps < self.settings.warm_up
        self.minimize(
            self.warm_up_optimizer if is_warming_up else self.optimizer, self.losses(batch)
        )
        with torch.no_grad():
            log_ratio = batch.policy.log_prob(batch.actions) - batch.old_action_log_probs
            change = log_ratio.expm1()
            self.log(
                entropy=batch.policy.entropy().mean(),
                approximate_kl=(change - log_ratio).mean(),
                clip_fraction=(change.abs() > self.settings.clip).float().mean(),
            )
