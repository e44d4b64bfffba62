"""The network: a policy that scores each legal move with shared weights, and a critic."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import layout
from uno_env.cards import CARD_COUNT
from uno_env.support.arrays import Array

from ..layers import HOST_FLOATS, IMPOSSIBLE, Layers
from .critic import Critic
from .features import BELIEF, MOVE, PASSIVE_KINDS, SITUATION, size_of, write_features

SITUATION_SIZE, MOVE_SIZE, BELIEF_SIZE = map(size_of, (SITUATION, MOVE, BELIEF))
_NO_HANDS = np.zeros((0, 2, CARD_COUNT), np.int8)
_NO_MOVERS = np.zeros(0, np.int64)


class DecisionFeatures(NamedTuple):
    """The features of a batch of decisions. Each has a row of `width` places for its moves."""

    situations: Tensor
    moves: Tensor
    next_hands: Tensor  # in training, what its beliefs should be
    rows: Tensor  # each move's decision
    places: Tensor
    players: Tensor
    actions: Array  # [decisions, width]: the action id at each place, or -1


def encode_decisions(
    observations: Array,
    masks: Array,
    hands: Array = _NO_HANDS,
    movers: Array = _NO_MOVERS,
    device: torch.device | None = None,
) -> DecisionFeatures:
    """Features from compact observations; with every seat's `hands`, the beliefs' targets too."""
    pinned = device is not None and device.type == "cuda"
    count, move_count = len(observations), int(np.count_nonzero(masks))
    shapes = [(count, SITUATION_SIZE), (move_count, MOVE_SIZE), (len(hands), BELIEF_SIZE)]
    sizes = [rows * columns for rows, columns in shapes]
    # Two buffers hold everything, so a batch reaches a GPU in two transfers.
    floats = torch.empty(sum(sizes), pin_memory=pinned, **HOST_FLOATS)
    wholes = torch.empty(3 * move_count + count, dtype=torch.int64, device="cpu", pin_memory=pinned)

    def parts(floats: Tensor, wholes: Tensor) -> list[Tensor]:
        matrices = map(Tensor.view, torch.split(floats, sizes), shapes)
        return [*matrices, wholes[: 3 * move_count].view(3, move_count), wholes[3 * move_count :]]

    situations, moves, next_hands, ids, players = (part.numpy() for part in parts(floats, wholes))
    hands = np.ascontiguousarray(hands)
    write_features(observations, masks, hands, movers, situations, moves, ids, next_hands)
    players[:] = observations[:, layout.PLAYERS]
    actions = np.full((count, ids[1].max(initial=0) + 1), -1)
    actions[ids[0], ids[1]] = ids[2]
    sent = parts(floats.to(device, non_blocking=True), wholes.to(device, non_blocking=True))
    return DecisionFeatures(sent[0], sent[1], sent[2], sent[3][0], sent[3][1], sent[4], actions)


@dataclass(frozen=True)
class Shape:
    width: int = 128
    depth: int = 1


class Network(nn.Module):
    def __init__(self, shape: Shape, seed: int = 0):
        super().__init__()
        self.shape = shape
        layers = Layers(seed)
        linear, stack = layers.linear, layers.stack
        width, half, hidden = shape.width, shape.width // 2, [shape.width] * shape.depth
        self.trunk = stack(SITUATION_SIZE, *hidden)
        self.context = linear(width, half)
        self.move = linear(MOVE_SIZE, half, 2.0)
        self.head = stack(half, half // 2).append(linear(half // 2, 1, 0.01))
        # A bias for each move feature. It starts against drawing: players who draw at random
        # hardly ever finish a game. Checkpoints fix these attributes' names and their order.
        self.leaning = nn.Parameter(torch.zeros(MOVE_SIZE, **HOST_FLOATS))
        self.leaning.data[PASSIVE_KINDS] = -2.0
        self.guess = linear(width, 1 + BELIEF_SIZE, 0.1)
        self.critic = Critic(layers, half, shape.depth)

    def embed(self, decisions: DecisionFeatures) -> Tensor:
        embedding: Tensor = self.trunk(decisions.situations)
        return embedding

    def log_policy(self, decisions: DecisionFeatures, embedding: Tensor) -> Tensor:
        """`[decisions, width]`: the log-probability of the move at each place."""
        joined = self.move(decisions.moves)
        joined += self.context(embedding).index_select(0, decisions.rows)
        scores: Tensor = (
            self.head(joined.relu_()).squeeze(1).float() + decisions.moves @ self.leaning
        )
        logits = scores.new_full(decisions.actions.shape, IMPOSSIBLE)
        return logits.index_put((decisions.rows, decisions.places), scores).log_softmax(1)

    def predict(self, decisions: DecisionFeatures, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """The auxiliary heads: the log-odds of winning, and beliefs about the next hand."""
        outputs = self.guess(embedding).float()
        return outputs[:, 0] - (decisions.players - 1.0).log(), outputs[:, 1:]


def sample_places(probabilities: Array, rng: np.random.Generator) -> Array:
    """One place in each row, by its weight. A place with none is never drawn."""
    running = probabilities.cumsum(axis=1, dtype=np.float64)
    places: Array = (running <= rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
    return places
