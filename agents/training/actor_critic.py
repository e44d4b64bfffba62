"""The network in training, with its value heads and its optimizer.

A move decides so little of a match that its result teaches nothing but to put off losing. So the
policy learns from rounds, through a second head on the critic that only the trainer keeps. The
critic's own head still learns who wins the game, which search, advice and replays rely on.
"""

import copy

import torch
from torch import Tensor, nn

from ..models.move_scorer.critic import SeatFeatures, log_shares
from ..models.move_scorer.network import Network
from .ranks import Ranks

# Places among the value heads. Without a match there is one head, which is both.
GAME, ROUND = 0, -1


class ActorCritic:
    def __init__(self, network: Network, has_matches: bool, ranks: Ranks):
        self.network, self.device, self._ranks = network, network.move.weight.device, ranks
        self._critic_body, game_head = network.critic.score[:-1], network.critic.score[-1]
        self.round_head = nn.ModuleList([copy.deepcopy(game_head)] if has_matches else [])
        self.heads = [game_head, *self.round_head]

        # All gradients are views of one buffer, so that the ranks exchange a single message.
        parameters = [*network.parameters(), *self.round_head.parameters()]
        sizes = [parameter.numel() for parameter in parameters]
        self._gradients = parameters[0].new_zeros(sum(sizes))
        for parameter, part in zip(parameters, torch.split(self._gradients, sizes), strict=True):
            parameter.grad = part.view_as(parameter)
        self.optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.99), eps=1e-7, fused=True)

    def log_values(self, seats: SeatFeatures) -> Tensor:
        """`[games, heads, 10]`: the logarithm of each seat's expected share of the win."""
        hidden = self._critic_body(seats.features)
        return torch.stack([log_shares(head(hidden), seats) for head in self.heads], dim=1)

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        """One step of Adam, on gradients averaged over the ranks."""
        self._gradients.zero_()
        torch.autograd.backward(loss)
        self._ranks.average(self._gradients)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
