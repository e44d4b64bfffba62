"""The network: a policy that scores each legal move with shared weights, and a critic."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import layout
from uno_env.cards import CARD_COUNT, MAX_PLAYERS

from .features import (
    GUESSED_SIZE,
    HIDDEN_SIZE,
    MOVE_SIZE,
    PASSIVE_KINDS,
    SITUATION_SIZE,
    write_features,
)
from .protocols import Array

# Far enough below any score to get no weight, and finite, so that 0 * log p stays 0.
IMPOSSIBLE = -1e4
_NO_HANDS = np.zeros((0, 2, CARD_COUNT), np.int8)
_NO_MOVERS = np.zeros(0, np.int64)


class Decisions(NamedTuple):
    """The features of a batch of decisions. Each has a row of `width` places for its moves."""

    situations: Tensor
    moves: Tensor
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
    """Features from compact observations; with every seat's `hands`, the critic's as well."""
    pinned = device is not None and device.type == "cuda"
    count, move_count = len(observations), int(np.count_nonzero(masks))
    columns = SITUATION_SIZE + (HIDDEN_SIZE if len(hands) else 0)
    # Two buffers hold everything, so a batch reaches a GPU in two transfers.
    floats = torch.empty(count * columns + move_count * MOVE_SIZE, pin_memory=pinned)
    wholes = torch.empty(3 * move_count + count, dtype=torch.int64, pin_memory=pinned)

    def parts(floats: Tensor, wholes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return (
            floats[: count * columns].view(count, columns),
            floats[count * columns :].view(move_count, MOVE_SIZE),
            wholes[: 3 * move_count].view(3, move_count),
            wholes[3 * move_count :],
        )

    situations, moves, ids, players = (part.numpy() for part in parts(floats, wholes))
    write_features(observations, masks, np.ascontiguousarray(hands), movers, situations, moves, ids)
    players[:] = observations[:, layout.PLAYERS]
    actions = np.full((count, ids[1].max(initial=0) + 1), -1)
    actions[ids[0], ids[1]] = ids[2]
    sent = parts(floats.to(device, non_blocking=True), wholes.to(device, non_blocking=True))
    return Decisions(sent[0], sent[1], sent[2][0], sent[2][1], sent[3], actions)


def seats_in_turn(observations: Array, movers: Array) -> Array:
    """`[n, 10]`: the seat that each of the critic's outputs is about. Empty seats come last."""
    players = observations[:, layout.PLAYERS, None].astype(np.int64)
    direction = 1 - 2 * observations[:, layout.COUNTERCLOCKWISE, None].astype(np.int64)
    turns = np.arange(MAX_PLAYERS)
    return np.where(turns < players, (movers[:, None] + direction * turns) % players, turns)


def by_seat(in_turn: Array, seats: Array) -> Array:
    """The critic's outputs, rearranged so that the column is the seat."""
    values = np.empty_like(in_turn)
    np.put_along_axis(values, seats, in_turn, axis=1)
    return values


@dataclass(frozen=True)
class Shape:
    width: int
    depth: int


class Network(nn.Module):
    def __init__(self, shape: Shape, seed: int = 0):
        super().__init__()
        self.shape = shape
        generator = torch.Generator().manual_seed(seed)

        def linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
            # Built without values first, since the stock start draws on the global generator.
            layer = nn.Linear(inputs, outputs, device="meta")
            weight = torch.randn(outputs, inputs, generator=generator) * gain / inputs**0.5
            layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(torch.zeros(outputs))
            return layer

        def stack(*sizes: int) -> nn.Sequential:
            layers: list[nn.Module] = []
            for inputs, outputs in zip(sizes, sizes[1:], strict=False):  # noqa: RUF007
                layers += [linear(inputs, outputs, 2**0.5), nn.ReLU(inplace=True)]
            return nn.Sequential(*layers)

        width, half, hidden = shape.width, shape.width // 2, [shape.width] * shape.depth
        self.trunk = stack(SITUATION_SIZE, *hidden)
        self.context = linear(width, half)
        self.move = linear(MOVE_SIZE, half, 2.0)
        self.head = stack(half, half // 2).append(linear(half // 2, 1, 0.01))
        # Players who draw at random hardly ever finish a game, so they would learn nothing.
        self.leaning = nn.Parameter(torch.zeros(MOVE_SIZE))
        self.leaning.data[PASSIVE_KINDS] = -2.0
        self.guess = linear(width, 1 + GUESSED_SIZE, 0.1)
        self.critic = stack(SITUATION_SIZE + HIDDEN_SIZE, *hidden, half)
        self.critic.append(linear(half, MAX_PLAYERS, 0.1))

    def summarize(self, decisions: Decisions) -> Tensor:
        summary: Tensor = self.trunk(decisions.situations[:, :SITUATION_SIZE])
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

    def log_values(self, decisions: Decisions) -> Tensor:
        """The critic's log-probability that each seat wins, in turn order from the mover."""
        scores = self.critic(decisions.situations).float()
        empty = torch.arange(MAX_PLAYERS, device=scores.device) >= decisions.players[:, None]
        log_chances: Tensor = scores.masked_fill(empty, IMPOSSIBLE).log_softmax(1)
        return log_chances


def sample_places(probabilities: Array, rng: np.random.Generator) -> Array:
    """One place in each row, by its weight. A place with none is never drawn."""
    running = probabilities.cumsum(axis=1, dtype=np.float64)
    places: Array = (running <= rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
    return places
