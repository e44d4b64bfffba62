"""Every feature by name, in the order in which the network reads them.

Each class becomes a NumPy record of float32, which the kernels fill by attribute and the network
reads as a flat row. `SITUATION.names` lists them, and `as_records(rows, SITUATION)["name"]` is a
writable view of one. Counts are scaled to about 1, and a "scarcity" is `scarcity(cards)`.
"""

from typing import Annotated, Any, Protocol, get_args, get_origin, get_type_hints

import numpy as np
from numba import types

from uno_env import actions, cards
from uno_env.cards import COLOR_COUNT, SKIP
from uno_env.engine.intrinsics import as_intrinsic, copy_bytes
from uno_env.layout import NEIGHBORS
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined

CARD_KINDS = (
    "number", "skip", "reverse", "draw_two", "wild", "wild_draw_four", "played_with_too_much",
    "swap_hands", "shuffle_hands", "custom",
)  # fmt: skip
ACTION_KINDS = (
    *CARD_KINDS, "draw", "pass", "color", "target", "uno", "catch", "accept", "challenge",
)  # fmt: skip
_KIND_NAMES = (
    *(["number"] * SKIP + ["skip", "reverse", "draw_two"]) * COLOR_COUNT,
    *("wild", "wild_draw_four", "played_with_too_much", "swap_hands", "shuffle_hands"),
    *["custom"] * cards.MAX_CUSTOM_CARDS,
    *("draw", "pass"),
    *["color"] * COLOR_COUNT,
    *["target"] * (cards.MAX_PLAYERS - 1),
    *("uno", "catch", "accept", "challenge"),
)
# Each action's place in `ACTION_KINDS`.
KINDS = np.array([ACTION_KINDS.index(name) for name in _KIND_NAMES])
PASSIVE_KINDS = [KINDS[actions.DRAW], KINDS[actions.PASS]]
POINTS = np.array(cards.POINTS)


class NeighborColor(Protocol):
    """What is known of one color in a neighbor's hand."""

    lacking_share: float  # the share of the hand that was already held at a draw on this color
    chance_of_none: float
    named: float
    played: float
    left: float
    plays: float
    known: float


class Color(Protocol):
    """The features of one color, for the seat to move."""

    numbers: float
    skips: float
    reverses: float
    draw_twos: float
    holds_none: float
    links: float  # ranks that are also held in another color
    points: float
    unseen_share: float
    unseen_action_cards: float
    is_current: float
    was_previous: float
    own_lacking_share: float  # this seat's own `lacking_share`, which the others can see
    leader_lacking_share: float  # the leader is the opponent with the fewest cards
    leader_named: float
    holds_top_rank: float
    known_links: float  # the next player's known cards of a rank that this hand holds
    known_action_cards: float
    neighbors: Annotated[list[NeighborColor], NEIGHBORS]


class OwnHand(Protocol):
    matches_nothing: float
    number_scarcity: float
    cards: float
    scarcity: float
    holds_one: float
    holds_two: float
    holds_three: float
    holds_wild: float
    wilds: float
    draw_fours: float
    played_with_too_much: float
    swap_hands: float
    shuffle_hands: float
    custom_cards: float


class Surroundings(Protocol):
    """The unseen cards, the state of the table and the phase."""

    unseen_wilds: float
    unseen_draw_fours: float
    unseen_hand_movers: float
    unseen_played_with_too_much: float
    pending_draw: float
    draw_pile: float
    has_two_players: float
    inverse_players: float
    own_draw_streak: float
    after_next_scarcity: float
    leader_scarcity: float
    phase: Annotated[list[float], actions.PHASE_OVER]
    top_kind: Annotated[list[float], len(CARD_KINDS)]


class Neighbor(Protocol):
    cards: float
    scarcity: float
    holds_one: float
    holds_two: float
    draw_streak: float
    lacking_share: float
    known_share: float
    known_wilds: float
    known_draw_fours: float
    known_action_cards: float
    bluffs_exposed: float
    challenges: float  # from -1 for one who always accepts to 1


class Stakes(Protocol):
    """The rules in force and, in a match, the scores."""

    is_match: float
    lowest_wins: float
    own_score: float
    highest_other_score: float
    lead: float
    points_held: float
    next_score: float
    previous_score: float
    match_shortness: float
    bluffs_are_masked: float
    bluffs_are_free: float
    wilds_block_draw_four: float
    reverse_skips: float
    stacking: float
    stacks_any: float
    draw_until_playable: float
    forced_play: float
    seven_zero: float
    jump_in: float
    finish_on_number: float
    swapping_sevens: float
    rotating_zeros: float
    silence_is_free: float


class Situation(Protocol):
    """What holds for a whole decision. Neighbors are in turn order: the next, then the previous."""

    hand: OwnHand
    surroundings: Surroundings
    neighbors: Annotated[list[Neighbor], NEIGHBORS]
    stakes: Stakes
    colors: Annotated[list[Color], COLOR_COUNT]  # in the order of `order_colors`


class ColoredCard(Protocol):
    spare_copies: float
    unseen_copies: float
    held_in_other_colors: float
    unseen_in_other_colors: float
    is_last_of_color: float
    longest_linked_color: float
    unseen_in_void_colors: float  # cards of its rank that would turn play to a color not held
    chance_of_no_answer: float
    chance_of_no_same_rank: float
    next_holds_rank: float
    points: float
    swaps: float
    rotates: float


class Target(Protocol):
    cards: float
    scarcity: float
    is_next: float
    is_previous: float


class Move(Protocol):
    kind: Annotated[list[float], len(ACTION_KINDS)]
    color: Color  # of the card, the one named, or the one before a challenged card
    card: ColoredCard  # a Customizable card has the sizes of its effects, by kind, in its place
    is_bluff: float
    target: Target


class ColorBelief(Protocol):
    cards: float
    holds_none: float
    action_cards: float


class Belief(Protocol):
    """The next player's hand, which the policy learns to predict."""

    colors: Annotated[list[ColorBelief], COLOR_COUNT]  # in the order of `order_colors`
    holds_wild: float
    wilds: float
    draw_fours: float


class Holding(Protocol):
    """The critic's features of one seat's hand."""

    cards: float
    scarcity: float
    holds_one: float
    holds_two: float
    holds_three: float
    colored_scarcity: float
    number_scarcity: float
    holds_wild: float
    wilds: float
    draw_fours: float
    played_with_too_much: float
    swap_hands: float
    shuffle_hands: float
    skips: float
    reverses: float
    draw_twos: float
    colors: float
    is_connected: float
    longest_color: float
    links: float  # its colors, less the groups that shared ranks join them in
    repeated_ranks: float
    points: float
    hand_movers: float  # Sevens and Zeros, under `seven_zero`
    known_share: float  # the share of the hand that the seat before it knows


class Fit(Protocol):
    """What a hand could play on the top card, and what the next seat could do about that."""

    in_color: float
    holds_color: float
    can_play: float
    can_stop: float  # with a Skip or a Draw Two
    can_reverse: float
    can_force_draw: float
    longest_playable_share: float


class Opponent(Protocol):
    scarcity: float
    holds_wild: float
    draw_fours: float
    stoppers: float
    reverses: float


class Moment(Protocol):
    """Where the turn stands for a seat."""

    is_to_move: float
    is_next: float
    is_previous: float
    turns_away: float
    must_draw: float
    mover_has_played: float
    has_drawn: float
    is_interrupted: float
    is_silent: float
    will_skip: float
    is_bluffing: float
    picks_target: float
    lacking_share: float


class Terms(Protocol):
    """The rules that change what a hand is worth and, in a match, the scores."""

    leader_scarcity: float
    has_two_players: float
    inverse_players: float
    score_sign: float  # 1 if points are wanted, -1 if not, and 0 in a single round
    score: float
    lead: float
    match_shortness: float
    reverse_skips: float
    stacking: float
    draw_until_playable: float
    forced_play: float
    seven_zero: float
    jump_in: float
    finish_on_number: float
    hands_can_move: float


class Seat(Protocol):
    """For the critic, which sees every hand: a seat's prospects, in the same terms for all."""

    holding: Holding
    fit: Fit
    neighbors: Annotated[list[Opponent], NEIGHBORS]
    unanswered_from_previous: float
    unanswered_by_next: float
    next_known_share: float
    moment: Moment
    terms: Terms


def record_type(group: type) -> np.dtype[Any]:
    """Return the NumPy record dtype, of float32 fields, that a class of features declares."""
    fields = []
    for name, hint in get_type_hints(group, include_extras=True).items():
        is_list = get_origin(hint) is Annotated
        kind, shape = (get_args(hint.__origin__)[0], hint.__metadata__) if is_list else (hint, ())
        fields.append((name, np.float32 if kind is float else record_type(kind), shape))
    return np.dtype(fields)


COLOR, SITUATION, MOVE, BELIEF, SEAT = map(record_type, (Color, Situation, Move, Belief, Seat))


def size_of(record: np.dtype[Any]) -> int:
    """Return the number of floats in a record."""
    return record.itemsize // np.dtype(np.float32).itemsize


def as_records(rows: Array, record: np.dtype[Any]) -> Array:
    """View contiguous float32 rows as records, whose features can be read by name."""
    return rows.reshape(-1).view(record)


def column_of(record: np.dtype[Any], name: str) -> int:
    """Return the column of a feature, or of a group's first feature, in the flat row."""
    names = record.names or ()
    return sum(size_of(record[each]) for each in names[: names.index(name)])


@inlined
def copy_features(target: Any, source: Any) -> None:
    """Copy a record to another of its type. An assignment would compile to a move for each byte."""
    copy_bytes(target, 0, source, _bytes_in(source))


@as_intrinsic
def _bytes_in(typing_context: Any, record: Any) -> Any:
    return types.int64(record), lambda context, *_: context.get_constant(types.int64, record.size)


@inlined
def flag(condition: object) -> float:
    return 1.0 * bool(condition)  # a conditional expression would compile to a branch


@inlined
def scarcity(size: int) -> float:
    """Return a feature that is 1 for one card, and falls toward 0 for many.

    The step from three cards to two matters more than that from nine to eight.
    """
    return 2.0 / (1.0 + size)


@inlined
def chance_of_none(expected: float) -> float:
    """Approximate the chance of holding none of a kind of card, from the number expected."""
    return 1.0 / (1.0 + expected * (1.0 + expected))
