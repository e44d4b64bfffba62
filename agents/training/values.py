"""The critic in training, where a match needs two values for each seat.

A move decides so little of a match that its result teaches nothing but to put off losing. So the
policy learns from rounds, through a second head on the critic that only the trainer keeps. The
critic's own head still learns who wins the game, which search, advice and replays rely on.
"""

import copy

import torch
from torch import Tensor, nn

from ..players.critic import Critic, Seats, log_shares

# Places among the heads. Without a match there is one head, which is both.
GAME, ROUND = 0, -1


class ValueHeads:
    def __init__(self, critic: Critic, has_matches: bool):
        self._body = critic.score[:-1]
        self.extra = nn.ModuleList([copy.deepcopy(critic.score[-1])] if has_matches else [])
        self._heads = [critic.score[-1], *self.extra]

    def __len__(self) -> int:
        return len(self._heads)

    def __call__(self, seats: Seats) -> Tensor:
        """`[games, heads, 10]`: the logarithm of each seat's expected share."""
        hidden = self._body(seats.features)
        return torch.stack([log_shares(head(hidden), seats) for head in self._heads], dim=1)
