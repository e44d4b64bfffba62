"""The policy's features of the position, and of what each move would leave of it."""

import numpy as np

from uno_env import actions, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, WILD, WILD_DRAW_FOUR
from uno_env.engine.observation import neighbor_seat
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined, kernel

from ...kernels.nonzero import list_nonzero
from ...move_scorer.features import counting, hands
from ...move_scorer.features.colors import study_colors
from ...move_scorer.features.counting import KNOWN_NEXT, NEXT, OWN, POOL, TOTAL
from ...move_scorer.features.declared import copy_features, flag, scarcity
from ...move_scorer.features.loops import new_scratch, write_situation
from ...move_scorer.features.moves import write_move
from .declared import MOVE, SITUATION, Move, Situation
from .outlook import (
    count_replies,
    current_color,
    top_rank,
    turn_keepers,
    write_outlook,
    write_shape,
)
from .standing import is_same_team, write_race, write_team_hands

# Rows of the scratch array of summaries: the hand, the next player's known cards, and the hand
# after a move.
_HAND, _KNOWN, _LEFT_OVER, _ROWS = range(4)
SUMMARIES_SHAPE = _ROWS, hands.SUMMARY_SIZE
_POINTS_A_CARD = 13


@kernel
def write_position(
    observation: Array, counts: Array, summaries: Array, points: Array, out: Situation
) -> None:
    """Fill `summaries`, and write the features of the match, the other seats and the hand."""
    size = counting.hand_size(observation, neighbor_seat(observation, NEXT))
    hands.summarize_hand(counts[OWN], counts[OWN], summaries[_HAND])
    if counts[KNOWN_NEXT, TOTAL]:
        hands.summarize_hand(counts[KNOWN_NEXT], counts[OWN], summaries[_KNOWN])
        summaries[_KNOWN, hands.SIZE] = max(size, counts[KNOWN_NEXT, TOTAL])
    colors, ranks = current_color(observation), top_rank(observation)
    keepers, hand, pool = turn_keepers(observation), summaries[_HAND], counts[POOL]
    points[0] = counting.points_in(counts[OWN])
    for seat in range(1, observation[layout.PLAYERS]):
        points[seat] = _POINTS_A_CARD * counting.hand_size(observation, seat)
    write_race(observation, 0, points, out.race)
    write_team_hands(observation, 0, pool[TOTAL], out.team_hands)
    write_outlook(counts[OWN], hand, colors, ranks, keepers, out.outlook)
    write_shape(counts[OWN], hand, pool, keepers, out.shape)
    write_next_outlook(observation, counts, summaries, colors, ranks, out)
    out.next_unknown_scarcity = scarcity(max(size - counts[KNOWN_NEXT, TOTAL], 0))
    out.unseen_fitting = 3 * count_replies(pool, hand, colors, ranks)[0] / max(pool[TOTAL], 1)


@inlined
def write_next_outlook(
    observation: Array,
    counts: Array,
    summaries: Array,
    colors: int,
    ranks: int,
    out: Situation | Move,
) -> None:
    """Write what the next player's known cards, if any, can do on these colors and ranks."""
    if counts[KNOWN_NEXT, TOTAL]:
        keepers, known = turn_keepers(observation), summaries[_KNOWN]
        write_outlook(counts[KNOWN_NEXT], known, colors, ranks, keepers, out.next_outlook)


@kernel
def write_consequences(
    observation: Array, counts: Array, summaries: Array, position: Situation, action: int, out: Move
) -> None:
    """Write the features of the hand and the top card as `action` would leave them.

    `position` is what `write_position` wrote.
    """
    own, hand, keepers = counts[OWN], summaries[_HAND], turn_keepers(observation)
    if action < WILD:
        colors, ranks = 1 << action // RANK_COUNT, 1 << action % RANK_COUNT
    elif action < CARD_COUNT:
        colors, ranks = hands.ALL_COLORS, 0
    elif action < actions.FIRST_COLOR:
        colors, ranks = current_color(observation), top_rank(observation)
    elif action < actions.FIRST_TARGET:
        colors, ranks = 1 << action - actions.FIRST_COLOR, 0
    else:
        seat = action - actions.FIRST_TARGET + 1
        out.targets_partner = flag(action < actions.UNO and is_same_team(observation, 0, seat))
        return
    is_played = action < CARD_COUNT and own[action] > 0
    if is_played:
        own[action] -= 1
        hand = summaries[_LEFT_OVER]
        hands.summarize_hand(own, own, hand)
        write_shape(own, hand, counts[POOL], keepers, out.shape)
    else:
        copy_features(out.shape, position.shape)
    write_outlook(own, hand, colors, ranks, keepers, out.outlook)
    if is_played:
        own[action] += 1
        out.keeps_turn = flag(ranks & keepers or (keepers and action == WILD_DRAW_FOUR))
    write_next_outlook(observation, counts, summaries, colors, ranks, out)
    fitting, unanswered = count_replies(counts[POOL], hand, colors, ranks)
    out.unanswered_replies = 2 * unanswered / max(fitting, 1)


@entry_point
def write_features(
    observations: Array,
    masks: Array,
    situation_rows: Array,
    orders: Array,
    move_rows: Array,
    move_owners: Array,
    move_actions: Array,
    first_owner: int,
) -> None:
    """Write features as the move scorer's `write_features` does, and those that look ahead."""
    situations, moves = situation_rows.reshape(-1).view(SITUATION), move_rows.reshape(-1).view(MOVE)
    counts, colors, color_rows, order = new_scratch()
    summaries, points = np.zeros(SUMMARIES_SHAPE, np.int64), np.zeros(MAX_PLAYERS)
    legal, move = np.empty(actions.ACTION_COUNT, np.int64), 0
    for row in range(len(observations)):
        observation, out = observations[row], situations[row]
        for place in range(situation_rows.shape[1]):
            situation_rows[row, place] = 0
        study_colors(observation, counts, colors, color_rows, order)
        write_situation(observation, counts, colors, order, out.scorer)
        write_position(observation, counts, summaries, points, out)
        for place in range(COLOR_COUNT):
            orders[row, place] = order[place]
        for place in range(list_nonzero(masks[row], legal)):
            action = legal[place]
            write_move(observation, counts, colors, action, moves[move].scorer, move_rows[move])
            write_consequences(observation, counts, summaries, out, action, moves[move])
            move_owners[move], move_actions[move] = first_owner + row, action
            move += 1
