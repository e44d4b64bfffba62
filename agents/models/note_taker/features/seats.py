"""The critic's features, from all the hands."""

import numpy as np

from uno_env import actions, layout
from uno_env.cards import COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, WILD, WILD_DRAW_FOUR
from uno_env.engine.intrinsics import clear_bytes
from uno_env.engine.legality import is_bluff
from uno_env.engine.observation import seat_in_turn
from uno_env.engine.vectors import store
from uno_env.rules import CHOICES
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, kernel

from ...lookahead.features.outlook import (
    count_replies,
    current_color,
    top_rank,
    turn_keepers,
    write_outlook,
    write_shape,
)
from ...lookahead.features.standing import is_same_team, write_race, write_team_hands
from ...move_scorer.features import counting
from ...move_scorer.features.counting import BY_COLOR, TOTAL, by_card, cards_lacking, points_in
from ...move_scorer.features.declared import flag
from ...move_scorer.features.hands import IN_COLOR, SIZE, SUMMARY_SIZE, WILDS
from ...move_scorer.features.loops import prefetch_table, seat_after, summarize_table, write_seat
from .declared import SEAT, Seat

_TOP_DRAW_FOUR = layout.TOP + RANK_COUNT + WILD_DRAW_FOUR - WILD
_CHALLENGES = CHOICES["wild_draw_four"].index("challenge")
_SEAT_BYTES = SEAT.itemsize


@kernel
def has_bluffed(observation: Array, hand: Array) -> bool:
    """Guess from its hand whether the seat that played the top card bluffed with it."""
    if not (observation[_TOP_DRAW_FOUR] and observation[layout.PENDING_DRAW] == 4):
        return False
    color = observation[layout.PREVIOUS_COLOR] - 1
    if observation[layout.WILD_DRAW_FOUR] != _CHALLENGES or color < 0:
        return False
    wilds_block = observation[layout.WILDS_BLOCK_DRAW_FOUR] != 0
    return is_bluff(hand[color] != 0, hand[WILDS] > 0, wilds_block)


@kernel
def write_voids(
    observation: Array, seat: int, after: int, hand: Array, ahead: Array, pile: Array, out: Seat
) -> None:
    """Write the features of the colors that `seat` and the next seat lack, or seem to lack.

    `after` is the next seat, and `ahead` the summary of its hand. `out` must be zeroed.
    """
    for color in range(COLOR_COUNT):
        holds, next_lacks = flag(hand[color]), flag(not ahead[color])
        seems = cards_lacking(observation, seat, color) / max(hand[SIZE], 1)
        next_seems = cards_lacking(observation, after, color) / max(ahead[SIZE], 1)
        share = next_lacks * hand[IN_COLOR + color] / max(hand[SIZE], 1)
        out.false_voids += holds * seems
        out.known_voids += (1 - holds) * seems
        out.pile_in_own_colors += holds * pile[BY_COLOR + color] / max(pile[TOTAL], 1)
        out.next_voids_held += share
        out.next_known_voids_held += share * next_seems


@entry_point
def write_seats(
    observations: Array, rows: Array, movers: Array, hands: Array, known: Array, seat_rows: Array
) -> None:
    """Write the critic's features for each seat. `hands` and `known` are a whole batch's."""
    seats = seat_rows.reshape(-1).view(SEAT)
    summaries, points = np.zeros((MAX_PLAYERS, SUMMARY_SIZE), np.int64), np.zeros(MAX_PLAYERS)
    pile, first = np.zeros(TOTAL + 1, np.int16), 0
    for place in range(len(rows)):
        observation, row, mover = observations[place], rows[place], movers[place]
        players, step = int(observation[layout.PLAYERS]), seat_in_turn(observation, 1)
        prefetch_table(observations, rows, place + 1, hands, known)
        summarize_table(observation, hands[row], known[row], summaries)
        left = by_card(observation, layout.UNSEEN) + by_card(observation, layout.HAND)
        for relative in range(players):
            held = hands[row, seat_after(observation, mover, relative)]
            left -= by_card(held, 0)
            points[relative] = points_in(held)
        store(pile, 0, left)
        counting.sum_counts(pile)
        unseen = pile[TOTAL]
        colors, ranks = current_color(observation), top_rank(observation)
        if observation[layout.PHASE + actions.PHASE_COLOR]:
            colors = 0
        keepers, per_card = turn_keepers(observation), 1 / max(unseen, 1)
        fitting, _ = count_replies(pile, summaries[0], colors, ranks)

        for turns in range(players):
            relative = seat_in_turn(observation, turns)
            seat = seat_after(observation, mover, relative)
            held, hand, out = hands[row, seat], summaries[seat], seats[first + seat]
            clear_bytes(out, 0, _SEAT_BYTES)
            write_seat(observation, turns, mover, hands[row], summaries, out.scorer)
            write_race(observation, relative, points, out.race)
            write_team_hands(observation, relative, unseen, out.team_hands)
            write_outlook(held, hand, colors, ranks, keepers, out.outlook)
            write_shape(held, hand, pile, keepers, out.shape)
            ahead = summaries[seat_after(observation, seat, step)]
            after = seat_after(observation, relative, step)
            write_voids(observation, relative, after, hand, ahead, pile, out)
            is_actor = observation[layout.LAST_PLAYER] == relative + 1
            out.is_movers_team = flag(is_same_team(observation, 0, relative))
            out.is_bluffing = flag(is_actor and has_bluffed(observation, hand))
            # These give way to `is_bluffing` and `shape`.
            out.scorer.moment.is_bluffing = out.scorer.holding.links = 0.0
            out.scorer.holding.is_connected = 0.0
            out.pile_fitting = 3 * fitting * per_card
            out.pile_wilds = 8 * pile[counting.WILDS] * per_card
        first += players
