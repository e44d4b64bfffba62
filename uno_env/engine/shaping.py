"""Potential-based shaping for `reward="shaped"`, where the potential is a seat's lead.

Each step pays the change in the lead. A game's last step takes back all that shaping has paid, so
the return of a game with a winner is that of `reward="win"`.
"""

import numpy as np
from numba import types

from ..cards import MAX_PLAYERS
from ..support.arrays import Array
from ..support.jit import kernel, light_entry_point
from .accessors import game_in, seat_of
from .intrinsics import scratch
from .options import LOWEST_WINS, PARTNERS
from .state import NOBODY, State
from .table import team_size

CARD_WORTH = 1 / 16
# In a match, the target score is worth 1, and a card about what it scores.
POINTS_PER_CARD = 12
# Leads are rounded to multiples of 1 / _TICKS, which add up exactly, even in float32.
_TICKS = 2**16
_new_leads = scratch(types.float64, MAX_PLAYERS)


@kernel
def standing(game: State, seat: int) -> float:
    """Return how well a seat is doing: a cost per card held, plus its progress in a match."""
    if game.target_score == 0:
        return float(-CARD_WORTH * seat_of(game, seat).size)
    progress = min(seat_of(game, seat).score / game.target_score, 1.0)
    card_worth = min(CARD_WORTH, POINTS_PER_CARD / game.target_score)
    sign = -1 if game.scoring == LOWEST_WINS else 1
    return float(sign * progress - card_worth * seat_of(game, seat).size)


@kernel
def write_leads(game: State, leads: Array) -> None:
    """Write each seat's lead: its standing less the mean of the others'. Leads sum to zero."""
    total = 0.0
    if game.scoring == PARTNERS:  # the team's mean less the other team's
        for seat in range(game.players):
            total += (1 - 2 * (seat & 1)) * standing(game, seat) / team_size(game)
        for seat in range(game.players):
            leads[seat] = (1 - 2 * (seat & 1)) * np.rint(_TICKS * total) / _TICKS
        return
    for seat in range(game.players):
        leads[seat] = np.rint(_TICKS * standing(game, seat) / (game.players - 1)) / _TICKS
        total += leads[seat]
    for seat in range(game.players):
        leads[seat] = game.players * leads[seat] - total


@light_entry_point
def add_shaping(
    games: Array, outcomes: Array, rows: Array, done: Array, paid: Array, rewards: Array
) -> None:
    """Add the change in each seat's lead to `rewards`. Call this after `apply_actions`.

    `paid[row, seat]` holds what shaping has paid so far in that game, and is updated.
    """
    leads = _new_leads()
    for index, row in enumerate(rows):
        game = game_in(games, row)
        if not done[index]:
            write_leads(game, leads)
        # A truncated game takes nothing back, or stalling would refund the cost of drawing.
        is_cut_off = done[index] and outcomes[row, 0].winner == NOBODY
        for seat in range(game.players):
            lead = 0.0 if done[index] else leads[seat]
            rewards[index, seat] += 0.0 if is_cut_off else lead - paid[row, seat]
            paid[row, seat] = lead
