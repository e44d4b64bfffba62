"""What the network reads, worked out from a compact observation and its mask.

It never sees which color or number a card has, only what that means for this hand, so one lesson
serves every color and number. Checkpoints depend on these features: a change needs a new format.
The kernels share one file because Numba's cache watches only the file of an entry point.
"""

import numpy as np

from uno_env import actions, cards, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, SKIP, WILD
from uno_env.effects import ALL_EFFECTS, EFFECT_FIELDS, MAX_EFFECTS
from uno_env.jit import entry_point, inlined, kernel

from .protocols import Array

BLOCK_SIZE = 31
SITUATION_SIZE = 90 + COLOR_COUNT * BLOCK_SIZE
# The first hidden features are the next player's hand, which the policy learns to guess.
GUESSED_SIZE = 3 * COLOR_COUNT + 3
HIDDEN_SIZE = 2 * GUESSED_SIZE + 2 * COLOR_COUNT + MAX_PLAYERS

# Number, Skip, Reverse, Draw Two, five wild cards, custom, then the other sorts of action.
_CARD_KINDS = [0] * SKIP + [1, 2, 3]
_KINDS = np.array(
    _CARD_KINDS * COLOR_COUNT + [4, 5, 6, 7, 8, 9, 9, 9] + [10, 11] + [12] * COLOR_COUNT
    + [13] * (MAX_PLAYERS - 1) + [14, 15, 16, 17]
)  # fmt: skip
PASSIVE_KINDS = [_KINDS[actions.DRAW], _KINDS[actions.PASS]]
_KIND_COUNT, _DETAILS = 18, 18
MOVE_SIZE = _KIND_COUNT + BLOCK_SIZE + _DETAILS

_POINTS = np.array(cards.POINTS)
_EFFECT_KINDS = np.array([0] + [list(EFFECT_FIELDS).index(each.effect) for each in ALL_EFFECTS])
_EFFECT_SIZES = np.array([0] + [(each.count or 4) / 4 for each in ALL_EFFECTS])

# Rows of the scratch table of card counts. A row ends with its sums by color, rank and in all.
OWN, POOL, KNOWN_NEXT, KNOWN_PREVIOUS = range(4)
BY_COLOR = CARD_COUNT
WILDS = BY_COLOR + COLOR_COUNT
BY_RANK = WILDS + 1
TOTAL = BY_RANK + RANK_COUNT
NEXT, PREVIOUS = range(2)


@inlined
def put(out: Array, at: int, values: tuple[float, ...]) -> int:
    for place in range(len(values)):
        out[at + place] = values[place]
    return at + len(values)


@inlined
def flag(condition: object) -> float:
    return 1.0 if condition else 0.0


@inlined
def seat_in_turn(seen: Array, turns: int) -> int:
    """The clockwise distance of the seat whose turn is that many away."""
    players = int(seen[layout.PLAYERS])
    return (players - turns if seen[layout.COUNTERCLOCKWISE] else turns) % players


@inlined
def side_of(seen: Array, neighbor: int) -> int:
    return neighbor ^ int(seen[layout.COUNTERCLOCKWISE])


@inlined
def seat_of(seen: Array, neighbor: int) -> int:
    return int(seen[layout.PLAYERS]) - 1 if side_of(seen, neighbor) else 1


@inlined
def scarcity(size: int) -> float:
    """The step from three cards to two matters more than that from nine to eight."""
    return 2.0 / (1.0 + size)


@kernel
def sum_counts(row: Array) -> None:
    row[BY_COLOR:] = 0
    for color in range(COLOR_COUNT):
        for rank in range(RANK_COUNT):
            row[BY_COLOR + color] += row[color * RANK_COUNT + rank]
            row[BY_RANK + rank] += row[color * RANK_COUNT + rank]
        row[TOTAL] += row[BY_COLOR + color]
    for card in range(WILD, CARD_COUNT):
        row[WILDS] += row[card]
    row[TOTAL] += row[WILDS]


@kernel
def count_cards(seen: Array, counts: Array) -> None:
    ahead = layout.KNOWN + side_of(seen, NEXT) * CARD_COUNT
    behind = layout.KNOWN + side_of(seen, PREVIOUS) * CARD_COUNT
    two_neighbors = seen[layout.PLAYERS] > 2
    for card in range(CARD_COUNT):
        counts[OWN, card] = seen[layout.HAND + card]
        counts[KNOWN_NEXT, card] = seen[ahead + card]
        counts[KNOWN_PREVIOUS, card] = seen[behind + card]
        placed = seen[ahead + card] + two_neighbors * seen[behind + card]
        counts[POOL, card] = seen[layout.UNSEEN + card] - placed
    for row in range(len(counts)):
        sum_counts(counts[row])


@inlined
def expected_copies(seen: Array, counts: Array, neighbor: int, column: int, lacking: int) -> float:
    """How many of a sort of card the neighbor holds, if `lacking` of their cards are not it."""
    known, size = counts[KNOWN_NEXT + neighbor], seen[layout.HAND_SIZES + seat_of(seen, neighbor)]
    open_cards = min(size - known[TOTAL], size - lacking)
    return float(known[column] + open_cards * counts[POOL, column] / max(counts[POOL, TOTAL], 1))


@inlined
def expected_of_color(seen: Array, counts: Array, neighbor: int, color: int) -> float:
    lacking = seen[layout.LACKS_COLOR + seat_of(seen, neighbor) * COLOR_COUNT + color]
    return expected_copies(seen, counts, neighbor, BY_COLOR + color, lacking)


@inlined
def chance_of_none(expected: float) -> float:
    return 1.0 / (1.0 + expected * (1.0 + expected))


@kernel
def closest_to_winning(seen: Array) -> int:
    best = seat_in_turn(seen, 1)
    for turns in range(2, seen[layout.PLAYERS]):
        if seen[layout.HAND_SIZES + seat_in_turn(seen, turns)] < seen[layout.HAND_SIZES + best]:
            best = seat_in_turn(seen, turns)
    return best


@kernel
def write_color_block(seen: Array, counts: Array, color: int, out: Array) -> int:
    own, pool, first = counts[OWN], counts[POOL], color * RANK_COUNT
    links = points = on_top = 0
    for rank in range(RANK_COUNT):
        links += own[first + rank] > 0 and own[BY_RANK + rank] > own[first + rank]
        points += own[first + rank] * _POINTS[rank]
        on_top += own[first + rank] * seen[layout.TOP + rank]
    known = counts[KNOWN_NEXT]
    known_links = 0
    for rank in range(RANK_COUNT):
        known_links += known[first + rank] > 0 and own[BY_RANK + rank] > 0
    skips, reverses, draw_twos = own[first + SKIP], own[first + SKIP + 1], own[first + SKIP + 2]
    held = own[BY_COLOR + color]
    share = COLOR_COUNT / max(pool[TOTAL], 1)
    leader = closest_to_winning(seen)
    leader_lacks = seen[layout.LACKS_COLOR + leader * COLOR_COUNT + color]
    at = put(out, 0, (
        (held - skips - reverses - draw_twos) / 2, skips * 1.0, reverses * 1.0, draw_twos * 1.0,
        flag(held == 0), links / 2, flag(seen[layout.TARGET_SCORE]) * points / 40,
        pool[BY_COLOR + color] * share * 2 - 2,
        (pool[first + SKIP] + pool[first + SKIP + 1] + pool[first + SKIP + 2]) * share * 2,
        flag(seen[layout.COLOR + color]), flag(seen[layout.PREVIOUS_COLOR] == color + 1),
        seen[layout.LACKS_COLOR + color] / max(own[TOTAL], 1),
        leader_lacks / max(seen[layout.HAND_SIZES + leader], 1),
        flag(seen[layout.NAMED_COLORS + leader] == color + 1), flag(on_top), known_links / 2,
        (known[first + SKIP] + known[first + SKIP + 1] + known[first + SKIP + 2]) * 1.0,
    ))  # fmt: skip
    for neighbor in range(2):
        seat, side = seat_of(seen, neighbor), side_of(seen, neighbor)
        lacking = seen[layout.LACKS_COLOR + seat * COLOR_COUNT + color]
        at = put(out, at, (
            lacking / max(seen[layout.HAND_SIZES + seat], 1),
            chance_of_none(expected_of_color(seen, counts, neighbor, color)),
            flag(seen[layout.NAMED_COLORS + seat] == color + 1),
            flag(seen[layout.PLAYED_COLORS + seat] == color + 1),
            flag(seen[layout.LEFT_COLORS + seat] == color + 1),
            seen[layout.PLAYS_BY_COLOR + side * COLOR_COUNT + color] / 4,
            min(counts[KNOWN_NEXT + neighbor, BY_COLOR + color], 4) / 2,
        ))  # fmt: skip
    return at


@kernel
def order_colors(seen: Array, counts: Array, blocks: Array, order: Array) -> None:
    """The current color first, then by cards held, then by what the block's values add up to."""
    keys = blocks[COLOR_COUNT]
    for color in range(COLOR_COUNT):
        keys[color] = 200 * seen[layout.COLOR + color] + counts[OWN, BY_COLOR + color]
        for place in range(BLOCK_SIZE):
            keys[color] += blocks[color, place] / 64
        place = color
        while place > 0 and keys[order[place - 1]] < keys[color]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = color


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
        out[at + _KINDS[top if top < RANK_COUNT else WILD + top - RANK_COUNT]] += seen[
            layout.TOP + top
        ]
    return at + 10


@kernel
def write_neighbor(seen: Array, counts: Array, neighbor: int, out: Array, at: int) -> int:
    seat, known = seat_of(seen, neighbor), counts[KNOWN_NEXT + neighbor]
    size = seen[layout.HAND_SIZES + seat]
    record = layout.REPUTATION + side_of(seen, neighbor) * layout.REPUTATION_SIZE
    challenges, accepts = seen[record + layout.CHALLENGES_MADE], seen[record + layout.ACCEPTS_MADE]
    lacking = 0
    for color in range(COLOR_COUNT):
        lacking = max(lacking, seen[layout.LACKS_COLOR + seat * COLOR_COUNT + color])
    return put(out, at, (
        size / 8, scarcity(size), flag(size == 1), flag(size == 2),
        min(seen[layout.DRAW_STREAKS + seat], 4) / 2, lacking / max(size, 1),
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
        points += counts[OWN, card] * _POINTS[card]
    lowest_wins, own_score = is_match * seen[layout.SCORING], seen[layout.SCORES]
    lead = least - own_score if lowest_wins else own_score - most
    return put(out, at, (
        is_match, lowest_wins, own_score / 50, most / 50, lead / 50, is_match * points / 100,
        seen[layout.SCORES + seat_of(seen, NEXT)] / 50,
        seen[layout.SCORES + seat_of(seen, PREVIOUS)] / 50,
        is_match * 20 / (20 + seen[layout.TARGET_SCORE]),
        flag(seen[layout.WILD_DRAW_FOUR] == 1), flag(seen[layout.WILD_DRAW_FOUR] == 2),
        flag(seen[layout.WILDS_BLOCK_DRAW_FOUR]),
        flag(seen[layout.PLAYERS] == 2 and seen[layout.TWO_PLAYER_REVERSE_SKIPS]),
        flag(seen[layout.STACKING]), flag(seen[layout.STACKING] == 2),
        flag(seen[layout.DRAW_UNTIL_PLAYABLE]), flag(seen[layout.FORCED_PLAY]),
        flag(seen[layout.SEVEN_ZERO]), flag(seen[layout.JUMP_IN]),
        flag(seen[layout.FINISH_ON_NUMBER]),
        seen[layout.SEVEN_ZERO] * counts[OWN, BY_RANK + 7] * 1.0,
        seen[layout.SEVEN_ZERO] * counts[OWN, BY_RANK] * 1.0,
        flag(seen[layout.UNO_PENALTY] == 0),
    ))  # fmt: skip


@kernel
def describe_colored_card(seen: Array, counts: Array, card: int, out: Array, at: int) -> None:
    own, pool, color, rank = counts[OWN], counts[POOL], card // RANK_COUNT, card % RANK_COUNT
    lacking = seen[layout.LACKS_RANK + side_of(seen, NEXT) * RANK_COUNT + rank]
    of_rank = expected_copies(seen, counts, NEXT, BY_RANK + rank, lacking)
    answers = of_rank + expected_of_color(seen, counts, NEXT, color)
    # Where the same rank leads: into the own longest other color, or where the opponent may turn.
    longest, turns_to_void = 0, 0
    for other in range(COLOR_COUNT):
        if other != color and own[other * RANK_COUNT + rank]:
            longest = max(longest, own[BY_COLOR + other])
        if other != color and own[BY_COLOR + other] == 0:
            turns_to_void += pool[other * RANK_COUNT + rank]
    put(out, at, (
        own[card] - 1.0, pool[card] / 2, (own[BY_RANK + rank] - own[card]) * 1.0,
        (pool[BY_RANK + rank] - pool[card]) / 4, flag(own[BY_COLOR + color] == 1),
        longest / 2, turns_to_void / 4, chance_of_none(answers), chance_of_none(of_rank),
        flag(counts[KNOWN_NEXT, BY_RANK + rank]),
        flag(seen[layout.TARGET_SCORE]) * _POINTS[card] / 10,
        flag(seen[layout.SEVEN_ZERO] and rank == 7), flag(seen[layout.SEVEN_ZERO] and rank == 0),
    ))  # fmt: skip


@kernel
def is_bluff(seen: Array, counts: Array) -> bool:
    if seen[layout.PHASE + actions.PHASE_CHALLENGE]:
        return False
    bluff = seen[layout.WILDS_BLOCK_DRAW_FOUR] != 0 and counts[OWN, WILDS] > 1
    for color in range(COLOR_COUNT):
        bluff |= seen[layout.COLOR + color] != 0 and counts[OWN, BY_COLOR + color] > 0
    return bool(bluff)


@kernel
def describe_move(seen: Array, counts: Array, blocks: Array, action: int, out: Array) -> None:
    """The action's kind, the block of its color, and details that depend on the kind."""
    out[:] = 0
    out[_KINDS[action]] = 1
    color, at = -1, _KIND_COUNT + BLOCK_SIZE
    if action < WILD:
        color = action // RANK_COUNT
        describe_colored_card(seen, counts, action, out, at)
    elif action == cards.WILD_DRAW_FOUR:
        out[at + 13] = is_bluff(seen, counts)
    elif cards.FIRST_CUSTOM <= action < CARD_COUNT:
        for place in range(MAX_EFFECTS):
            code = seen[layout.CUSTOM_EFFECTS + (action - cards.FIRST_CUSTOM) * MAX_EFFECTS + place]
            out[at + _EFFECT_KINDS[code]] += _EFFECT_SIZES[code]
    elif actions.FIRST_COLOR <= action < actions.FIRST_TARGET:
        color = action - actions.FIRST_COLOR
    elif actions.FIRST_TARGET <= action < actions.UNO:
        seat = action - actions.FIRST_TARGET + 1
        size = seen[layout.HAND_SIZES + seat]
        is_next, is_previous = seat == seat_of(seen, NEXT), seat == seat_of(seen, PREVIOUS)
        put(out, at + 14, (size / 8, scarcity(size), flag(is_next), flag(is_previous)))
    elif action == actions.CHALLENGE:
        color = seen[layout.PREVIOUS_COLOR] - 1
    if color >= 0:
        for place in range(BLOCK_SIZE):
            out[_KIND_COUNT + place] = blocks[color, place]


@kernel
def write_hidden_hand(hand: Array, order: Array, out: Array, at: int) -> int:
    for color in order:
        first, held = color * RANK_COUNT, 0
        for rank in range(RANK_COUNT):
            held += hand[first + rank]
        stoppers = hand[first + SKIP] + hand[first + SKIP + 1] + hand[first + SKIP + 2]
        at = put(out, at, (held / 2, flag(held == 0), stoppers * 1.0))
    wilds = 0
    for card in range(WILD, CARD_COUNT):
        wilds += hand[card]
    return put(out, at, (flag(wilds), wilds / 2, hand[cards.WILD_DRAW_FOUR] * 1.0))


@kernel
def write_hidden(seen: Array, hands: Array, mover: int, order: Array, out: Array) -> int:
    """For the critic: the neighbors' hands, and every hand's size in turn order."""
    players = seen[layout.PLAYERS]
    ahead = hands[(mover + seat_of(seen, NEXT)) % players]
    at = write_hidden_hand(ahead, order, out, SITUATION_SIZE)
    at = write_hidden_hand(hands[(mover + seat_of(seen, PREVIOUS)) % players], order, out, at)
    for rank in range(RANK_COUNT):
        theirs = ours = 0
        for color in range(COLOR_COUNT):
            theirs += ahead[color * RANK_COUNT + rank]
            ours += seen[layout.HAND + color * RANK_COUNT + rank]
        for place in range(COLOR_COUNT):
            card = order[place] * RANK_COUNT + rank
            out[at + place] += flag(theirs and seen[layout.HAND + card]) / 2
            out[at + COLOR_COUNT + place] += flag(ours and ahead[card]) / 2
    at += 2 * COLOR_COUNT
    for turns in range(players):
        out[at + turns] = scarcity(seen[layout.HAND_SIZES + seat_in_turn(seen, turns)])
    return at + MAX_PLAYERS


@kernel
def study_colors(seen: Array, counts: Array, blocks: Array, order: Array) -> None:
    count_cards(seen, counts)
    for color in range(COLOR_COUNT):
        written = write_color_block(seen, counts, color, blocks[color])
        assert written == BLOCK_SIZE
    order_colors(seen, counts, blocks, order)


@entry_point
def new_scratch() -> tuple[Array, Array, Array]:
    counts = np.zeros((4, TOTAL + 1), np.int32)
    blocks = np.zeros((COLOR_COUNT + 1, BLOCK_SIZE), np.float32)
    return counts, blocks, np.zeros(COLOR_COUNT, np.int64)


@kernel
def share_out(counts: Array, first: int, stop: int, guessed: float, weights: Array) -> None:
    """Spread a guessed number of cards, less those known, over the unseen copies in a range."""
    copies = 0
    for card in range(first, stop):
        guessed -= counts[KNOWN_NEXT, card]
        copies += counts[POOL, card]
    for card in range(first, stop):
        weights[card] = max(guessed, 0.002 * copies) / max(copies, 1)


@entry_point
def spread_guesses(observations: Array, guesses: Array, weights: Array) -> None:
    """Turn guesses at what `write_hidden_hand` wrote into a weight for each card."""
    counts, blocks, order = new_scratch()
    for row in range(len(observations)):
        study_colors(observations[row], counts, blocks, order)
        guess, out = guesses[row], weights[row]
        for place in range(COLOR_COUNT):
            first, held, stoppers = (
                order[place] * RANK_COUNT,
                2 * guess[3 * place],
                guess[3 * place + 2],
            )
            share_out(counts, first, first + SKIP, held - stoppers, out)
            share_out(counts, first + SKIP, first + RANK_COUNT, stoppers, out)
        share_out(counts, WILD, CARD_COUNT, 2 * guess[-2], out)
        share_out(counts, cards.WILD_DRAW_FOUR, cards.WILD_DRAW_FOUR + 1, guess[-1], out)


@entry_point
def write_features(
    observations: Array,
    masks: Array,
    hands: Array,
    movers: Array,
    situations: Array,
    moves: Array,
    move_ids: Array,
) -> None:
    """Fill a row of `situations` for each observation, and one of `moves` for each legal action.

    Hidden features follow where `hands` has rows. `move_ids` gets each move's row, its place among
    that row's moves, and its action id.
    """
    counts, blocks, order = new_scratch()
    move = 0
    for row in range(len(observations)):
        seen, out = observations[row], situations[row]
        out[:] = 0
        study_colors(seen, counts, blocks, order)
        at = write_table(seen, counts, out)
        for neighbor in range(2):
            at = write_neighbor(seen, counts, neighbor, out, at)
        at = write_stakes(seen, counts, out, at)
        assert at + COLOR_COUNT * BLOCK_SIZE == SITUATION_SIZE
        for place in range(COLOR_COUNT):
            for feature in range(BLOCK_SIZE):
                out[at + place * BLOCK_SIZE + feature] = blocks[order[place], feature]
        if len(hands):
            written = write_hidden(seen, hands[row], movers[row], order, out)
            assert written == SITUATION_SIZE + HIDDEN_SIZE
        first = move
        for action in range(actions.ACTION_COUNT):
            if masks[row, action]:
                describe_move(seen, counts, blocks, action, moves[move])
                move_ids[0, move], move_ids[1, move], move_ids[2, move] = row, move - first, action
                move += 1
