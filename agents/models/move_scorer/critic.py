"""The centralized critic: each seat's chance of winning, from all the hands.

One small network scores each seat, and a softmax shares the win out among them. So every game
teaches it once for each seat, and a seat's hand counts even while others are to move. It is used
in training, and on the determinized games of a search.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import GameBatch, layout
from uno_env.cards import MAX_PLAYERS
from uno_env.support.arrays import Array

from ..layers import HOST_FLOATS, IMPOSSIBLE, Layers
from .features import SEAT, size_of, write_seats


class SeatFeatures(NamedTuple):
    features: Tensor  # a row for each seat of each game
    taken: Tensor  # [games, 10]


def encode_seats(
    games: GameBatch, rows: Array, observations: Array, device: torch.device
) -> SeatFeatures:
    """`observations` are the compact ones of the seats to move in those rows."""
    taken = np.arange(MAX_PLAYERS) < observations[:, layout.PLAYERS, None]
    features = torch.empty(
        int(taken.sum()), size_of(SEAT), pin_memory=device.type == "cuda", **HOST_FLOATS
    )
    write_seats(observations, rows, games.to_move[rows], games.hands, games.known, features.numpy())
    return SeatFeatures(features.to(device, non_blocking=True), torch.from_numpy(taken).to(device))


class Critic(nn.Module):
    def __init__(self, layers: Layers, width: int, depth: int):
        super().__init__()
        self.score = layers.stack(size_of(SEAT), *[width] * depth, width // 2)
        self.score.append(layers.linear(width // 2, 1, 0.1))

    def forward(self, seats: SeatFeatures) -> Tensor:
        """`[games, 10]`: the log-probability that each seat wins."""
        return log_shares(self.score(seats.features), seats)


def log_shares(scores: Tensor, seats: SeatFeatures) -> Tensor:
    """`[games, 10]`: a softmax over each game's seats, from a score for each."""
    logits = scores.new_full(seats.taken.shape, IMPOSSIBLE, dtype=torch.float32)
    return logits.masked_scatter(seats.taken, scores.float()).log_softmax(1)
