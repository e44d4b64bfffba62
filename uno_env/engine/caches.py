"""Getting records into the processor's caches in time, and keeping large outputs out of them.

Records are too far apart for the processor to guess the next one. So a loop at some `place` in its
`rows` starts to fetch the cache lines of later games.
"""

from ..support.arrays import Array
from ..support.jit import inlined
from .machine import CACHE_LINE, address_of, prefetch, stream_line, stream_word
from .places import game_in, seat_of
from .state import State

_GAMES_AHEAD = 6
_WORD_BYTES = 8


@inlined
def game_ahead(games: Array, rows: Array, place: int) -> State:
    """Return the game in `rows[place]`, or the last one if `place` is past the end."""
    return game_in(games, rows[min(place, len(rows) - 1)])


@inlined
def fetch_table(games: Array, rows: Array, place: int) -> State:
    """Prefetch the cache lines that most steps touch in a later game, and return that game.

    A game's first lines are fetched earlier still, since they say which of the rest are needed.
    """
    latest = game_ahead(games, rows, place + 2 * _GAMES_AHEAD)
    prefetch(latest, 0)
    prefetch(latest, CACHE_LINE)
    game = game_ahead(games, rows, place + _GAMES_AHEAD)
    prefetch(game.undiscarded, 0)
    prefetch(seat_of(game, game.to_move).hand, 0)
    for seat in range(game.players):
        prefetch(seat_of(game, seat), CACHE_LINE)
    return game


@inlined
def fetch_for_step(games: Array, rows: Array, place: int) -> None:
    game = fetch_table(games, rows, place)
    prefetch(game.pile, game.pile_size - 1)


@inlined
def fetch_for_observation(games: Array, rows: Array, place: int) -> None:
    prefetch(fetch_table(games, rows, place).observed_options, 0)


@inlined
def fetch_for_check(games: Array, rows: Array, place: int) -> None:
    """Prefetch the first cache line of a later game, which has its legal actions."""
    prefetch(game_ahead(games, rows, place + 4 * _GAMES_AHEAD), 0)


@inlined
def can_stream(rows: Array) -> bool:
    """Return whether every row starts on a multiple of 8 bytes, as `stream_floats` needs."""
    return bool((address_of(rows) | rows.strides[0]) % _WORD_BYTES == 0)


@inlined
def stream_floats(target: Array, source: Array) -> None:
    """Copy a row straight to memory, in the widest pieces that its address allows."""
    size, first = len(source) * source.itemsize, -address_of(target) % CACHE_LINE
    stop = first + (size - first) // CACHE_LINE * CACHE_LINE
    for offset in range(0, first, _WORD_BYTES):
        stream_word(target, source, offset)
    for offset in range(first, stop, CACHE_LINE):
        stream_line(target, source, offset)
    for offset in range(stop, size, _WORD_BYTES):
        stream_word(target, source, offset)
