"""Our move scorer as a MaskablePPO policy. Saved models name this module and class."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from uno_env import UnoError, layout
from uno_env.actions import ACTION_COUNT
from uno_env.policy import checked_compact_inputs
from uno_env.rules import CHOICES
from uno_env.support.arrays import Array

from ...models.move_scorer.encoding import DecisionFeatures
from ...models.move_scorer.network import DEPTH, WIDTH
from ...models.transfer import to_device
from .player import without_critic

# Far enough below any score to get no weight, and finite, so that 0 * log p stays 0.
IMPOSSIBLE = -1e4
_PARTNERS = CHOICES["scoring"].index("partners")


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """Our PPO's network, which scores each legal move, as a MaskablePPO policy.

    Pass the class to MaskablePPO, as in `MaskablePPO(MoveScoringPolicy, env)`, and set `width` and
    `depth` with `policy_kwargs`. It reads the raw view, which must not be normalized. Its values
    come from the observation alone, and not from our PPO's critic, which sees all hands.

    Args:
        observation_space: The environment's, which must be that of the raw view.
        action_space: The environment's.
        lr_schedule: The learning rate as a function of the remaining progress.
        width: The units in a hidden layer, from 8 to 4096.
        depth: The number of hidden layers of that width, from 1 to 8.
        lookahead: Whether the network is that of `move-scorer-4`, and not of `move-scorer-1`.

    Raises:
        UnoError: The observations are not the raw view's, or a size is out of its range.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = WIDTH,
        depth: int = DEPTH,
        lookahead: bool = False,
    ):
        if observation_space.shape != (layout.OBSERVATION_SIZE,):
            raise UnoError(
                f"MoveScoringPolicy works its features out from the {layout.OBSERVATION_SIZE} "
                f"numbers of the raw view, not from shape {observation_space.shape}. Make the "
                'environment with view="raw", or use "MlpPolicy".'
            )
        self._options: dict[str, Any] = {"width": width, "depth": depth, "lookahead": lookahead}
        super().__init__(observation_space, action_space, lr_schedule)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Choose an action for each observation.

        Args:
            obs: `[n, observation size]`, in the raw view.
            deterministic: Whether to take the likeliest action, and not a sampled one.
            action_masks: `[n, actions]`, nonzero for the legal actions. It is required.

        Returns:
            The actions, `[n]`, the values, `[n, 1]`, and the actions' log-probabilities, `[n]`.

        Raises:
            UnoError: `action_masks` is None.
        """
        ids, log_policy, values = self._evaluate(obs, action_masks)
        if deterministic:
            places = log_policy.argmax(1, keepdim=True)
        else:
            places = torch.multinomial(log_policy.exp(), 1)
        return ids.gather(1, places)[:, 0], values, log_policy.gather(1, places)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Evaluate actions under the current policy, for PPO's update.

        Args:
            obs: `[n, observation size]`, in the raw view.
            actions: `[n]`, the action ids that were taken.
            action_masks: `[n, actions]`, nonzero for the legal actions. It is required.

        Returns:
            The values, `[n, 1]`, the actions' log-probabilities, `[n]`, and the entropies, `[n]`.

        Raises:
            UnoError: `action_masks` is None.
        """
        ids, log_policy, values = self._evaluate(obs, action_masks)
        taken = log_policy.where(ids == actions[:, None], IMPOSSIBLE).amax(1)
        return values, taken, -(log_policy.exp() * log_policy).sum(1)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """Return the policy's distribution over the actions.

        Args:
            obs: A tensor, `[n, observation size]`, in the raw view.
            action_masks: `[n, actions]`, nonzero for the legal actions. It is required.

        Returns:
            A masked categorical distribution, whose probabilities are `[n, actions]`.

        Raises:
            UnoError: `action_masks` is None.
        """
        ids, log_policy, _ = self._evaluate(obs, action_masks)
        logits = log_policy.new_full((len(ids), ACTION_COUNT), IMPOSSIBLE)
        logits[torch.nonzero(ids >= 0)[:, 0], ids[ids >= 0]] = log_policy[ids >= 0]
        distribution: MaskableDistribution = self.action_dist.proba_distribution(logits)
        distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: Any) -> Tensor:
        """Return the value of each observation.

        Args:
            obs: A tensor, `[n, observation size]`, in the raw view.

        Returns:
            `[n, 1]`, the expected reward if a win pays 1 and a loss `-1 / (teams - 1)`.
        """
        decisions = self._encode(obs, np.zeros((len(obs), ACTION_COUNT)))
        return self._values(decisions, self.network.embed(decisions))

    def _build(self, lr_schedule: Schedule) -> None:
        # Stable-Baselines3 seeds torch's generator, so `seed=` decides the first weights.
        self.network = without_critic(**self._options, seed=int(torch.randint(2**62, ())))
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            **self._options,
        }

    def _evaluate(self, observations: Tensor, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Return the legal action ids (padded with -1), their log-probabilities, and values."""
        if masks is None:
            raise UnoError(
                "This policy needs action masks. Pass action_masks=..., and evaluate with the "
                "helpers in sb3_contrib.common.maskable."
            )
        given = masks.cpu().numpy() if isinstance(masks, Tensor) else masks
        legal = np.reshape(given, (len(observations), ACTION_COUNT)) != 0
        decisions, ids = self._encode(observations, legal), to_device(_packed(legal), self.device)
        embedding = self.network.embed(decisions)
        logits = self.network.logits(decisions, embedding).gather(1, ids.clamp(min=0))
        log_policy = logits.masked_fill(ids < 0, IMPOSSIBLE).log_softmax(1)
        return ids, log_policy, self._values(decisions, embedding)

    def _encode(self, observations: Tensor, legal: Array) -> DecisionFeatures:
        inputs = checked_compact_inputs(observations.cpu().numpy(), legal)
        return self.network.prepare(*inputs, self.device)

    def _values(self, decisions: DecisionFeatures, embedding: Tensor) -> Tensor:
        """Return the expected reward, if a win pays 1 and the losing teams share a reward of -1."""
        wins = self.network.predict(decisions, embedding)[0].sigmoid()
        has_partners = to_device(decisions.compact[:, layout.SCORING] == _PARTNERS, self.device)
        teams = decisions.players.masked_fill(has_partners, 2)
        return (wins - (1 - wins) / (teams - 1))[:, None]


def _packed(legal: Array) -> Array:
    """Return each row's legal action ids, padded with -1. Few of the actions ever are legal."""
    rows, actions = np.divmod(np.flatnonzero(legal), legal.shape[1])
    counts = np.bincount(rows, minlength=len(legal))
    ids = np.full((len(legal), max(1, counts.max(initial=0))), -1)
    ids[np.arange(ids.shape[1]) < counts[:, None]] = actions
    return ids
