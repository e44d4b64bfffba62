"""The centralized critic: each seat's chance of winning, from all the hands.

One small network scores each seat, and a softmax shares the win out among them. So every game
teaches it once for each seat, and a seat's hand counts even while others are to move. It is used
in training, and on the determinized games of a search.
"""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from uno_env import layout
from uno_env.support.arrays import Array
from uno_env.support.threads import run_in_parts

from ..layers import Layers, host_threads, staging
from .features import SEAT, size_of, write_seats

SEAT_SIZE = size_of(SEAT)


def encode_seats(
    compact: Array, rows: Array, movers: Array, hands: Array, known: Array, device: torch.device
) -> Tensor:
    """A row for each seat of those rows' games. `hands` and `known` are the whole batch's."""
    players = compact[:, layout.PLAYERS]
    features = staging(device, int(players.sum()), SEAT_SIZE)
    seats = features.numpy()

    def write(part: slice) -> None:
        own = seats[int(players[: part.start or 0].sum()) :]
        write_seats(compact[part], rows[part], movers[part], hands, known, own)

    run_in_parts(write, len(compact), host_threads(device))
    return features.to(device, non_blocking=True)


class AllHandsCritic(nn.Sequential):
    def __init__(self, layers: Layers, width: int = 64, depth: int = 1):
        score = layers.stack(SEAT_SIZE, *[width] * depth, width // 2)
        # Checkpoints fix the name.
        super().__init__(OrderedDict(score=score.append(layers.linear(width // 2, 1, 0.1))))
