"""The features of one legal move."""

import numpy as np

from uno_env import actions, cards, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, WILD
from uno_env.effects import ALL_EFFECTS, EFFECT_FIELDS, MAX_EFFECTS
from uno_env.engine.legality import is_bluff
from uno_env.engine.observation import neighbor_row, neighbor_seat
from uno_env.support.arrays import Array
from uno_env.support.jit import kernel

from .counting import (
    BY_COLOR,
    BY_RANK,
    KNOWN_NEXT,
    NEXT,
    OWN,
    POOL,
    PREVIOUS,
    WILDS,
    expected_copies,
    expected_of_color,
    hand_size,
)
from .declared import (
    KINDS,
    MOVE,
    POINTS,
    ColoredCard,
    Move,
    Target,
    chance_of_none,
    column_of,
    copy_features,
    flag,
    scarcity,
)

# By an effect's code: its column in a move's flat row, and its size.
_EFFECT_COLUMNS = column_of(MOVE, "card") + np.array(
    [0] + [list(EFFECT_FIELDS).index(each.effect) for each in ALL_EFFECTS]
)
_EFFECT_SIZES = np.array([0] + [(each.count or 4) / 4 for each in ALL_EFFECTS])


@kernel
def write_colored_card(observation: Array, counts: Array, card: int, out: ColoredCard) -> None:
    own, pool, color, rank = counts[OWN], counts[POOL], card // RANK_COUNT, card % RANK_COUNT
    lacking = observation[layout.LACKS_RANK + neighbor_row(observation, NEXT) * RANK_COUNT + rank]
    of_rank = expected_copies(observation, counts, NEXT, BY_RANK + rank, lacking)
    answers = of_rank + expected_of_color(observation, counts, NEXT, color)
    longest = in_void_colors = 0
    for other in range(COLOR_COUNT):
        is_other, held = other != color, own[BY_COLOR + other]
        longest = max(longest, held * (is_other & (own[other * RANK_COUNT + rank] > 0)))
        in_void_colors += pool[other * RANK_COUNT + rank] * (is_other & (held == 0))
    out.spare_copies = own[card] - 1
    out.unseen_copies = pool[card] / 2
    out.held_in_other_colors = own[BY_RANK + rank] - own[card]
    out.unseen_in_other_colors = (pool[BY_RANK + rank] - pool[card]) / 4
    out.is_last_of_color = flag(own[BY_COLOR + color] == 1)
    out.longest_linked_color = longest / 2
    out.unseen_in_void_colors = in_void_colors / 4
    out.chance_of_no_answer = chance_of_none(answers)
    out.chance_of_no_same_rank = chance_of_none(of_rank)
    out.next_holds_rank = flag(counts[KNOWN_NEXT, BY_RANK + rank])
    out.points = flag(observation[layout.TARGET_SCORE]) * POINTS[card] / 10
    out.swaps = flag(observation[layout.SEVEN_ZERO] and rank == 7)
    out.rotates = flag(observation[layout.SEVEN_ZERO] and rank == 0)


@kernel
def would_bluff(observation: Array, own: Array) -> bool:
    """Whether a Wild Draw Four would be a bluff now, from the hand that `own` counts."""
    if observation[layout.PHASE + actions.PHASE_CHALLENGE]:
        return False
    of_color = 0
    for color in range(COLOR_COUNT):
        of_color += observation[layout.COLOR + color] * own[BY_COLOR + color]
    return is_bluff(of_color > 0, own[WILDS] > 1, observation[layout.WILDS_BLOCK_DRAW_FOUR] != 0)


@kernel
def write_target(observation: Array, seat: int, out: Target) -> None:
    out.cards = hand_size(observation, seat) / 8
    out.scarcity = scarcity(hand_size(observation, seat))
    out.is_next = flag(seat == neighbor_seat(observation, NEXT))
    out.is_previous = flag(seat == neighbor_seat(observation, PREVIOUS))


@kernel
def write_move(
    observation: Array, counts: Array, colors: Array, action: int, out: Move, row: Array
) -> None:
    """Write the features of one legal action. `row` is a view of `out` as a flat row."""
    row[:] = 0
    out.kind[KINDS[action]] = 1
    if action < WILD:
        copy_features(out.color, colors[action // RANK_COUNT])
        write_colored_card(observation, counts, action, out.card)
    elif action == cards.WILD_DRAW_FOUR:
        out.is_bluff = flag(would_bluff(observation, counts[OWN]))
    elif cards.FIRST_CUSTOM <= action < CARD_COUNT:
        first = layout.CUSTOM_EFFECTS + (action - cards.FIRST_CUSTOM) * MAX_EFFECTS
        for code in observation[first : first + MAX_EFFECTS]:
            row[_EFFECT_COLUMNS[code]] += _EFFECT_SIZES[code]
    elif actions.FIRST_COLOR <= action < actions.FIRST_TARGET:
        copy_features(out.color, colors[action - actions.FIRST_COLOR])
    elif actions.FIRST_TARGET <= action < actions.UNO:
        write_target(observation, action - actions.FIRST_TARGET + 1, out.target)
    elif action == actions.CHALLENGE and observation[layout.PREVIOUS_COLOR]:
        copy_features(out.color, colors[observation[layout.PREVIOUS_COLOR] - 1])
