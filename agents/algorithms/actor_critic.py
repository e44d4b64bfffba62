"""The model in training, with the value heads that only the trainer needs.

A match's result depends too weakly on one move to train a policy, which would learn only to stall.
So advantages come from the results of rounds, through a second value head. The critic's own head
still learns who wins the match, which search, advice and replays rely on.

Against a pool of opponents, each head also gets a learned offset for each seat's role: which
entry of the pool the game is against, and on which side. So any critic can tell whom it faces.
"""

import copy
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uno_env import GameBatch
from uno_env.support.arrays import Array

from ..models import calls
from ..models.layers import Layers, without_autocast
from ..models.model import layers_of
from ..models.transfer import to_device
from .devices import precision
from .games import TrainingGames
from .trainer import Trainer

# Indices of the value heads. Without a match there is one head, which is both.
GAME, ROUND = 0, -1
# The logit of an empty seat. It is finite, so that 0 * log p is 0 and not NaN.
_EMPTY_SEAT = -1e9


class CriticInputs(NamedTuple):
    """Some games, as the critic and its heads read them."""

    seats: calls.Seats
    roles: Tensor | None  # each seat's, against a pool
    most_seats: int  # at any table of the run
    places: Tensor | None  # of the seats, among `most_seats` for each game, if some have fewer


class ActorCritic:
    """The trainer's model, with the value heads that its games need.

    Attributes:
        added_heads: The modules beside the model that are to be trained with it.
    """

    def __init__(self, trainer: Trainer):
        self.trainer, self.network, games = trainer, trainer.model, trainer.games[0]
        game_head = calls.critic_head(self.network)
        self.round_head = nn.ModuleList([_copy_of(game_head)] if games.has_matches else [])
        self.heads = [game_head, *self.round_head]
        inputs, roles = game_head.in_features, games.role_count
        self.role_heads = nn.ModuleList(
            Layers(0).linear(inputs, roles, gain=0) for _ in self.heads if roles
        ).to(self.device)
        self.added_heads = self.round_head, self.role_heads

    def critic_only(self) -> list[nn.Module]:
        """Return the layers that compute values, without any that the policy shares."""
        named = self.network.named_parameters(remove_duplicate=False)
        of_policy = {each for name, each in named if not name.startswith("critic.")}
        layers = layers_of(self.network.critic)
        own = [layer for layer in layers if of_policy.isdisjoint(layer.parameters())]
        return [*own, *self.added_heads]

    @property
    def device(self) -> torch.device:
        return self.trainer.device

    def precision(self) -> AbstractContextManager[Any]:
        """Return the context in which to call the network: autocast, if it trains in bfloat16."""
        return precision(self.device, self.trainer.bfloat16)

    def critic_inputs(
        self, games: TrainingGames, rows: Array, batch: GameBatch, batch_rows: Array, compact: Array
    ) -> CriticInputs:
        """Return the critic's input for `batch_rows` of `batch`, whose movers observe `compact`.

        Those are the `rows` of `games`, or copies of them in another batch.
        """
        knows_habits = hasattr(self.network, "condition_critic")
        habits = games.styles_by_seat(rows) if knows_habits else None
        seats = calls.seats_for(self.network, batch, batch_rows, compact, self.device, habits)
        roles = None
        if self.role_heads:
            roles = to_device(games.roles(rows, knows_habits), self.device)
        most_seats, places = games.batch.players, None
        if (seats.players < most_seats).any():
            is_taken = np.arange(most_seats) < seats.players[:, None]
            places = to_device(np.flatnonzero(is_taken), self.device)
        return CriticInputs(seats, roles, most_seats, places)

    def value_logits(self, inputs: CriticInputs) -> Tensor:
        """Return `[games, heads, seats]` scores, whose softmax is each seat's share of the win."""
        seats, roles, most_seats, places = inputs
        with calls.Calling(self.network, "its critic, which reads a row for each seat"):
            hidden = self.network.run_critic_body(seats.inputs)
            # Two moves may differ in value by less than bfloat16 can tell.
            with without_autocast(self.device):
                scores = [head(hidden.to(self.heads[GAME].weight.dtype)) for head in self.heads]
                if roles is not None:
                    for index, head in enumerate(self.role_heads):
                        offsets = functional.pad(head(hidden.float()), (1, 0))  # 0 in self-play
                        scores[index] = scores[index] + offsets.gather(1, roles[:, None])
        by_seat = torch.cat([seats.checked(self.network, each) for each in scores], dim=1)
        games = len(seats.players)
        if places is not None:
            padding = by_seat.new_full((games * most_seats, len(scores)), _EMPTY_SEAT)
            by_seat = padding.index_copy(0, places, by_seat)
        return by_seat.view(games, most_seats, len(scores)).transpose(1, 2)

    def values(self, inputs: CriticInputs) -> Tensor:
        """Return each seat's share of the win, `[games, heads, seats]`."""
        # Torch's softmax is several times faster along so short an axis if that is the first.
        return self.value_logits(inputs).permute(2, 1, 0).softmax(0).permute(2, 1, 0)


def _copy_of(layer: nn.Linear) -> nn.Linear:
    """Copy a layer, even one whose weight is computed by a hook, which `deepcopy` alone refuses."""
    computed = [each for each in vars(layer).values() if isinstance(each, Tensor)]
    return copy.deepcopy(layer, {id(each): each.detach().clone() for each in computed})
