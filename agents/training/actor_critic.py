"""The model in training, with its value heads and its optimizer.

A move decides so little of a match that its result teaches nothing but to put off losing. So the
policy learns from rounds, through a second head on the critic that only the trainer keeps. The
critic's own head still learns who wins the game, which search, advice and replays rely on.

Against a pool, the trainer also keeps a correction to each head for each role in `games.roles`.
That tells the critic whom it faces, whatever its inputs are.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..models import calls
from ..models.layers import Layers
from ..models.model import Model
from .ranks import Ranks

# Places among the value heads. Without a match there is one head, which is both.
GAME, ROUND = 0, -1


class ActorCritic:
    def __init__(self, network: Model, has_matches: bool, roles: int, ranks: Ranks):
        self.network, self.device, self._ranks = network, calls.device_of(network), ranks
        self._critic_body, game_head = calls.critic_parts(network)
        self.round_head = nn.ModuleList([copy.deepcopy(game_head)] if has_matches else [])
        self.heads = [game_head, *self.round_head]
        self.role_heads = nn.ModuleList(
            Layers(0).linear(game_head.in_features, roles, gain=0) for _ in self.heads if roles
        ).to(self.device)

        # All gradients are views of one buffer, so that the ranks exchange a single message.
        modules = (network, self.round_head, self.role_heads)
        parameters = [each for module in modules for each in module.parameters()]
        self.parameters = parameters = [each for each in parameters if each.requires_grad]
        sizes = [parameter.numel() for parameter in parameters]
        self._gradients = parameters[0].new_zeros(sum(sizes))
        for parameter, part in zip(parameters, torch.split(self._gradients, sizes), strict=True):
            parameter.grad = part.view_as(parameter)
        self.optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.99), eps=1e-7, fused=True)

    def log_values(self, seats: calls.Seats, roles: Tensor | None) -> Tensor:
        """`[games, heads, 10]`: the logarithm of each seat's expected share of the win."""
        with calls.calling(self.network, "its critic, which reads a row for each seat"):
            hidden = self._critic_body(seats.inputs)
            scores = [head(hidden) for head in self.heads]
            for place, head in enumerate(self.role_heads):
                assert roles is not None
                corrections = functional.pad(head(hidden), (1, 0))  # none in self-play
                scores[place] = scores[place] + corrections.gather(1, roles[:, None])
        return torch.stack([seats.log_shares(self.network, each) for each in scores], dim=1)

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        """One step of Adam, on gradients averaged over the ranks."""
        self._gradients.zero_()
        with calls.calling(self.network, "the backward pass"):
            torch.autograd.backward(loss)
        self._ranks.average(self._gradients)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
