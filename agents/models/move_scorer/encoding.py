"""Run the feature kernels on a batch, and put the columns that a network reads on its device."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uno_env import GameBatch, layout
from uno_env.cards import COLOR_COUNT, RANK_COUNT, WILD, WILD_DRAW_FOUR
from uno_env.rules import CHOICES
from uno_env.support.arrays import Array
from uno_env.support.threads import run_in_parts

from ..columns import Columns
from ..layers import host_threads
from ..transfer import Staging

# On a GPU the list of moves has room for this many a decision, or for a power of two times that.
_MOVES_A_DECISION = 8
_TOP_DRAW_FOUR = layout.TOP + RANK_COUNT + WILD_DRAW_FOUR - WILD
_CHALLENGES = CHOICES["wild_draw_four"].index("challenge")


class DecisionFeatures(NamedTuple):
    """The move scorer's input for a batch of decisions.

    On a GPU, batches must have the same shapes. So the list of moves is padded there, with copies
    of an action that is illegal in the first decision.
    """

    situations: Tensor  # a row for each decision
    moves: Tensor  # a row for each legal move
    rows: Tensor  # the index of each move's decision
    actions: Tensor  # each move's action id
    color_orders: Tensor  # [decisions, colors]: the order in which the features have the colors
    players: Tensor  # float, the seats at each decision's table
    uploaded_masks: Tensor  # bool [decisions, actions]; `calls.decisions_for` looks for this name
    compact: Array  # the int8 observations, on the host


def encode_decisions(
    kernel: Callable[..., None],
    situation_columns: Columns,
    move_columns: Columns,
    device: torch.device,
    compact: Array,
    masks: Array,
    *others: Array,
) -> DecisionFeatures:
    """Compute the features of compact observations and their legal moves, on `device`.

    `kernel` reads the observations, the masks and any `others`. It writes the situations, color
    orders, moves, rows and actions, and numbers the rows from its last argument on.
    """
    count, legal = len(compact), int(np.count_nonzero(masks))
    room = legal if device.type == "cpu" else _room_for(legal, count)
    staging = Staging(
        device,
        [
            ((count, len(situation_columns.read)), np.float32),
            ((room, len(move_columns.read)), np.float32),
            ((room,), np.int64),
            ((room,), np.int64),
            ((count, COLOR_COUNT), np.int64),
            ((count,), np.float32),
            (masks.shape, np.bool_),
        ],
    )
    situations, moves, rows, actions, orders, players, is_legal = staging.arrays

    def write(part: slice) -> None:
        first = int(np.count_nonzero(masks[: part.start or 0]))
        own = slice(first, first + np.count_nonzero(masks[part]))
        seen = (each[part] for each in (compact, masks, *others))
        with (
            situation_columns.writing(situations[part]) as whole_situations,
            move_columns.writing(moves[own]) as whole_moves,
        ):
            kernel(
                *seen, whole_situations, orders[part], whole_moves, rows[own], actions[own],
                part.start or 0,
            )  # fmt: skip

    run_in_parts(write, count, host_threads(device))
    players[:], is_legal[:] = compact[:, layout.PLAYERS], masks
    if room > legal:
        moves[legal:], rows[legal:], actions[legal:] = 0, 0, is_legal[0].argmin()
    return DecisionFeatures._make([*staging.upload(), compact])


def _room_for(moves: int, decisions: int) -> int:
    room = decisions * _MOVES_A_DECISION
    while room < moves:
        room *= 2
    return room


def encode_seats(
    kernel: Callable[..., None],
    columns: Columns,
    device: torch.device,
    games: GameBatch,
    rows: Array,
    compact: Array,
    bluff_column: int | None = None,
) -> Tensor:
    """Return a row of the critic's features for each seat of the games in `rows`, on `device`.

    If `bluff_column` is given, that column follows `games.was_bluff`, in place of what the kernel
    infers from the hand.
    """
    movers, ends = games.to_move[rows], compact[:, layout.PLAYERS].cumsum(dtype=np.int64)
    firsts = np.append(0, ends)  # of each game's seats, and their number at the end
    staging = Staging(device, [((int(firsts[-1]), len(columns.read)), np.float32)])
    (seats,) = staging.arrays

    def write(part: slice) -> None:
        start, stop, _ = part.indices(len(compact))
        with columns.writing(seats[firsts[start] : firsts[stop]]) as whole:
            kernel(compact[part], rows[part], movers[part], games.hands, games.known, whole)

    run_in_parts(write, len(compact), host_threads(device))
    if bluff_column is not None:
        bluffs, seat = _open_bluffs(games.was_bluff[rows], movers, compact)
        column = seats[:, columns.place_of(bluff_column)]
        column[:], column[firsts[bluffs] + seat] = 0, 1
    return staging.upload()[0]


def _open_bluffs(was_bluff: Array, movers: Array, compact: Array) -> tuple[Array, Array]:
    """Return the games in which a challenge would catch a bluff, and the seats that made those."""
    games = np.flatnonzero(was_bluff & (compact[:, layout.PENDING_DRAW] > 0))
    seen = compact[games]
    is_open = (seen[:, _TOP_DRAW_FOUR] > 0) & (seen[:, layout.WILD_DRAW_FOUR] == _CHALLENGES)
    seats = (movers[games] + seen[:, layout.LAST_PLAYER] - 1) % seen[:, layout.PLAYERS]
    return games[is_open], seats[is_open]
