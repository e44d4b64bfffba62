"""Proximal policy optimization (Schulman and others, 2017), for a game of many seats.

Each iteration collects a rollout, estimates its advantages, and makes one pass of updates over it.
It differs from the paper in these ways:

- A game has one prize, so a value is a seat's expected share of the win, and the value loss is a
  cross-entropy. The critic sees all hands.
- Advantages and value targets have a lambda each, and the entropy bonus falls over the run.
- The loss has further terms: a log barrier, an unclipped one for moves that were not taken
  (afterstates), the model's auxiliary losses, and in fine-tuning a KL penalty to the first policy.
- Choosing to draw a card lowers a move's advantage a little.
- The optimizer is SOAP, with no gradient clipping. Processes average weights, not gradients.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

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
WITHOUT_CRITIC = {"warm_up": 524_288, "anchor": 1.5, "entropy": 0.01, "final_entropy": 0.003}


class PPO(Algorithm):
    """PPO with one epoch over each rollout. To change its objective, override `losses`."""

    acts: ClassVar[Literal["mostly-argmax", "sample", "argmax"]] = "mostly-argmax"
    trains_heads = allows_bfloat16 = True
    game_batches = 2  # so that the engine steps one while a GPU works on the other

    class Settings(Algorithm.Settings):
        draw_cost: float = 0.003  # of a whole win, taken from the move's advantage
        averaging: float = 0.12
        clip: float = setting(0.2, 0.001, 10, "how far a probability ratio may be from 1")
        entropy: float = setting(0.07, 0, 10, "the entropy bonus at the start")
        final_entropy: float = setting(0.0075, 0, 10, "the entropy bonus at the end")
        barrier: float = setting(0.1, 0, 10, "a log barrier on rare moves, relative to that bonus")
        advantage_lambda: float = setting(0.5, 0, 1, "lambda for advantages, per own decision")
        value_lambda: float = setting(0.9, 0, 1, "lambda for the critic's targets, per decision")
        afterstates: int = setting(4, 0, 16, "the most moves of a decision to try on copies")
        sync_every: int = setting(8, 1, 512, "updates between two averagings over processes")
        warm_up: int = setting(0, 0, 10**9, "the first steps, in which only the critic learns")
        anchor: float = setting(0, 0, 100, "a KL penalty to the first policy, falling to zero")

    @classmethod
    def defaults_for(cls, model: Model, start: str) -> Mapping[str, Any]:
        defaults: dict[str, float] = {} if start == "scratch" else dict(FINE_TUNING)
        if start == "policy":
            defaults |= WITHOUT_CRITIC
        if hasattr(model, "remember"):  # a copy would need a memory of its own
            defaults["anchor"] = 0
        if not model.suits_afterstates:
            defaults["afterstates"] = 0
        return defaults

    def setup(self) -> None:
        self.agent = ActorCritic(self.trainer)
        self.optimizer = self.make_optimizer(self.model, *self.agent.added_heads)
        if self.settings.warm_up:
            # A new critic needs the rate for training from scratch, 8 times that for fine-tuning.
            rate = min(8 * self.settings.learning_rate, 8e-3)
            critic = self.agent.critic_only()
            self.critic_optimizer = self.make_optimizer(*critic, learning_rate=rate)
        if self.settings.anchor:
            self.first_policy = self.copy_model()

    def iterate(self) -> None:
        """Play `horizon` decisions in every game, then update on one minibatch a timestep."""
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
            losses["anchor_kl"] = settings.anchor * (1 - batch.progress) * drift
        return losses | batch.model_losses

    def update(self, batch: Batch) -> None:
        """Take one gradient step on the losses, and log how far the policy has moved."""
        # Even a short run leaves the policy most of its budget.
        if self.steps < self.settings.warm_up and self.progress < 1 / 3:
            self.minimize(self.critic_optimizer, self.losses(batch))
        else:
            self.minimize(self.optimizer, self.losses(batch))
            if self.settings.warm_up:  # a new critic goes on needing the higher rate
                self.critic_optimizer.step()
        with torch.no_grad():
            log_ratio = batch.policy.log_prob(batch.actions) - batch.old_action_log_probs
            change = log_ratio.expm1()
            self.log(
                entropy=batch.policy.entropy().mean(),
                approximate_kl=(change - log_ratio).mean(),
                clip_fraction=(change.abs() > self.settings.clip).float().mean(),
            )
