"""The centralized critic: each seat's chance of winning, from all the hands.

One small network scores each seat, and a softmax shares the win out among them. So every game
teaches it once for each seat, and a seat's hand counts even while others are to move. It is used
in training, and on the determinized games of a search.
"""

from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn

from uno_env import GameBatch, layout
from uno_env.support.arrays import Array
from uno_env.support.threads import run_in_parts

from ..layers import Layers, host_threads, staging
from .features import SEAT, size_of, write_seats

SEAT_SIZE = size_of(SEAT)


def encode_seats(
    games: GameBatch,
    rows: Array,
    compact: Array,
    device: torch.device,
    kernel: Callable[..., None] = write_seats,
    size: int = SEAT_SIZE,
) -> Tensor:
    """A row for each seat of those rows' games."""
    players, movers = compact[:, layout.PLAYERS], games.to_move[rows]
    features = staging(device, int(players.sum()), size)
    seats = features.numpy()

    def write(part: slice) -> None:
        own = seats[int(players[: part.start or 0].sum()) : int(players[: part.stop].sum())]
        kernel(compact[part], rows[part], movers[part], games.hands, games.known, own)

    run_in_parts(write, len(compact), host_threads(device))
    return features.to(device, non_blocking=True)


class AllHandsCritic(nn.Sequential):
    def __init__(self, layers: Layers, width: int = 64, depth: int = 1, inputs: int = SEAT_SIZE):
        score = layers.stack(inputs, *[width] * depth, width // 2)
        # Checkpoints fix the name.
        super().__init__(OrderedDict(score=score.append(layers.linear(width // 2, 1, 0.1))))
