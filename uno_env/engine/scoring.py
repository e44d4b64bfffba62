"""The end of a round, scores and rewards (rules 19 to 21)."""

import numpy as np

from .. import events
from ..actions import PHASE_OVER
from ..cards import CARD_COUNT, POINTS
from ..layout import MAX_ENTRY
from ..support.arrays import Array
from ..support.jit import kernel
from .asking import end_game
from .deal import deal_next_round
from .hands import draw_cards
from .options import LOWEST_WINS, PARTNERS
from .state import NOBODY, State
from .table import are_partners, next_seat, team_size
from .tape import tell

_POINTS = np.array(POINTS, np.int32)
POINTS_PER_REWARD = 100


@kernel
def hand_points(game: State, seat: int) -> int:
    points = 0
    for card in range(CARD_COUNT):
        points += game.hands[seat, card] * _POINTS[card]
    return points


@kernel
def publish_scores(game: State) -> None:
    if game.target_score:
        for seat in range(game.players):
            game.score_percents[seat] = min(100 * game.scores[seat] // game.target_score, MAX_ENTRY)


@kernel
def score_round(game: State, winner: int) -> None:
    """Rule 20."""
    total = 0
    for seat in range(game.players):
        points = 0 if are_partners(game, seat, winner) else hand_points(game, seat)
        total += points
        game.round_points[seat] = -points
        game.scores[seat if game.scoring == LOWEST_WINS else winner] += points
        if game.scoring == LOWEST_WINS and seat != winner:
            tell(game, events.SCORE, seat, NOBODY, points)
    if game.scoring != LOWEST_WINS:
        tell(game, events.SCORE, winner, NOBODY, total)
    game.round_points[winner] = total
    if game.scoring == PARTNERS:
        for seat in range(game.players):
            has_won = are_partners(game, seat, winner)
            game.round_points[seat] = total if has_won else -total
            game.scores[seat] = game.scores[winner] if has_won else game.scores[seat]
    game.points[winner] += total
    game.rounds += 1
    game.round_just_ended = True
    publish_scores(game)


@kernel
def match_winner(game: State, round_winner: int) -> int:
    """Rule 21. NOBODY while the match goes on."""
    if game.target_score == 0:
        return round_winner
    if game.scoring != LOWEST_WINS:
        return round_winner if game.scores[round_winner] >= game.target_score else NOBODY
    lowest, tied, reached = 0, False, game.scores[0] >= game.target_score
    for seat in range(1, game.players):
        reached |= game.scores[seat] >= game.target_score
        if game.scores[seat] <= game.scores[lowest]:
            lowest, tied = seat, game.scores[seat] == game.scores[lowest]
    return lowest if reached and not tied else NOBODY


@kernel
def finish_round(game: State, round_winner: int) -> None:
    """Rule 19."""
    tell(game, events.OUT, round_winner)
    draw_cards(game, next_seat(game, round_winner), game.pending_draw)
    close_round(game, round_winner)


@kernel
def finish_by_running_out(game: State) -> None:
    """The smallest hand wins, and of several the first after the seat that could not draw."""
    stuck = game.stuck - 1
    winner = seat = next_seat(game, stuck)
    while seat != stuck:
        seat = next_seat(game, seat)
        if game.sizes[seat] < game.sizes[winner]:
            winner = seat
    tell(game, events.RUN_OUT, stuck, winner)
    close_round(game, winner)


@kernel
def close_round(game: State, round_winner: int) -> None:
    game.pending_draw = game.stuck = 0
    score_round(game, round_winner)
    winner = match_winner(game, round_winner)
    if winner == NOBODY:
        deal_next_round(game)
    else:
        end_game(game, winner)


@kernel
def finish_by_forfeit(game: State) -> None:
    """No rule of the game, but a tournament's: the seat to move has failed to. Nobody scores."""
    for seat in range(game.players):
        game.round_points[seat] = 0
    game.round_just_ended = True
    tell(game, events.FORFEIT, game.to_move)
    end_game(game, game.conceded_to - 1)
    game.conceded_to = 0


@kernel
def add_rewards(game: State, pay_points: bool, rewards: Array) -> None:
    """Add what the round that just ended pays."""
    team = team_size(game)
    for seat in range(game.players):
        if pay_points:
            rewards[seat] += game.round_points[seat] / (POINTS_PER_REWARD * team)
        elif game.phase == PHASE_OVER:
            has_won = are_partners(game, seat, game.winner)
            rewards[seat] += 1.0 if has_won else -team / (game.players - team)
