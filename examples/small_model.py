"""A small actor and critic on the canonical view, for the TorchRL and RLlib examples."""

import torch
from torch import nn

from uno_env import CANONICAL_FIELDS
from uno_env.actions import ACTION_COUNT


class Actor(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Linear(CANONICAL_FIELDS.size, 64), nn.Tanh(), nn.Linear(64, ACTION_COUNT)
        )

    @torch.no_grad()
    def act(self, observations, masks, rng):
        """Choose an action for each row, so that `CanonicalPlayer` can wrap this network."""
        logits = self(torch.as_tensor(observations))
        return logits.masked_fill(torch.as_tensor(masks) == 0, -torch.inf).argmax(1).numpy()


class Critic(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(CANONICAL_FIELDS.size, 64), nn.Tanh(), nn.Linear(64, 1))
