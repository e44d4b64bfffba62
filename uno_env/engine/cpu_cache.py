"""CPU cache tuning for large batches: prefetching games, and streaming observations to memory.

Records lie too far apart for the processor to guess the next one, so a loop that is at
`rows[index]` prefetches the games a few rows ahead. Nothing here changes a result.
"""

from ..support.arrays import Array
from ..support.jit import inlined
from .accessors import game_in, seat_of
from .intrinsics import CACHE_LINE, WORD_BYTES, address_of, prefetch, stream_line, stream_word
from .state import State

_GAMES_AHEAD = 6


@inlined
def game_ahead(games: Array, rows: Array, index: int) -> State:
    """Return the game in `rows[index]`, or the last one if `index` is past the end."""
    return game_in(games, rows[min(index, len(rows) - 1)])


@inlined
def prefetch_game(games: Array, rows: Array, index: int) -> State:
    """Prefetch the cache lines that most steps touch in a later game, and return that game.

    A game's first lines are fetched earlier still, since they say which of the rest are needed.
    """
    latest = game_ahead(games, rows, index + 2 * _GAMES_AHEAD)
    prefetch(latest, 0)
    prefetch(latest, CACHE_LINE)
    game = game_ahead(games, rows, index + _GAMES_AHEAD)
    prefetch(game.undiscarded, 0)
    prefetch(seat_of(game, game.to_move).hand, 0)
    prefetch(seat_of(game, 0), CACHE_LINE)
    prefetch(seat_of(game, 1), CACHE_LINE)
    for seat in range(2, game.players):
        prefetch(seat_of(game, seat), CACHE_LINE)
    return game


@inlined
def prefetch_for_step(games: Array, rows: Array, index: int) -> None:
    """Prefetch what a step reads in a later game, including the top of its draw pile."""
    game = prefetch_game(games, rows, index)
    prefetch(game.pile, game.pile_size - 1)


@inlined
def prefetch_for_observation(games: Array, rows: Array, index: int) -> None:
    """Prefetch what an observation reads in a later game, including its rule options."""
    prefetch(prefetch_game(games, rows, index).observed_options, 0)


@inlined
def prefetch_for_check(games: Array, rows: Array, index: int) -> None:
    """Prefetch the first cache line of a later game, which has its legal actions."""
    prefetch(game_ahead(games, rows, index + 4 * _GAMES_AHEAD), 0)


@inlined
def can_stream(rows: Array) -> bool:
    """Return whether every row starts on a multiple of 8 bytes, as `stream_floats` needs."""
    return bool((address_of(rows) | rows.strides[0]) % WORD_BYTES == 0)


@inlined
def stream_floats(target: Array, source: Array) -> None:
    """Copy `source` to `target` with stores that bypass the caches, as wide as alignment allows."""
    size, first = len(source) * source.itemsize, -address_of(target) % CACHE_LINE
    stop = first + (size - first) // CACHE_LINE * CACHE_LINE
    for offset in range(0, first, WORD_BYTES):
        stream_word(target, source, offset)
    for offset in range(first, stop, CACHE_LINE):
        stream_line(target, source, offset)
    for offset in range(stop, size, WORD_BYTES):
        stream_word(target, source, offset)
