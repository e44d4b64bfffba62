"""The end of a round, scores and rewards (rules 19 to 21)."""

import numpy as np

from .. import events
from ..actions import PHASE_OVER
from ..cards import CARD_COUNT, POINTS
from ..layout import MAX_ENTRY
from ..support.arrays import Array
from ..support.jit import kernel, rare
from .accessors import seat_of
from .event_log import emit
from .hands import draw_cards
from .options import LOWEST_WINS, PARTNERS
from .phases import end_game
from .state import NOBODY, State
from .table import are_partners, next_seat, team_size

_POINTS = np.array(POINTS, np.int32)
POINTS_PER_REWARD = 100


@kernel
def hand_points(game: State, seat: int) -> int:
    """Return the points that the cards in a seat's hand are worth."""
    points = 0
    for card in range(CARD_COUNT):
        points += seat_of(game, seat).hand[card] * _POINTS[card]
    return points


@kernel
def publish_scores(game: State) -> None:
    """Update each seat's score as observations show it: in percent of the target score."""
    if game.target_score:
        for seat in range(game.players):
            player = seat_of(game, seat)
            player.score_percent = min(100 * player.score // game.target_score, MAX_ENTRY)


@kernel
def score_round(game: State, winner: int) -> None:
    """Add the points left in the losers' hands to the scores, and count the round (rule 20)."""
    total = 0
    for seat in range(game.players):
        points = 0 if are_partners(game, seat, winner) else hand_points(game, seat)
        total += points
        seat_of(game, seat).round_points = -points
        seat_of(game, seat if game.scoring == LOWEST_WINS else winner).score += points
        if game.scoring == LOWEST_WINS and seat != winner:
            emit(game, events.SCORE, seat, NOBODY, points)
    if game.scoring != LOWEST_WINS:
        emit(game, events.SCORE, winner, NOBODY, total)
    seat_of(game, winner).round_points = total
    if game.scoring == PARTNERS:
        for seat in range(game.players):
            has_won = are_partners(game, seat, winner)
            seat_of(game, seat).round_points = total if has_won else -total
            if has_won:
                seat_of(game, seat).score = seat_of(game, winner).score
    seat_of(game, winner).points += total
    game.rounds += 1
    game.round_just_ended = True
    publish_scores(game)


@kernel
def match_winner(game: State, round_winner: int) -> int:
    """Return the seat that has won the game, or NOBODY while the match goes on (rule 21)."""
    if game.target_score == 0:
        return round_winner
    if game.scoring != LOWEST_WINS:
        return round_winner if seat_of(game, round_winner).score >= game.target_score else NOBODY
    lowest, tied, reached = 0, False, seat_of(game, 0).score >= game.target_score
    for seat in range(1, game.players):
        score, least = seat_of(game, seat).score, seat_of(game, lowest).score
        reached |= score >= game.target_score
        if score <= least:
            lowest, tied = seat, score == least
    return lowest if reached and not tied else NOBODY


@rare
def finish_round(game: State, round_winner: int) -> None:
    """End a round won by going out, once the next seat has drawn any pending cards (rule 19)."""
    emit(game, events.OUT, round_winner)
    draw_cards(game, next_seat(game, round_winner), game.pending_draw)
    close_round(game, round_winner)


@rare
def finish_by_running_out(game: State) -> None:
    """End a round in which a seat could not draw, in favor of the smallest hand.

    A tie goes to the first in turn order after the seat that could not draw.
    """
    stuck = game.stuck - 1
    winner = seat = next_seat(game, stuck)
    while seat != stuck:
        seat = next_seat(game, seat)
        if seat_of(game, seat).size < seat_of(game, winner).size:
            winner = seat
    emit(game, events.RUN_OUT, stuck, winner)
    close_round(game, winner)


@kernel
def close_round(game: State, round_winner: int) -> None:
    """Score the round, and end the game if it is won. If not, `apply_action` deals again."""
    game.pending_draw = game.stuck = 0
    score_round(game, round_winner)
    winner = match_winner(game, round_winner)
    if winner != NOBODY:
        end_game(game, winner)


@rare
def finish_by_forfeit(game: State) -> None:
    """End the game as a forfeit of the seat to move, with no points scored.

    This is not a rule of UNO. Tournaments use it for a player that fails to move.
    """
    for seat in range(game.players):
        seat_of(game, seat).round_points = 0
    game.round_just_ended = True
    emit(game, events.FORFEIT, game.to_move)
    end_game(game, game.conceded_to - 1)
    game.conceded_to = 0


@rare
def add_rewards(game: State, pay_points: bool, rewards: Array) -> None:
    """Add what the round that just ended pays to `rewards`, which has an entry for each seat."""
    team = team_size(game)
    for seat in range(game.players):
        if pay_points:
            rewards[seat] += seat_of(game, seat).round_points / (POINTS_PER_REWARD * team)
        elif game.phase == PHASE_OVER:
            has_won = are_partners(game, seat, game.winner)
            rewards[seat] += 1.0 if has_won else -team / (game.players - team)
