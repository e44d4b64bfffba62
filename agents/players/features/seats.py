"""For the critic, which sees every hand: a seat's prospects, in the same terms for all seats."""

from uno_env import actions, cards, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD
from uno_env.jit import kernel

from ..protocols import Array
from .columns import POINTS, flag, put, scarcity
from .counting import reverse_skips, share_lacking
from .hands import (
    BIT_COUNTS,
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
    share_unanswered,
)

_STOPPERS = 1 << SKIP | 1 << SKIP + 2
_REVERSE = 1 << SKIP + 1


@kernel
def write_holding(seen: Array, cards_held: Array, hand: Array, out: Array) -> int:
    size, colors, longest, ranks_seen, links, points, sevens = hand[SIZE], 0, 0, 0, 0, 0, 0.0
    for color in range(COLOR_COUNT):
        colors += hand[color] > 0
        longest = max(longest, hand[IN_COLOR + color])
        links += (hand[color] & ranks_seen) != 0
        ranks_seen |= hand[color]
        sevens += cards_held[color * RANK_COUNT + 7] + cards_held[color * RANK_COUNT] / 2
    for card in range(CARD_COUNT if seen[layout.TARGET_SCORE] else 0):
        points += cards_held[card] * POINTS[card]
    colored = size - hand[WILDS]
    numbers = colored - hand[SKIPS] - hand[REVERSES] - hand[DRAW_TWOS]
    return put(out, 0, (
        size / 8, scarcity(size), flag(size == 1), flag(size == 2), flag(size == 3),
        scarcity(colored), scarcity(numbers), flag(hand[WILDS]), hand[WILDS] / 2,
        hand[DRAW_FOURS] * 1.0, cards_held[WILD + 2] * 1.0, cards_held[WILD + 3] * 1.0,
        cards_held[WILD + 4] * 1.0, hand[SKIPS] * 1.0, hand[REVERSES] * 1.0, hand[DRAW_TWOS] * 1.0,
        colors / 2, flag(colors - links <= 1), longest / 3, links / 2,
        (hand[DISTINCT] - BIT_COUNTS[hand[RANKS]]) / 2, points / 100,
        seen[layout.SEVEN_ZERO] * sevens, hand[KNOWN] / max(size, 1),
    ))  # fmt: skip


@kernel
def write_fit(seen: Array, hand: Array, ahead: Array, out: Array, at: int) -> int:
    """What the hand could play on the top card, and what the next seat could do about that."""
    top = in_color = fitting = kinds = forcing = longest = 0
    for rank in range(RANK_COUNT):
        top |= seen[layout.TOP + rank] << rank
    is_naming = seen[layout.PHASE + actions.PHASE_COLOR]
    for color in range(COLOR_COUNT):
        is_current = seen[layout.COLOR + color] and not is_naming
        playable = hand[color] if is_current else hand[color] & top
        in_color += hand[IN_COLOR + color] if is_current else 0
        fitting += BIT_COUNTS[playable]
        kinds |= playable
        forcing += 0 if ahead[color] else BIT_COUNTS[playable & ~ahead[RANKS]]
        longest = max(longest, hand[IN_COLOR + color] if playable else 0)
    return put(out, at, (
        in_color / 2, flag(in_color), flag(fitting), flag(kinds & _STOPPERS),
        flag(kinds & _REVERSE), flag(forcing), longest / max(hand[SIZE] - hand[WILDS], 1),
    ))  # fmt: skip


@kernel
def write_rivals(hand: Array, ahead: Array, behind: Array, out: Array, at: int) -> int:
    for rival in (ahead, behind):
        at = put(out, at, (
            scarcity(rival[SIZE]), flag(rival[WILDS]), rival[DRAW_FOURS] * 1.0,
            rival[SKIPS] + rival[DRAW_TWOS] * 1.0, rival[REVERSES] * 1.0,
        ))  # fmt: skip
    return put(out, at, (
        share_unanswered(behind, hand), share_unanswered(hand, ahead),
        ahead[KNOWN] / max(ahead[SIZE], 1),
    ))  # fmt: skip


@kernel
def write_moment(seen: Array, turns: int, seat: int, is_bluff: bool, out: Array, at: int) -> int:
    """Where the turn stands for a seat: `turns` after the mover, and `seat` places clockwise."""
    players, phase = seen[layout.PLAYERS], seen[layout.PHASE :]
    has_played = phase[actions.PHASE_COLOR] | phase[actions.PHASE_TARGET] | phase[actions.PHASE_UNO]
    is_actor = seen[layout.LAST_PLAYER] == seat + 1
    # A seat that has played, and is still to name a color or call, passes its draw to the next.
    owed = seen[layout.PENDING_DRAW] * (turns == has_played)
    return put(out, at, (
        flag(turns == 0), flag(turns == 1), flag(turns == players - 1), turns / players,
        owed / 4, flag(has_played), flag(turns == 0 and phase[actions.PHASE_DRAWN]),
        flag(phase[actions.PHASE_CATCH] | phase[actions.PHASE_JUMP]),
        flag(phase[actions.PHASE_CATCH] and seen[layout.SILENT_SEAT] == seat + 1),
        flag(is_actor and phase[actions.PHASE_UNO] and is_stopper_on_top(seen)),
        flag(is_actor and is_bluff), flag(turns == 0 and phase[actions.PHASE_TARGET]),
        share_lacking(seen, seat),
    ))  # fmt: skip


@kernel
def is_stopper_on_top(seen: Array) -> bool:
    return bool(seen[layout.TOP + SKIP] or (seen[layout.TOP + SKIP + 1] and reverse_skips(seen)))


@kernel
def is_bluff_pending(seen: Array, hand: Array) -> bool:
    is_draw_four = seen[layout.TOP + RANK_COUNT + cards.WILD_DRAW_FOUR - WILD]
    color = seen[layout.PREVIOUS_COLOR] - 1
    return bool(is_draw_four and seen[layout.PENDING_DRAW] and color >= 0 and hand[color])


@kernel
def write_terms(seen: Array, seat: int, out: Array, at: int) -> int:
    """The rules that change what a hand is worth and, in a match, the scores."""
    players, best, fewest = seen[layout.PLAYERS], -layout.MAX_ENTRY, cards.MAX_DECK
    sign = flag(seen[layout.TARGET_SCORE]) * (1.0 - 2 * seen[layout.SCORING])
    for other in range(players):
        if other != seat:
            best = max(best, int(sign) * seen[layout.SCORES + other])
            fewest = min(fewest, seen[layout.HAND_SIZES + other])
    return put(out, at, (
        scarcity(fewest), flag(players == 2), 2.0 / players,
        sign, seen[layout.SCORES + seat] / 50, (sign * seen[layout.SCORES + seat] - best) / 50,
        sign * 20 / (20 + seen[layout.TARGET_SCORE]),
        flag(reverse_skips(seen)), flag(seen[layout.STACKING]),
        flag(seen[layout.DRAW_UNTIL_PLAYABLE]), flag(seen[layout.FORCED_PLAY]),
        flag(seen[layout.SEVEN_ZERO]), flag(seen[layout.JUMP_IN]),
        flag(seen[layout.FINISH_ON_NUMBER]),
        flag(seen[layout.SWAP_HANDS] + seen[layout.SHUFFLE_HANDS]),
    ))  # fmt: skip
