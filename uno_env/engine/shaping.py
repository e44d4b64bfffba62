"""`reward="shaped"`: each step pays the change in a seat's lead, and the last takes it back."""

import numpy as np

from ..cards import MAX_PLAYERS
from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .options import LOWEST_WINS, PARTNERS
from .state import NOBODY, State
from .table import team_size

CARD_WORTH = 1 / 16
# In a match, the target score is worth 1, and a card about what it scores.
POINTS_PER_CARD = 12
# Whole numbers of ticks add up without rounding, in float32 too.
_TICKS = 2**16


@kernel
def standing(game: State, seat: int) -> float:
    if game.target_score == 0:
        return float(-CARD_WORTH * game.sizes[seat])
    progress = min(game.scores[seat] / game.target_score, 1.0)
    card_worth = min(CARD_WORTH, POINTS_PER_CARD / game.target_score)
    sign = -1 if game.scoring == LOWEST_WINS else 1
    return float(sign * progress - card_worth * game.sizes[seat])


@kernel
def write_leads(game: State, leads: Array) -> None:
    """Each seat's standing less the mean of the others'. They sum to zero."""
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


@entry_point
def add_shaping(
    games: Array, outcomes: Array, rows: Array, done: Array, paid: Array, rewards: Array
) -> None:
    """Call this after `step_games`. `paid` holds what shaping has paid so far in each game."""
    leads = np.empty(MAX_PLAYERS)
    for place, row in enumerate(rows):
        game = games[row]
        if done[place]:
            leads[:] = 0
        else:
            write_leads(game, leads)
        # Whoever stalls until the cut-off must not be handed back what drawing cost.
        is_cut_off = done[place] and outcomes[row].winner == NOBODY
        for seat in range(game.players):
            rewards[place, seat] += 0.0 if is_cut_off else leads[seat] - paid[row, seat]
            paid[row, seat] = leads[seat]
