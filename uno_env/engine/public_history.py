"""The summary of each seat's past play that observations show, such as colors that it lacks.

Every seat can read these fields, so nothing here may depend on a hidden card.
"""

from ..cards import WILD
from ..layout import MAX_TALLY
from ..support.arrays import Array
from ..support.jit import inlined
from .accessors import seat_of
from .intrinsics import count_down
from .state import NO_COLOR, Seat, State
from .table import color_of, rank_of


@inlined
def increment_capped(counts: Array, index: int) -> None:
    """Add one to `counts[index]`, up to `MAX_TALLY`."""
    counts[index] = min(counts[index] + 1, MAX_TALLY)


@inlined
def record_draw(game: State, seat: int) -> None:
    """Record that a seat drew on its turn, as a hint that it lacks the current color and rank.

    The hint is recorded whether or not it is true.
    """
    drawer = seat_of(game, seat)
    drawer.draw_streak = min(drawer.draw_streak + 1, MAX_TALLY)
    drawer.lacks_color[game.color] = drawer.size
    if game.top < WILD:
        drawer.lacks_rank[rank_of(game.top)] = drawer.size


@inlined
def update_lacks(lacks: Array, matched: int, size: int) -> None:
    """Update `lacks_color` or `lacks_rank` after a card of color or rank `matched` left the hand.

    `lacks[x]` counts the cards in the hand that are believed not to be `x`. The card that left may
    have been one of them, so each count falls by one. It cannot have been one of `lacks[matched]`,
    which is only capped at the hand's new `size`.
    """
    spared = min(lacks[matched], size)
    count_down(lacks)
    if matched >= 0:
        lacks[matched] = spared


@inlined
def record_card_gone(holder: Seat, card: int) -> None:
    """Update the hints on what a hand lacks, after `card` has left it."""
    update_lacks(holder.lacks_color, color_of(card), holder.size)
    update_lacks(holder.lacks_rank, rank_of(card), holder.size)


@inlined
def record_play(game: State, seat: int, card: int) -> None:
    """Record a played card in the seat's public history, before the current color changes."""
    player = seat_of(game, seat)
    player.draw_streak = 0
    if card < WILD:
        increment_capped(player.plays_by_color, color_of(card))
        player.played_color = color_of(card) + 1
        record_color_switch(game, seat, color_of(card))


@inlined
def record_color_switch(game: State, seat: int, color: int) -> None:
    """Set the seat's `left_color` to the current color, if the seat is changing it to `color`."""
    player, has_switched = seat_of(game, seat), (game.color != color) & (game.color != NO_COLOR)
    player.left_color += has_switched * (game.color + 1 - player.left_color)
