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
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import GameBatch, layout
from uno_env.cards import RANK_COUNT, WILD, WILD_DRAW_FOUR
from uno_env.rules import CHOICES
from uno_env.support.arrays import Array
from uno_env.support.threads import run_in_parts

from ..layers import CPU, Layers, host_threads, staging
from .features import SEAT, size_of, write_seats
from .features.declared import column_of

SEAT_SIZE = size_of(SEAT)
_WRITE_UNCORRECTED = functools.partial(write_seats, False)
_BLUFF = column_of(SEAT, "moment") + column_of(SEAT["moment"], "is_bluffing")
_TOP_DRAW_FOUR = layout.TOP + RANK_COUNT + WILD_DRAW_FOUR - WILD
_CHALLENGES = CHOICES["wild_draw_four"].index("challenge")


def encode_seats(
    games: GameBatch,
    rows: Array,
    compact: Array,
    device: torch.device,
    kernel: Callable[..., None] = _WRITE_UNCORRECTED,
    size: int = SEAT_SIZE,
    bluff_column: int | None = None,
) -> Tensor:
    """Return a row of features for each seat of the games in `rows`.

    If `bluff_column` is given, that column gets the engine's own record of a bluff, in place of the
    kernel's guess.
    """
    players, movers = compact[:, layout.PLAYERS], games.to_move[rows]
    features = staging(device, int(players.sum()), size)
    seats = features.numpy()

    def write(part: slice) -> None:
        own = seats[int(players[: part.start or 0].sum()) : int(players[: part.stop].sum())]
        kernel(compact[part], rows[part], movers[part], games.hands, games.known, own)

    run_in_parts(write, len(compact), host_threads(device))
    if bluff_column is not None:
        seats[:, bluff_column] = 0
        seats[_bluffing_seats(games.was_bluff[rows], movers, compact), bluff_column] = 1
    return features.to(device, non_blocking=True)


def _bluffing_seats(was_bluff: Array, movers: Array, compact: Array) -> Array:
    """Return the places, among all these games' seats, of those that a challenge would catch."""
    players = compact[:, layout.PLAYERS].astype(np.int64)
    firsts, places = players.cumsum() - players, np.flatnonzero(was_bluff)
    seen = compact[places]
    is_open = (seen[:, _TOP_DRAW_FOUR] > 0) & (seen[:, layout.PENDING_DRAW] > 0)
    actors = (movers[places] + seen[:, layout.LAST_PLAYER] - 1) % players[places]
    can_be_challenged = is_open & (seen[:, layout.WILD_DRAW_FOUR] == _CHALLENGES)
    seats: Array = (firsts[places] + actors)[can_be_challenged]
    return seats


class AllHandsCritic(nn.Sequential):
    """An MLP that scores one seat from features of all the hands.

    It reads the corrected features if it has the buffer `corrected`.
    """

    corrected: Tensor | None

    def __init__(
        self,
        layers: Layers,
        width: int = 64,
        depth: int = 1,
        inputs: int = SEAT_SIZE,
        corrected: bool = True,
    ):
        score = layers.stack(inputs, *[width] * depth, width // 2)
        # Checkpoints fix the name.
        super().__init__(OrderedDict(score=score.append(layers.linear(width // 2, 1, 0.1))))
        self.register_buffer("corrected", torch.tensor(True, device=CPU) if corrected else None)

    def inputs(self, games: GameBatch, rows: Array, compact: Array, device: torch.device) -> Tensor:
        """Return the features that these weights read, as `Model.critic_inputs` does."""
        if self.corrected is None:
            return encode_seats(games, rows, compact, device)
        kernel = functools.partial(write_seats, True)
        return encode_seats(games, rows, compact, device, kernel, bluff_column=_BLUFF)

    def _load_from_state_dict(
        self, state_dict: Mapping[str, Any], prefix: str, *others: Any, **keywords: Any
    ) -> None:
        mark = torch.tensor(True, device=next(self.parameters()).device)
        self.corrected = mark if f"{prefix}corrected" in state_dict else None
        super()._load_from_state_dict(state_dict, prefix, *others, **keywords)
