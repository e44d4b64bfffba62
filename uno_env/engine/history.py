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
    tallies[place] = min(tallies[place] + 1, MAX_TALLY)


@inlined
def note_draw(game: State, seat: int) -> None:
    """A draw suggests that nothing now held matches, whether or not that is so."""
    drawer = seat_of(game, seat)
    drawer.draw_streak = min(drawer.draw_streak + 1, MAX_TALLY)
    drawer.lacks_color[game.color] = drawer.size
    if game.top < WILD:
        drawer.lacks_rank[rank_of(game.top)] = drawer.size


@inlined
def age_lacks(lacks: Array, matched: int, size: int) -> None:
    """A card that left may have been one of those counted, unless it is what they lacked."""
    spared = min(lacks[matched], size)
    count_down(lacks)
    if matched >= 0:
        lacks[matched] = spared


@inlined
def note_card_gone(holder: Seat, card: int) -> None:
    age_lacks(holder.lacks_color, color_of(card), holder.size)
    age_lacks(holder.lacks_rank, rank_of(card), holder.size)


@inlined
def note_play(game: State, seat: int, card: int) -> None:
    player = seat_of(game, seat)
    player.draw_streak = 0
    if card < WILD:
        count_up(player.plays_by_color, color_of(card))
        player.played_color = color_of(card) + 1
        note_switch(game, seat, color_of(card))


@inlined
def note_switch(game: State, seat: int, color: int) -> None:
    player, has_switched = seat_of(game, seat), (game.color != color) & (game.color != NO_COLOR)
    player.left_color += has_switched * (game.color + 1 - player.left_color)
