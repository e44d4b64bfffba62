"""The critic's features of one seat. `hand`, `ahead` and `behind` are summaries of open hands."""

from uno_env import actions, cards, layout
from uno_env.cards import COLOR_COUNT, DRAW_TWO, RANK_COUNT, REVERSE, SKIP, WILD
from uno_env.engine.intrinsics import count_bits
from uno_env.engine.legality import is_bluff
from uno_env.engine.vectors import nonzero_bits
from uno_env.rules import CHOICES
from uno_env.support.arrays import Array
from uno_env.support.jit import kernel

from .counting import NEXT, PREVIOUS, by_rank, hand_size, points_in, reverse_skips, share_lacking
from .declared import Fit, Holding, Moment, Opponent, Seat, Terms, flag, scarcity
from .hands import (
    ALL_RANKS,
    COLORS,
    DISTINCT,
    DRAW_FOURS,
    DRAW_TWOS,
    IN_COLOR,
    KNOWN,
    RANKS,
    REVERSES,
    SIZE,
    SKIPS,
    WILDS,
    count_groups,
    share_unanswered,
)

_LOWEST_WINS = CHOICES["scoring"].index("lowest")
_STOPPERS = 1 << SKIP | 1 << DRAW_TWO


@kernel
def write_holding(observation: Array, cards_held: Array, hand: Array, out: Holding) -> None:
    longest = earlier_ranks = links = sevens = zeros = 0
    for color in range(COLOR_COUNT):
        longest = max(longest, hand[IN_COLOR + color])
        links += (hand[color] & earlier_ranks) != 0
        earlier_ranks |= hand[color]
        sevens += cards_held[color * RANK_COUNT + 7]
        zeros += cards_held[color * RANK_COUNT + 0]
    size, colors = hand[SIZE], count_bits(hand[COLORS])
    colored = size - hand[WILDS]
    out.cards = size / 8
    out.scarcity = scarcity(size)
    out.holds_one = flag(size == 1)
    out.holds_two = flag(size == 2)
    out.holds_three = flag(size == 3)
    out.colored_scarcity = scarcity(colored)
    out.number_scarcity = scarcity(colored - hand[SKIPS] - hand[REVERSES] - hand[DRAW_TWOS])
    out.holds_wild = flag(hand[WILDS])
    out.wilds = hand[WILDS] / 2
    out.draw_fours = hand[DRAW_FOURS]
    out.played_with_too_much = cards_held[cards.PLAYED_WITH_TOO_MUCH]
    out.swap_hands = cards_held[cards.SWAP_HANDS]
    out.shuffle_hands = cards_held[cards.SHUFFLE_HANDS]
    out.skips = hand[SKIPS]
    out.reverses = hand[REVERSES]
    out.draw_twos = hand[DRAW_TWOS]
    out.colors = colors / 2
    out.is_connected = flag(colors - links <= 1)
    out.longest_color = longest / 3
    out.links = links / 2
    out.repeated_ranks = (hand[DISTINCT] - count_bits(hand[RANKS])) / 2
    out.points = points_in(cards_held) / 100 if observation[layout.TARGET_SCORE] else 0.0
    out.hand_movers = observation[layout.SEVEN_ZERO] * (sevens + zeros / 2)
    out.known_share = hand[KNOWN] / max(size, 1)


@kernel
def correct_links(hand: Array, out: Holding) -> None:
    """Rewrite `links` and `is_connected` with values that do not depend on the colors' order."""
    colors, groups = count_bits(hand[COLORS]), count_groups(hand)
    out.is_connected = flag(groups <= 1)
    out.links = (colors - groups) / 2


@kernel
def write_fit(observation: Array, hand: Array, ahead: Array, out: Fit) -> None:
    in_color = ranks = forcing = longest = 0
    top = nonzero_bits(by_rank(observation, layout.TOP))
    is_named = observation[layout.PHASE + actions.PHASE_COLOR] == 0
    for color in range(COLOR_COUNT):
        is_current = observation[layout.COLOR + color] * is_named
        playable = hand[color] & (top | ALL_RANKS * is_current)
        in_color += hand[IN_COLOR + color] * is_current
        ranks |= playable
        forcing |= (playable & ~ahead[RANKS]) * (ahead[color] == 0)
        longest = max(longest, hand[IN_COLOR + color] * (playable != 0))
    out.in_color = in_color / 2
    out.holds_color = flag(in_color)
    out.can_play = flag(ranks)
    out.can_stop = flag(ranks & _STOPPERS)
    out.can_reverse = flag(ranks >> REVERSE & 1)
    out.can_force_draw = flag(forcing)
    out.longest_playable_share = longest / max(hand[SIZE] - hand[WILDS], 1)


@kernel
def write_opponent(hand: Array, out: Opponent) -> None:
    out.scarcity = scarcity(hand[SIZE])
    out.holds_wild = flag(hand[WILDS])
    out.draw_fours = hand[DRAW_FOURS]
    out.stoppers = hand[SKIPS] + hand[DRAW_TWOS]
    out.reverses = hand[REVERSES]


@kernel
def write_neighbors(hand: Array, ahead: Array, behind: Array, out: Seat) -> None:
    write_opponent(ahead, out.neighbors[NEXT])
    write_opponent(behind, out.neighbors[PREVIOUS])
    out.unanswered_from_previous = share_unanswered(behind, hand)
    out.unanswered_by_next = share_unanswered(hand, ahead)
    out.next_known_share = ahead[KNOWN] / max(ahead[SIZE], 1)


@kernel
def write_moment(observation: Array, turns: int, seat: int, was_bluff: bool, out: Moment) -> None:
    """Write where the turn stands for one seat.

    That seat moves `turns` after the mover, and sits `seat` places clockwise from it.
    """
    players, phase = observation[layout.PLAYERS], observation[layout.PHASE :]
    has_played = phase[actions.PHASE_COLOR] | phase[actions.PHASE_TARGET] | phase[actions.PHASE_UNO]
    is_actor = observation[layout.LAST_PLAYER] == seat + 1
    out.is_to_move = flag(turns == 0)
    out.is_next = flag(turns == 1)
    out.is_previous = flag(turns == players - 1)
    out.turns_away = turns / players
    # A seat that has played, and is still to name a color or call, passes its draw to the next.
    out.must_draw = observation[layout.PENDING_DRAW] * (turns == has_played) / 4
    out.mover_has_played = flag(has_played)
    out.has_drawn = flag(turns == 0 and phase[actions.PHASE_DRAWN])
    out.is_interrupted = flag(phase[actions.PHASE_CATCH] | phase[actions.PHASE_JUMP])
    out.is_silent = flag(phase[actions.PHASE_CATCH] and observation[layout.SILENT_SEAT] == seat + 1)
    out.will_skip = flag(is_actor and phase[actions.PHASE_UNO] and top_card_skips(observation))
    out.is_bluffing = flag(is_actor and was_bluff)
    out.picks_target = flag(turns == 0 and phase[actions.PHASE_TARGET])
    out.lacking_share = share_lacking(observation, seat)


@kernel
def top_card_skips(observation: Array) -> bool:
    top = observation[layout.TOP :]
    return bool(top[SKIP] or (top[REVERSE] and reverse_skips(observation)))


@kernel
def is_bluff_pending(observation: Array, hand: Array) -> bool:
    """Guess from the hand whether its Wild Draw Four was a bluff, as uncorrected critics do."""
    is_draw_four = observation[layout.TOP + RANK_COUNT + cards.WILD_DRAW_FOUR - WILD]
    color = observation[layout.PREVIOUS_COLOR] - 1
    if not (is_draw_four and observation[layout.PENDING_DRAW] and color >= 0):
        return False
    return is_bluff(hand[color] != 0, hand[WILDS] > 0, False)


@kernel
def write_terms(observation: Array, seat: int, out: Terms) -> None:
    players, best, fewest = observation[layout.PLAYERS], -layout.MAX_ENTRY, cards.MAX_DECK
    lowest_wins = observation[layout.SCORING] == _LOWEST_WINS
    sign = flag(observation[layout.TARGET_SCORE]) * (1.0 - 2 * lowest_wins)
    for other in range(players):
        if other != seat:
            best = max(best, int(sign) * observation[layout.SCORES + other])
            fewest = min(fewest, hand_size(observation, other))
    out.leader_scarcity = scarcity(fewest)
    out.has_two_players = flag(players == 2)
    out.inverse_players = 2.0 / players
    out.score_sign = sign
    out.score = observation[layout.SCORES + seat] / 50
    out.lead = (sign * observation[layout.SCORES + seat] - best) / 50
    out.match_shortness = sign * 20 / (20 + observation[layout.TARGET_SCORE])
    out.reverse_skips = flag(reverse_skips(observation))
    out.stacking = flag(observation[layout.STACKING])
    out.draw_until_playable = flag(observation[layout.DRAW_UNTIL_PLAYABLE])
    out.forced_play = flag(observation[layout.FORCED_PLAY])
    out.seven_zero = flag(observation[layout.SEVEN_ZERO])
    out.jump_in = flag(observation[layout.JUMP_IN])
    out.finish_on_number = flag(observation[layout.FINISH_ON_NUMBER])
    out.hands_can_move = flag(observation[layout.SWAP_HANDS] + observation[layout.SHUFFLE_HANDS])
