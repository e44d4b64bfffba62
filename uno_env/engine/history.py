"""What the whole table has seen each hand do. Nothing here may depend on a hidden card."""

from ..cards import COLOR_COUNT, RANK_COUNT, WILD
from ..layout import MAX_TALLY
from ..support.arrays import Array
from ..support.jit import inlined, kernel
from .state import NO_COLOR, State
from .table import color_of, rank_of


@kernel
def clear_history(game: State) -> None:
    for seat in range(game.players):
        game.draw_streaks[seat] = 0
        game.named_colors[seat] = 0
        game.played_colors[seat] = 0
        game.left_colors[seat] = 0
        for color in range(COLOR_COUNT):
            game.lacks_color[seat, color] = 0
            game.plays_by_color[seat, color] = 0
        for rank in range(RANK_COUNT):
            game.lacks_rank[seat, rank] = 0


@inlined
def count_up(tallies: Array, place: int) -> None:
    tallies[place] = min(tallies[place] + 1, MAX_TALLY)


@kernel
def note_draw(game: State, seat: int) -> None:
    """A draw suggests that nothing now held matches, whether or not that is so."""
    count_up(game.draw_streaks, seat)
    game.lacks_color[seat, game.color] = game.sizes[seat]
    if game.top < WILD:
        game.lacks_rank[seat, rank_of(game.top)] = game.sizes[seat]


@inlined
def age_lacks(lacks: Array, matched: int, size: int) -> None:
    """A card that left may have been one of those counted, unless it is what they lacked."""
    spared = min(lacks[matched], size)
    for place in range(len(lacks)):
        lacks[place] -= lacks[place] > 0
    if matched >= 0:
        lacks[matched] = spared


@kernel
def note_card_gone(game: State, seat: int, card: int) -> None:
    age_lacks(game.lacks_color[seat], color_of(card), game.sizes[seat])
    age_lacks(game.lacks_rank[seat], rank_of(card), game.sizes[seat])


@kernel
def note_play(game: State, seat: int, card: int) -> None:
    game.draw_streaks[seat] = 0
    if card < WILD:
        count_up(game.plays_by_color[seat], color_of(card))
        game.played_colors[seat] = color_of(card) + 1
        note_switch(game, seat, color_of(card))


@inlined
def note_switch(game: State, seat: int, color: int) -> None:
    if game.color != color and game.color != NO_COLOR:
        game.left_colors[seat] = game.color + 1
