"""The centralized critic: each seat's chance of winning, from all the hands.

One small network scores each seat, and a softmax shares the win out among them. So every game
teaches it once for each seat, and a seat's hand counts even while others are to move. It is used
in training, and on the determinized games of a search.

Its features have two versions, and weights always get the one that they were trained with. The
first guesses a bluff from the hand, and its count of ranks held in two colors depends on the order
of the colors. The second, called *corrected*, has neither fault.
"""

import functools
from collections import OrderedDict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import GameBatch
from uno_env.support.arrays import Array

from ..columns import Columns, ReadsColumns
from ..layers import CPU, Layers
from .encoding import encode_seats
from .features import SEAT, size_of, write_seats
from .features.declared import column_of

_BLUFF = column_of(SEAT, "moment") + column_of(SEAT["moment"], "is_bluffing")


class AllHandsCritic(ReadsColumns, nn.Sequential):
    """An MLP that scores one seat from a `record` of features of all the hands.

    It reads the corrected features if it has the buffer `corrected`.
    """

    corrected: Tensor | None

    def __init__(
        self,
        layers: Layers,
        width: int = 64,
        depth: int = 1,
        record: np.dtype[Any] = SEAT,
        corrected: bool = True,
    ):
        score = layers.stack(size_of(record), *[width] * depth, width // 2)
        # Checkpoints fix the name.
        super().__init__(OrderedDict(score=score.append(layers.linear(width // 2, 1, 0.1))))
        self.register_buffer("corrected", torch.tensor(True, device=CPU) if corrected else None)
        self.seat_columns = Columns(record, "score.0.weight")

    def inputs(self, games: GameBatch, rows: Array, compact: Array, device: torch.device) -> Tensor:
        """Return the features that these weights read, as `Model.critic_inputs` does."""
        kernel = functools.partial(write_seats, self.corrected is not None)
        bluff = None if self.corrected is None else _BLUFF
        return encode_seats(kernel, self.seat_columns, device, games, rows, compact, bluff)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *others: Any, **keywords: Any
    ) -> None:
        mark = torch.ones((), dtype=torch.bool, device=next(self.parameters()).device)
        self.corrected = mark if f"{prefix}corrected" in state_dict else None
        super()._load_from_state_dict(state_dict, prefix, *others, **keywords)
