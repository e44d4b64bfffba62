"""What holds for a whole decision: the hand, its surroundings, the neighbors and the stakes."""

import numpy as np
from numba import types

from uno_env import actions, cards, layout
from uno_env.cards import CARD_COUNT, RANK_COUNT, WILD
from uno_env.engine.intrinsics import lowest_bit
from uno_env.engine.observation import neighbor_row, neighbor_seat, seat_in_turn
from uno_env.engine.vectors import loader, nonzero_bits, total
from uno_env.rules import CHOICES
from uno_env.support.arrays import Array
from uno_env.support.jit import kernel

from .counting import (
    BY_COLOR,
    BY_RANK,
    KNOWN_NEXT,
    NEXT,
    PREVIOUS,
    TOTAL,
    WILDS,
    action_cards,
    by_color,
    by_rank,
    closest_to_winning,
    hand_size,
    points_in,
    reverse_skips,
    share_lacking,
)
from .declared import KINDS, Neighbor, OwnHand, Stakes, Surroundings, flag, scarcity

_STRICT, _FREE = map(CHOICES["wild_draw_four"].index, ("strict", "free"))
_LOWEST_WINS = CHOICES["scoring"].index("lowest")
_STACK_ANY = CHOICES["stacking"].index("any")
# The kind of card that each entry of the observation's `top` stands for.
_TOP_KINDS = np.concatenate([KINDS[:RANK_COUNT], KINDS[WILD:CARD_COUNT]])
_by_top = loader(types.int8, len(_TOP_KINDS))


@kernel
def write_hand(observation: Array, own: Array, out: OwnHand) -> None:
    matching = total(by_rank(own, BY_RANK) * by_rank(observation, layout.TOP))
    matching += total(by_color(own, BY_COLOR) * by_color(observation, layout.COLOR))
    custom = 0
    for card in range(cards.FIRST_CUSTOM, CARD_COUNT):
        custom += own[card]
    out.matches_nothing = flag(matching == 0)
    out.number_scarcity = scarcity(own[TOTAL] - own[WILDS] - action_cards(own, BY_RANK))
    out.cards = own[TOTAL] / 8
    out.scarcity = scarcity(own[TOTAL])
    out.holds_one = flag(own[TOTAL] == 1)
    out.holds_two = flag(own[TOTAL] == 2)
    out.holds_three = flag(own[TOTAL] == 3)
    out.holds_wild = flag(own[WILDS])
    out.wilds = own[WILDS] / 2
    out.draw_fours = own[cards.WILD_DRAW_FOUR]
    out.played_with_too_much = own[cards.PLAYED_WITH_TOO_MUCH]
    out.swap_hands = own[cards.SWAP_HANDS]
    out.shuffle_hands = own[cards.SHUFFLE_HANDS]
    out.custom_cards = custom


@kernel
def write_surroundings(observation: Array, pool: Array, out: Surroundings) -> None:
    out.unseen_wilds = pool[WILDS] * 8 / max(pool[TOTAL], 8)
    out.unseen_draw_fours = pool[cards.WILD_DRAW_FOUR] * 16 / max(pool[TOTAL], 16)
    out.unseen_hand_movers = pool[cards.SWAP_HANDS] + pool[cards.SHUFFLE_HANDS]
    out.unseen_played_with_too_much = pool[cards.PLAYED_WITH_TOO_MUCH] / 4
    out.pending_draw = observation[layout.PENDING_DRAW] / 4
    out.draw_pile = observation[layout.DRAW_PILE] / 64
    out.has_two_players = flag(observation[layout.PLAYERS] == 2)
    out.inverse_players = 2.0 / observation[layout.PLAYERS]
    out.own_draw_streak = observation[layout.DRAW_STREAKS] / 4
    out.after_next_scarcity = scarcity(hand_size(observation, seat_in_turn(observation, 2)))
    out.leader_scarcity = scarcity(hand_size(observation, closest_to_winning(observation)))
    for phase in range(actions.PHASE_OVER):
        out.phase[phase] = observation[layout.PHASE + phase]
    top = nonzero_bits(_by_top(observation, layout.TOP))
    if top:
        out.top_kind[_TOP_KINDS[lowest_bit(top)]] = 1


@kernel
def write_neighbor(observation: Array, counts: Array, neighbor: int, out: Neighbor) -> None:
    seat, known = neighbor_seat(observation, neighbor), counts[KNOWN_NEXT + neighbor]
    size = hand_size(observation, seat)
    reputation = layout.REPUTATION + neighbor_row(observation, neighbor) * layout.REPUTATION_SIZE
    challenges = observation[reputation + layout.CHALLENGES_MADE]
    accepts = observation[reputation + layout.ACCEPTS_MADE]
    out.cards = size / 8
    out.scarcity = scarcity(size)
    out.holds_one = flag(size == 1)
    out.holds_two = flag(size == 2)
    out.draw_streak = min(observation[layout.DRAW_STREAKS + seat], 4) / 2
    out.lacking_share = share_lacking(observation, seat)
    out.known_share = known[TOTAL] / max(size, 1)
    out.known_wilds = known[WILDS]
    out.known_draw_fours = known[cards.WILD_DRAW_FOUR]
    out.known_action_cards = action_cards(known, BY_RANK) / 2
    out.bluffs_exposed = 1.0 - scarcity(1 + observation[reputation + layout.BLUFFS_EXPOSED])
    out.challenges = (challenges - accepts) / (challenges + accepts + 1)


@kernel
def write_stakes(observation: Array, own: Array, out: Stakes) -> None:
    """Write the rules in force and, in a match, the scores."""
    is_match, most, least = flag(observation[layout.TARGET_SCORE]), 0, layout.MAX_ENTRY
    for seat in range(1, observation[layout.PLAYERS]):
        most = max(most, observation[layout.SCORES + seat])
        least = min(least, observation[layout.SCORES + seat])
    lowest_wins = is_match * (observation[layout.SCORING] == _LOWEST_WINS)
    own_score = observation[layout.SCORES]
    out.is_match = is_match
    out.lowest_wins = lowest_wins
    out.own_score = own_score / 50
    out.highest_other_score = most / 50
    out.lead = (least - own_score if lowest_wins else own_score - most) / 50
    out.points_held = is_match * points_in(own) / 100
    out.next_score = observation[layout.SCORES + neighbor_seat(observation, NEXT)] / 50
    out.previous_score = observation[layout.SCORES + neighbor_seat(observation, PREVIOUS)] / 50
    out.match_shortness = is_match * 20 / (20 + observation[layout.TARGET_SCORE])
    out.bluffs_are_masked = flag(observation[layout.WILD_DRAW_FOUR] == _STRICT)
    out.bluffs_are_free = flag(observation[layout.WILD_DRAW_FOUR] == _FREE)
    out.wilds_block_draw_four = flag(observation[layout.WILDS_BLOCK_DRAW_FOUR])
    out.reverse_skips = flag(reverse_skips(observation))
    out.stacking = flag(observation[layout.STACKING])
    out.stacks_any = flag(observation[layout.STACKING] == _STACK_ANY)
    out.draw_until_playable = flag(observation[layout.DRAW_UNTIL_PLAYABLE])
    out.forced_play = flag(observation[layout.FORCED_PLAY])
    out.seven_zero = flag(observation[layout.SEVEN_ZERO])
    out.jump_in = flag(observation[layout.JUMP_IN])
    out.finish_on_number = flag(observation[layout.FINISH_ON_NUMBER])
    out.swapping_sevens = observation[layout.SEVEN_ZERO] * own[BY_RANK + 7]
    out.rotating_zeros = observation[layout.SEVEN_ZERO] * own[BY_RANK + 0]
    out.silence_is_free = flag(observation[layout.UNO_PENALTY] == 0)
