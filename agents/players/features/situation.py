"""What holds for a whole decision: the table, the neighbors and the stakes."""

from uno_env import actions, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD
from uno_env.jit import kernel

from ..protocols import Array
from .columns import KINDS, POINTS, flag, put, scarcity
from .counting import (
    BY_COLOR,
    BY_RANK,
    KNOWN_NEXT,
    NEXT,
    OWN,
    POOL,
    PREVIOUS,
    TOTAL,
    WILDS,
    closest_to_winning,
    reverse_skips,
    seat_in_turn,
    seat_of,
    share_lacking,
    side_of,
)


@kernel
def write_table(seen: Array, counts: Array, out: Array) -> int:
    own, pool, players = counts[OWN], counts[POOL], seen[layout.PLAYERS]
    matching = 0
    for rank in range(RANK_COUNT):
        matching += own[BY_RANK + rank] * seen[layout.TOP + rank]
    for color in range(COLOR_COUNT):
        matching += own[BY_COLOR + color] * seen[layout.COLOR + color]
    stoppers = own[BY_RANK + SKIP] + own[BY_RANK + SKIP + 1] + own[BY_RANK + SKIP + 2]
    at = put(out, 0, (
        flag(matching == 0), scarcity(own[TOTAL] - own[WILDS] - stoppers),
        own[TOTAL] / 8, scarcity(own[TOTAL]), flag(own[TOTAL] == 1), flag(own[TOTAL] == 2),
        flag(own[TOTAL] == 3), flag(own[WILDS]), own[WILDS] / 2, own[WILD + 1] * 1.0,
        own[WILD + 2] * 1.0, own[WILD + 3] * 1.0, own[WILD + 4] * 1.0,
        (own[WILD + 5] + own[WILD + 6] + own[WILD + 7]) * 1.0,
        pool[WILDS] * 8 / max(pool[TOTAL], 8), pool[WILD + 1] * 16 / max(pool[TOTAL], 16),
        (pool[WILD + 3] + pool[WILD + 4]) * 1.0, pool[WILD + 2] / 4,
        seen[layout.PENDING_DRAW] / 4, seen[layout.DRAW_PILE] / 64,
        flag(players == 2), 2.0 / players, seen[layout.DRAW_STREAKS] / 4,
        scarcity(seen[layout.HAND_SIZES + seat_in_turn(seen, 2)]),
        scarcity(seen[layout.HAND_SIZES + closest_to_winning(seen)]),
    ))  # fmt: skip
    for phase in range(actions.PHASE_OVER):
        out[at + phase] = seen[layout.PHASE + phase]
    at += actions.PHASE_OVER
    for top in range(RANK_COUNT + CARD_COUNT - WILD):
        out[at + KINDS[top if top < RANK_COUNT else WILD + top - RANK_COUNT]] += seen[
            layout.TOP + top
        ]
    return at + 10


@kernel
def write_neighbor(seen: Array, counts: Array, neighbor: int, out: Array, at: int) -> int:
    seat, known = seat_of(seen, neighbor), counts[KNOWN_NEXT + neighbor]
    size = seen[layout.HAND_SIZES + seat]
    record = layout.REPUTATION + side_of(seen, neighbor) * layout.REPUTATION_SIZE
    challenges, accepts = seen[record + layout.CHALLENGES_MADE], seen[record + layout.ACCEPTS_MADE]
    return put(out, at, (
        size / 8, scarcity(size), flag(size == 1), flag(size == 2),
        min(seen[layout.DRAW_STREAKS + seat], 4) / 2, share_lacking(seen, seat),
        known[TOTAL] / max(size, 1), known[WILDS] * 1.0, known[WILD + 1] * 1.0,
        (known[BY_RANK + SKIP] + known[BY_RANK + SKIP + 1] + known[BY_RANK + SKIP + 2]) / 2,
        1.0 - scarcity(1 + seen[record + layout.BLUFFS_EXPOSED]),
        (challenges - accepts) / (challenges + accepts + 1),
    ))  # fmt: skip


@kernel
def write_stakes(seen: Array, counts: Array, out: Array, at: int) -> int:
    """The rules in force and, in a match, the scores."""
    is_match, most, least, points = flag(seen[layout.TARGET_SCORE]), 0, layout.MAX_ENTRY, 0
    for seat in range(1, seen[layout.PLAYERS]):
        most = max(most, seen[layout.SCORES + seat])
        least = min(least, seen[layout.SCORES + seat])
    for card in range(CARD_COUNT):
        points += counts[OWN, card] * POINTS[card]
    lowest_wins, own_score = is_match * seen[layout.SCORING], seen[layout.SCORES]
    lead = least - own_score if lowest_wins else own_score - most
    return put(out, at, (
        is_match, lowest_wins, own_score / 50, most / 50, lead / 50, is_match * points / 100,
        seen[layout.SCORES + seat_of(seen, NEXT)] / 50,
        seen[layout.SCORES + seat_of(seen, PREVIOUS)] / 50,
        is_match * 20 / (20 + seen[layout.TARGET_SCORE]),
        flag(seen[layout.WILD_DRAW_FOUR] == 1), flag(seen[layout.WILD_DRAW_FOUR] == 2),
        flag(seen[layout.WILDS_BLOCK_DRAW_FOUR]),
        flag(reverse_skips(seen)),
        flag(seen[layout.STACKING]), flag(seen[layout.STACKING] == 2),
        flag(seen[layout.DRAW_UNTIL_PLAYABLE]), flag(seen[layout.FORCED_PLAY]),
        flag(seen[layout.SEVEN_ZERO]), flag(seen[layout.JUMP_IN]),
        flag(seen[layout.FINISH_ON_NUMBER]),
        seen[layout.SEVEN_ZERO] * counts[OWN, BY_RANK + 7] * 1.0,
        seen[layout.SEVEN_ZERO] * counts[OWN, BY_RANK] * 1.0,
        flag(seen[layout.UNO_PENALTY] == 0),
    ))  # fmt: skip
