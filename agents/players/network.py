"""The network: a policy that scores each legal move with shared weights, and a critic."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import layout
from uno_env.cards import CARD_COUNT

from .critic import Critic
from .features import GUESSED_SIZE, MOVE_SIZE, PASSIVE_KINDS, SITUATION_SIZE, write_features
from .layers import HOST_FLOATS, IMPOSSIBLE, Layers
from .protocols import Array

_NO_HANDS = np.zeros((0, 2, CARD_COUNT), np.int8)
_NO_MOVERS = np.zeros(0, np.int64)


class Decisions(NamedTuple):
    """The features of a batch of decisions. Each has a row of `width` places for its moves."""

    situations: Tensor
    moves: Tensor
    next_hands: Tensor  # in training, what the policy is to guess
    rows: Tensor  # each move's decision
    places: Tensor
    players: Tensor
    actions: Array  # [decisions, width]: the action id at each place, or -1


def describe(
    observations: Array,
    masks: Array,
    hands: Array = _NO_HANDS,
    movers: Array = _NO_MOVERS,
    device: torch.device | None = None,
) -> Decisions:
    """Features from compact observations; with every seat's `hands`, what to guess as well."""
    pinned = device is not None and device.type == "cuda"
    count, move_count = len(observations), int(np.count_nonzero(masks))
    shapes = [(count, SITUATION_SIZE), (move_count, MOVE_SIZE), (len(hands), GUESSED_SIZE)]
    sizes = [rows * columns for rows, columns in shapes]
    # Two buffers hold everything, so a batch reaches a GPU in two transfers.
    floats = torch.empty(sum(sizes), pin_memory=pinned, **HOST_FLOATS)
    wholes = torch.empty(3 * move_count + count, dtype=torch.int64, device="cpu", pin_memory=pinned)

    def parts(floats: Tensor, wholes: Tensor) -> list[Tensor]:
        tables = map(Tensor.view, torch.split(floats, sizes), shapes)
        return [*tables, wholes[: 3 * move_count].view(3, move_count), wholes[3 * move_count :]]

    situations, moves, next_hands, ids, players = (part.numpy() for part in parts(floats, wholes))
    hands = np.ascontiguousarray(hands)
    write_features(observations, masks, hands, movers, situations, moves, ids, next_hands)
    players[:] = observations[:, layout.PLAYERS]
    actions = np.full((count, ids[1].max(initial=0) + 1), -1)
    actions[ids[0], ids[1]] = ids[2]
    sent = parts(floats.to(device, non_blocking=True), wholes.to(device, non_blocking=True))
    return Decisions(sent[0], sent[1], sent[2], sent[3][0], sent[3][1], sent[4], actions)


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
        # Players who draw at random hardly ever finish a game, so they would learn nothing.
        self.leaning = nn.Parameter(torch.zeros(MOVE_SIZE, **HOST_FLOATS))
        self.leaning.data[PASSIVE_KINDS] = -2.0
        self.guess = linear(width, 1 + GUESSED_SIZE, 0.1)
        self.critic = Critic(layers, half, shape.depth)

    def summarize(self, decisions: Decisions) -> Tensor:
        summary: Tensor = self.trunk(decisions.situations)
        return summary

    def log_policy(self, decisions: Decisions, summary: Tensor) -> Tensor:
        """`[decisions, width]`: the log-probability of the move at each place."""
        joined = self.move(decisions.moves)
        joined += self.context(summary).index_select(0, decisions.rows)
        scores: Tensor = (
            self.head(joined.relu_()).squeeze(1).float() + decisions.moves @ self.leaning
        )
        table = scores.new_full(decisions.actions.shape, IMPOSSIBLE)
        return table.index_put((decisions.rows, decisions.places), scores).log_softmax(1)

    def guesses(self, decisions: Decisions, summary: Tensor) -> tuple[Tensor, Tensor]:
        """From the observation alone: the log-odds of winning, and the next player's hand."""
        guessed = self.guess(summary).float()
        return guessed[:, 0] - (decisions.players - 1.0).log(), guessed[:, 1:]


def sample_places(probabilities: Array, rng: np.random.Generator) -> Array:
    """One place in each row, by its weight. A place with none is never drawn."""
    running = probabilities.cumsum(axis=1, dtype=np.float64)
    places: Array = (running <= rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
    return places
