"""The policy's features, from an observation, its mask and the seat's notes."""

import numpy as np

from uno_env import actions, layout
from uno_env.cards import COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, WILD
from uno_env.engine.observation import neighbor_row, neighbor_seat, seat_in_turn
from uno_env.engine.vectors import Vector, store
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined, kernel

from ...kernels.nonzero import list_nonzero
from ...lookahead.features.decisions import SUMMARIES_SHAPE, write_consequences, write_position
from ...lookahead.features.standing import has_partners
from ...move_scorer.features import counting
from ...move_scorer.features.colors import study_colors
from ...move_scorer.features.counting import BY_COLOR, KNOWN_NEXT, NEXT, POOL, PREVIOUS, TOTAL
from ...move_scorer.features.declared import chance_of_none, copy_features, flag
from ...move_scorer.features.loops import new_scratch, write_situation
from ...move_scorer.features.moves import write_move
from . import notes as noted
from .declared import MOVE, READING, SITUATION, Reading, Situation
from .notes import DREW, LONG, NOTES, SHORT, TALLY_COUNT, by_tally


@inlined
def watched(observation: Array, neighbor: int) -> int:
    """Return a neighbor's index in the notes, `LEFT` or `RIGHT`."""
    is_right = neighbor_row(observation, neighbor) and observation[layout.PLAYERS] > 2
    return noted.RIGHT if is_right else noted.LEFT


@inlined
def chance_of_no(observation: Array, counts: Array, column: int, covered: float) -> float:
    """Return the chance that the next player holds no card of the kind in `column`.

    `covered` of that player's cards are taken not to be of that kind.
    """
    size = counting.hand_size(observation, neighbor_seat(observation, NEXT))
    open_cards = max(size - max(counts[KNOWN_NEXT, TOTAL], np.float64(covered)), 0)
    share = counts[POOL, column] / max(counts[POOL, TOTAL], 1)
    return chance_of_none(counts[KNOWN_NEXT, column] + open_cards * share)


@kernel
def write_reading(
    observation: Array, counts: Array, covered: Array, color: int, out: Reading
) -> None:
    """Write what the notes on the next player, and any partner's play, say of one color."""
    size = max(counting.hand_size(observation, neighbor_seat(observation, NEXT)), 1)
    for claim in range(noted.CLAIM_COUNT):
        out.covered[claim] = covered[claim, 2 * color + (claim == noted.PLAYED_NUMBER)] / size
    out.chance_of_none = chance_of_no(
        observation, counts, BY_COLOR + color, covered[DREW, 2 * color]
    )
    out.partner_lacking_share = out.partner_named = out.partner_played = 0.0
    if has_partners(observation):
        partner = seat_in_turn(observation, 2)
        size = max(counting.hand_size(observation, partner), 1)
        out.partner_lacking_share = counting.cards_lacking(observation, partner, color) / size
        out.partner_named = flag(observation[layout.NAMED_COLORS + partner] == color + 1)
        out.partner_played = flag(observation[layout.PLAYED_COLORS + partner] == color + 1)


@kernel
def write_tallies(notes: Array, observation: Array, out: Situation) -> None:
    """Write the notes' tallies of each watched seat's behavior into a zeroed `out`.

    Short-term tallies level off, since what matters is that a thing happened once. The next
    player's long-term ones become rates.
    """
    own, ahead = notes["tallies"][noted.SELF], notes["tallies"][watched(observation, NEXT)]
    behind = notes["tallies"][watched(observation, PREVIOUS)]
    per_turn = 5 / (ahead[LONG, noted.TURNS] + 20)
    store(out.next_tallies, 0, levelled(by_tally(ahead[SHORT], 0)))
    store(out.next_tallies, TALLY_COUNT, levelled(4 * by_tally(ahead[LONG], 0) * per_turn))
    store(out.own_tallies, 0, levelled(by_tally(own[SHORT], 0)))
    if observation[layout.PLAYERS] > 2:
        store(out.previous_tallies, 0, levelled(by_tally(behind[LONG], 0)))
    out.next_tallies[noted.TURNS] = ahead[SHORT, noted.TURNS] / 12
    out.next_tallies[TALLY_COUNT + noted.TURNS] = levelled(ahead[LONG, noted.TURNS] / 20)


@inlined
def levelled(amount: Vector) -> Vector:
    """Squash counts, or one, into the range from 0 to 2, leaving small ones nearly as they are."""
    return 2 * amount / (amount + 2)


@inlined
def color_at_stake(observation: Array, action: int) -> int:
    """Return the color that an action plays, names or challenges, or -1 if there is none."""
    if action < WILD:
        return action // RANK_COUNT
    if actions.FIRST_COLOR <= action < actions.FIRST_TARGET:
        return action - actions.FIRST_COLOR
    return int(observation[layout.PREVIOUS_COLOR]) - 1 if action == actions.CHALLENGE else -1


@entry_point
def write_features(
    observations: Array,
    masks: Array,
    states: Array,
    situation_rows: Array,
    orders: Array,
    move_rows: Array,
    move_owners: Array,
    move_actions: Array,
    first_owner: int,
) -> None:
    """Write features as the move scorer's `write_features` does, and those from the notes.

    `states` holds each row's notes.
    """
    situations, moves = situation_rows.reshape(-1).view(SITUATION), move_rows.reshape(-1).view(MOVE)
    everyone = states.reshape(-1).view(NOTES)
    counts, colors, color_rows, order = new_scratch()
    readings = np.zeros(COLOR_COUNT, READING)
    summaries, points = np.zeros(SUMMARIES_SHAPE, np.int64), np.zeros(MAX_PLAYERS)
    legal, move = np.empty(actions.ACTION_COUNT, np.int64), 0
    for row in range(len(observations)):
        observation, notes, out = observations[row], everyone[row], situations[row]
        for place in range(situation_rows.shape[1]):
            situation_rows[row, place] = 0
        study_colors(observation, counts, colors, color_rows, order)
        write_situation(observation, counts, colors, order, out.scorer)

        size = counting.hand_size(observation, neighbor_seat(observation, NEXT))
        write_position(observation, counts, summaries, points, out)
        write_tallies(notes, observation, out)
        covered = notes["covered"][watched(observation, NEXT)]
        wilds = covered[DREW, noted.WILDS]
        out.next_wilds_covered = wilds / max(size, 1)
        out.next_chance_of_no_wild = chance_of_no(observation, counts, counting.WILDS, wilds)
        for place, color in enumerate(order):
            write_reading(observation, counts, covered, color, readings[color])
            copy_features(out.colors[place], readings[color])
            orders[row, place] = color

        for place in range(list_nonzero(masks[row], legal)):
            action = legal[place]
            write_move(observation, counts, colors, action, moves[move].scorer, move_rows[move])
            write_consequences(observation, counts, summaries, out, action, moves[move])
            at_stake = color_at_stake(observation, action)
            if at_stake >= 0:
                copy_features(moves[move].reading, readings[at_stake])
            move_owners[move], move_actions[move] = first_owner + row, action
            move += 1
