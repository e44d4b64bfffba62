"""`Batch`: one minibatch of a rollout with the networks' outputs, from which a loss is written."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..models import calls
from ..models.model import Model, Targets
from .actor_critic import ActorCritic
from .decisions import Decisions
from .distribution import MaskedCategorical, masked_categorical
from .estimates import Estimates
from .rollouts import Rollout


@dataclass(frozen=True)
class Batch:
    """A minibatch of `n` decisions, with the network's outputs for it, all on its device.

    Actions are numbered as in the model's view. In `[n, actions]` log-probabilities an illegal
    action has -1e9, so that it has a probability of 0 and gives no NaN in a product.

    Attributes:
        policy: This policy's distribution, with gradients. Its `log_prob(actions)`, `entropy()` and
            `kl(other)` return `[n]`, and cost less than the same from `log_probs`.
        actions: `[n]`, the actions that were taken.
        old_action_log_probs: `[n]`, their log-probabilities when they were taken.
        advantages: `[n]`, scaled to a root mean square near 1. With afterstates, they are only the
            part that `afterstates` does not explain.
        value_logits: `[games, heads, seats]`, with gradients. Their softmax is the critic's values.
        returns: `[games, heads, seats]`, each seat's share of the win, as a lambda-return.
        afterstates: The likely moves and their gains by the critic, each `[n, slots]`, or None.
        model_losses: Those of the model's `forward_with_losses`.
        progress: The share of the run's budget that is used, from 0 to 1.
    """

    policy: MaskedCategorical
    actions: Tensor
    old_action_log_probs: Tensor
    advantages: Tensor
    value_logits: Tensor
    returns: Tensor
    afterstates: tuple[Tensor, ...] | None
    model_losses: dict[str, Tensor]
    progress: float
    # Most losses need neither of these, so they are gathered on demand.
    _decisions: Callable[[], Decisions]
    _old_logits: Callable[[], Tensor]

    @functools.cached_property
    def decisions(self) -> Decisions:
        """What the seats saw, with their `observations`."""
        return self._decisions()

    @functools.cached_property
    def old_policy(self) -> MaskedCategorical:
        """The distribution of the policy that played."""
        return masked_categorical(self._old_logits(), self.masks)

    @property
    def masks(self) -> Tensor:
        """The legal actions, boolean `[n, actions]`."""
        return self.policy.masks

    @property
    def log_probs(self) -> Tensor:
        """This policy's log-probabilities, `[n, actions]`, with gradients."""
        return self.policy.log_probs

    @property
    def old_log_probs(self) -> Tensor:
        """The log-probabilities of the policy that played, `[n, actions]`."""
        return self.old_policy.log_probs

    @torch.no_grad()
    def policy_of(self, model: Model) -> MaskedCategorical:
        """Return another network's distribution on the same decisions, without gradients."""
        return masked_categorical(self.decisions.logits_of(model), self.masks)

    def log_probs_of(self, model: Model) -> Tensor:
        """Return another network's log-probabilities, `[n, actions]`, without gradients."""
        return self.policy_of(model).log_probs


def forward_minibatch(
    agent: ActorCritic, rollout: Rollout, estimates: Estimates, step: int
) -> Batch:
    """Run the policy and the critic, with gradients, on one of a rollout's `horizon` minibatches.

    That is one step of every game. Those decisions are independent, so rows need no shuffling.
    """
    with agent.precision():
        inputs, rows = rollout.policy_minibatch(step, agent)

        def take(column: Tensor) -> Tensor:
            return column[rows].flatten(0, 1)

        played = rollout.uploaded
        targets = Targets(
            take(estimates.wins),
            take(played.actions),
            take(played.habits),
            take(played.is_reference),
            take(played.hands),
            None if played.card_ids is None else take(played.card_ids),
        )
        logits, model_losses = calls.logits_and_losses(agent.network, inputs, targets)
        value_logits = agent.value_logits(rollout.critic_inputs[step])
    return Batch(
        policy=masked_categorical(logits, inputs.masks),
        actions=targets.actions,
        old_action_log_probs=take(played.log_probs),
        advantages=take(estimates.advantages),
        value_logits=value_logits,
        returns=estimates.returns[step],
        afterstates=estimates.afterstates and tuple(map(take, estimates.afterstates)),
        model_losses=model_losses,
        progress=agent.trainer.progress,
        _decisions=lambda: rollout.decisions_at(rows),
        _old_logits=lambda: rollout.logits_at(rows),
    )
