"""The model in training, with its value heads and its optimizer.

A move decides so little of a match that its result teaches nothing but to put off losing. So the
policy learns from rounds, through a second head on the critic that only the trainer keeps. The
critic's own head still learns who wins the game, which search, advice and replays rely on.

Against a pool, the trainer also keeps a correction to each head for each role in `games.roles`.
That tells the critic whom it faces, whatever its inputs are.
"""

import contextlib
import copy
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from uno_env import GameBatch
from uno_env.support.arrays import Array

from ..models import calls
from ..models.layers import Layers, exactly, padded, sent
from ..models.model import Model
from ..models.move_scorer.critic import AllHandsCritic
from ..models.move_scorer.network import MoveScorer
from ..models.note_taker.network import NoteTaker
from ..models.weights import assign
from ..runs.ranks import Ranks
from .devices import precision, prefers_bfloat16
from .games import TrainingGames
from .soap import Optimizer

# Places among the value heads. Without a match there is one head, which is both.
GAME, ROUND = 0, -1


class ActorCritic:
    """A model with the extra value heads and the optimizer that only training needs.

    `has_matches` adds the head for rounds, `roles` is the number of corrections for each head, and
    `rotates` chooses SOAP over plain Adam.
    """

    def __init__(self, network: Model, has_matches: bool, roles: int, rotates: bool):
        self.network, self.device = network, calls.device_of(network)
        self._critic_body, game_head = calls.critic_parts(network)
        self._has_our_critic = isinstance(network.critic, AllHandsCritic)
        # The plain move scorers are too small to gain from bfloat16 on a CPU.
        self._is_padded = isinstance(network, NoteTaker)
        has_fixed_shapes = self._is_padded or not (
            isinstance(network, MoveScorer) or network.state_size
        )
        self.bfloat16 = prefers_bfloat16(self.device, has_fixed_shapes)
        self.round_head = nn.ModuleList([_copy_of(game_head)] if has_matches else [])
        self.heads = [game_head, *self.round_head]
        self.role_heads = nn.ModuleList(
            Layers(0).linear(game_head.in_features, roles, gain=0) for _ in self.heads if roles
        ).to(self.device)

        self.modules = nn.ModuleList([network, self.round_head, self.role_heads])
        self.optimizer = Optimizer(self.modules, rotates)

    def precision(self) -> AbstractContextManager[Any]:
        return precision(self.device, self.bfloat16)

    def seats(
        self, games: TrainingGames, rows: Array, batch: GameBatch, places: Array, compact: Array
    ) -> tuple[calls.Seats, Tensor | None]:
        """Return the arguments of `scores` for the games at `places` in `batch`.

        Those are the games `rows` of `games`, or copies of them.
        """
        seats = calls.seats_for(self.network, batch, places, compact, self.device)
        if is_told := isinstance(self.network, NoteTaker):
            NoteTaker.tell_critic(seats.inputs, sent(games.styles_by_seat(rows), self.device))
        return seats, sent(games.roles(rows, not is_told), self.device) if self.role_heads else None

    def scores(self, seats: calls.Seats, roles: Tensor | None) -> Tensor:
        """Return the critic's scores, `[seats of all games, heads]`.

        A softmax over a game's seats gives their shares of the win. Our own critic ends in float32,
        since two moves may differ by less than bfloat16 can tell.
        """
        with calls.Calling(self.network, "its critic, which reads a row for each seat"):
            hidden = self._hidden(seats.inputs)
            with self._critic_precision():
                scores = [head(hidden) for head in self.heads]
                if roles is not None:
                    for place, head in enumerate(self.role_heads):
                        corrections = functional.pad(head(hidden.float()), (1, 0))  # 0 in self-play
                        scores[place] = scores[place] + corrections.gather(1, roles[:, None])
        return torch.cat([seats.checked(self.network, each) for each in scores], dim=1)

    def _hidden(self, inputs: Tensor) -> Tensor:
        body: Callable[[Tensor], Tensor] = self._critic_body
        if self._is_padded:
            return body(padded(inputs))[: len(inputs)].float()
        with self._critic_precision():
            return body(inputs)

    def _critic_precision(self) -> AbstractContextManager[Any]:
        return exactly(self.device) if self._has_our_critic else contextlib.nullcontext()

    def minimize(
        self,
        outputs: Iterable[tuple[Tensor, Tensor]],
        losses: Iterable[Tensor],
        learning_rate: float,
    ) -> None:
        """Backpropagate, and take one step of the optimizer.

        `outputs` pairs each output of the network with the gradient of PPO's loss with respect to
        it. `losses` are the model's own scalar losses.
        """
        pairs = [(each, gradient.to(self.device, non_blocking=True)) for each, gradient in outputs]
        pairs += [(loss, torch.ones_like(loss)) for loss in losses]
        with calls.Calling(self.network, "the backward pass"):
            tensors, gradients = zip(*(p for p in pairs if p[0].requires_grad), strict=True)
            torch.autograd.backward(tensors, gradients)
        self.optimizer.step(learning_rate)

    @torch.no_grad()
    def average_weights(self, ranks: Ranks) -> None:
        """Average the weights over all ranks, with one all-reduce."""
        if ranks.count > 1:
            parameters = self.optimizer.parameters
            weights = torch.cat([each.to_dense().flatten() for each in parameters])
            weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
            ranks.average(weights)
            means = torch.split(weights, [each.numel() for each in parameters])
            for parameter, mean in zip(parameters, means, strict=True):
                same_kind = mean if parameter.is_complex() else mean.real
                assign(parameter, same_kind.view(parameter.shape).to(parameter.dtype))


def _copy_of(layer: nn.Linear) -> nn.Linear:
    """Copy a layer, even one whose weight is computed by a hook, which `deepcopy` alone refuses."""
    computed = [each for each in vars(layer).values() if isinstance(each, Tensor)]
    return copy.deepcopy(layer, {id(each): each.detach().clone() for each in computed})
