"""What the whole table has seen each hand do. Nothing here may depend on a hidden card."""

from ..cards import WILD
from ..layout import MAX_TALLY
from ..support.arrays import Array
from ..support.jit import inlined
from .machine import count_down
from .places import seat_of
from .state import NO_COLOR, Seat, State
from .table import color_of, rank_of


@inlined
def count_up(tallies: Array, place: int) -> None:
    """Add one to `tallies[place]`, up to `MAX_TALLY`."""
    tallies[place] = min(tallies[place] + 1, MAX_TALLY)


@inlined
def note_draw(game: State, seat: int) -> None:
    """Record that a seat drew on its turn, as a hint that it lacks the current color and rank.

    The hint is recorded whether or not it is true.
    """
    drawer = seat_of(game, seat)
    drawer.draw_streak = min(drawer.draw_streak + 1, MAX_TALLY)
    drawer.lacks_color[game.color] = drawer.size
    if game.top < WILD:
        drawer.lacks_rank[rank_of(game.top)] = drawer.size


@inlined
def age_lacks(lacks: Array, matched: int, size: int) -> None:
    """Update a hand's `lacks` counts after a card of color or rank `matched` has left it.

    Each count is of cards believed not to have that color or rank. The card that left may have
    been one of them, so each count falls by one, except that `matched`'s is only capped at `size`.
    """
    spared = min(lacks[matched], size)
    count_down(lacks)
    if matched >= 0:
        lacks[matched] = spared


@inlined
def note_card_gone(holder: Seat, card: int) -> None:
    """Update the hints on what a hand lacks, after `card` has left it."""
    age_lacks(holder.lacks_color, color_of(card), holder.size)
    age_lacks(holder.lacks_rank, rank_of(card), holder.size)


@inlined
def note_play(game: State, seat: int, card: int) -> None:
    """Record a played card in the seat's public history, before the current color changes."""
    player = seat_of(game, seat)
    player.draw_streak = 0
    if card < WILD:
        count_up(player.plays_by_color, color_of(card))
        player.played_color = color_of(card) + 1
        note_switch(game, seat, color_of(card))


@inlined
def note_switch(game: State, seat: int, color: int) -> None:
    """Record the current color as the one that the seat left, if `color` differs from it."""
    player, has_switched = seat_of(game, seat), (game.color != color) & (game.color != NO_COLOR)
    player.left_color += has_switched * (game.color + 1 - player.left_color)
