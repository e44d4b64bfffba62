"""Small helpers that every rule needs: a card's color and rank, seat order, and teams."""

import numpy as np

from ..cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, REVERSE, SKIP, WILD
from ..support.jit import inlined
from .options import PARTNERS
from .state import NO_CARD, NO_COLOR, State

_COLORS = np.array([card // RANK_COUNT if card < WILD else NO_COLOR for card in range(CARD_COUNT)])
_RANKS = np.array([card % RANK_COUNT if card < WILD else NO_CARD for card in range(CARD_COUNT)])

# Sets of cards, a bit per card.
_FIRST_COLOR_CARDS = (1 << RANK_COUNT) - 1
_ZEROS = sum(1 << color * RANK_COUNT for color in range(COLOR_COUNT))
NUMBER_CARDS = _ZEROS * ((1 << SKIP) - 1)
WILD_CARDS = (1 << CARD_COUNT) - (1 << WILD)
_SAME_RANK = np.array([0 if rank == NO_CARD else _ZEROS << rank for rank in _RANKS.tolist()])


@inlined
def color_of(card: int) -> int:
    """Return a card's color, or NO_COLOR for a wild card."""
    return int(_COLORS[np.uint64(card)])


@inlined
def rank_of(card: int) -> int:
    """Return a card's rank, or NO_CARD for a wild card."""
    return int(_RANKS[np.uint64(card)])


@inlined
def cards_of_color(color: int) -> int:
    """Return the set of all cards of one color."""
    return _FIRST_COLOR_CARDS << color * RANK_COUNT


@inlined
def cards_of_rank(rank: int) -> int:
    """Return the set of all cards of one rank."""
    return _ZEROS << rank


@inlined
def cards_like(card: int) -> int:
    """Return the set of all cards of this card's rank, which is empty for a wild card."""
    return int(_SAME_RANK[np.uint64(card)])


@inlined
def seat_at(game: State, seat: int, clockwise: int) -> int:
    """Return the seat that is `clockwise` places on from `seat`, less than one lap either way.

    It wraps around by comparing, which is several times faster than dividing.
    """
    seat += clockwise
    if seat >= game.players:
        return seat - game.players
    return seat + game.players if seat < 0 else seat


@inlined
def next_seat(game: State, seat: int) -> int:
    """Return the seat after `seat` in the direction of play."""
    return seat_at(game, seat, game.direction)


@inlined
def skips_next(game: State, rank: int) -> bool:
    """Return whether a played card of this rank makes the next seat lose its turn."""
    reverse_skips = (game.players == 2) & game.two_player_reverse_skips
    return (rank == SKIP) | ((rank == REVERSE) & reverse_skips)


@inlined
def are_partners(game: State, seat: int, other: int) -> bool:
    """Return whether two seats are on one team. A seat counts as its own partner."""
    return seat == other or (game.scoring == PARTNERS and (seat ^ other) & 1 == 0)


@inlined
def team_size(game: State) -> int:
    return game.players // 2 if game.scoring == PARTNERS else 1
