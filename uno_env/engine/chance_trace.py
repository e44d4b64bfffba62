"""Chance traces: lists of the cards that a game draws, which override its shuffles.

A trace turns each draw into an explicit chance node, so that tree search and OpenSpiel run on the
same rules as everything else. It is an array of int64 words: a header, then `DRAW_WORDS` for each
draw. The first `LENGTH` draws take the cards listed, and later draws are recorded after them.
"""

import numpy as np

from ..support.arrays import Array
from ..support.jit import inlined, kernel, rare
from .intrinsics import WORD_BYTES, address_of, load_word, lowest_bit, store_word
from .state import CARD_ROW, State

# The header. `USED` counts the draws made, and `CAPACITY` those that the trace has room for.
# With `TAKES_LOWEST`, an added draw takes the lowest card and not the one on top. `POOL` has the
# copies of each card that the first added draw chose from.
LENGTH, USED, CAPACITY, TAKES_LOWEST, POOL = range(5)
DRAWS = POOL + CARD_ROW
# The words of a draw: its card; a bit for each card that it could have been; the copies of its card
# among those that it chose from; and the number of those.
CARD, CHOICES, COPIES, TOTAL, DRAW_WORDS = range(5)


def new_trace(capacity: int, cards: tuple[int, ...] = ()) -> Array:
    """Return a trace with room for `capacity` draws, of which the first take `cards`."""
    trace = np.zeros(DRAWS + DRAW_WORDS * capacity, np.int64)
    trace[LENGTH], trace[CAPACITY] = len(cards), capacity
    trace[DRAWS + CARD :: DRAW_WORDS][: len(cards)] = cards
    return trace


@inlined
def word_of(draw: int, part: int) -> int:
    """Return the index in a trace of one part, such as `CARD`, of a draw."""
    return DRAWS + DRAW_WORDS * draw + part


@inlined
def attach_trace(game: State, trace: Array) -> None:
    """Make the game follow `trace` from its first draw."""
    trace[USED] = 0
    game.trace_address = address_of(trace)


@inlined
def read_trace(game: State, word: int) -> int:
    """Return a word of the game's trace."""
    return load_word(game.trace_address + WORD_BYTES * word)


@inlined
def write_trace(game: State, word: int, value: int) -> None:
    """Set a word of the game's trace."""
    store_word(game.trace_address + WORD_BYTES * word, value)


@rare
def follow_trace(game: State, floor: int) -> None:
    """Bring the trace's next card to the top of the pile, and record the draw's probability.

    Only `pile[floor:]` is searched. If the card is not there, the pile stays as it is.
    """
    draw, top = read_trace(game, USED), game.pile_size - 1
    write_trace(game, USED, draw + 1)
    if draw >= read_trace(game, CAPACITY):
        return
    choices, length = 0, read_trace(game, LENGTH)
    for index in range(floor, game.pile_size):
        choices |= 1 << game.pile[index]
    card = lowest_bit(choices) if read_trace(game, TAKES_LOWEST) else game.pile[top]
    if draw < length:
        card = read_trace(game, word_of(draw, CARD))
    elif draw == length:
        for each in range(CARD_ROW):
            write_trace(game, POOL + each, 0)
        for index in range(floor, game.pile_size):
            write_trace(
                game, POOL + game.pile[index], read_trace(game, POOL + game.pile[index]) + 1
            )
    copies, found = 0, top
    for index in range(floor, game.pile_size):
        if game.pile[index] == card:
            copies, found = copies + 1, index
    game.pile[found], game.pile[top] = game.pile[top], game.pile[found]
    write_trace(game, word_of(draw, CARD), card)
    write_trace(game, word_of(draw, CHOICES), choices)
    write_trace(game, word_of(draw, COPIES), copies)
    write_trace(game, word_of(draw, TOTAL), game.pile_size - floor)


@kernel
def log_probability(trace: Array) -> float:
    """Return the log probability of the draws made, or minus infinity if one was impossible."""
    total = 0.0
    for draw in range(min(trace[USED], trace[CAPACITY])):
        total += np.log(trace[word_of(draw, COPIES)] / trace[word_of(draw, TOTAL)])
    return total


@kernel
def advance_trace(trace: Array) -> bool:
    """Advance the trace to the next sequence of draws, or return False if there is none.

    As in an odometer, the last draw that could take a higher card does, and later ones are dropped.
    """
    for draw in range(trace[USED] - 1, -1, -1):
        higher = trace[word_of(draw, CHOICES)] & -(2 << trace[word_of(draw, CARD)])
        if higher:
            trace[word_of(draw, CARD)], trace[LENGTH] = lowest_bit(higher), draw + 1
            return True
    trace[LENGTH] = 0
    return False
