"""Explicit chance: a *script* lists the cards that a game draws, in place of its shuffles.

A script is an array of int64 words: a header, then `DRAW_WORDS` for each draw. The first `LENGTH`
draws take the cards that it lists, and later ones are added to it. So the same rules serve for
walking the game's tree and for chance nodes.
"""

import numpy as np

from ..support.arrays import Array
from ..support.jit import inlined, kernel
from .machine import address_of, load_word, lowest_bit, store_word
from .state import CARD_ROW, State

# The header. `USED` counts the draws made, and `CAPACITY` those that the script has room for.
# With `TAKES_LOWEST`, an added draw takes the lowest card and not the one on top. `POOL` has the
# copies of each card that the first added draw chose from.
LENGTH, USED, CAPACITY, TAKES_LOWEST, POOL = range(5)
DRAWS = POOL + CARD_ROW
# The words of a draw: its card; a bit for each card that it could have been; the copies of its card
# among those that it chose from; and the number of those.
CARD, CHOICES, COPIES, TOTAL, DRAW_WORDS = range(5)


def new_script(capacity: int, cards: tuple[int, ...] = ()) -> Array:
    """Return a script with room for `capacity` draws, of which the first take `cards`."""
    script = np.zeros(DRAWS + DRAW_WORDS * capacity, np.int64)
    script[LENGTH], script[CAPACITY] = len(cards), capacity
    script[DRAWS + CARD :: DRAW_WORDS][: len(cards)] = cards
    return script


@inlined
def word_of(draw: int, part: int) -> int:
    """Return the index in a script of one part, such as `CARD`, of a draw."""
    return DRAWS + DRAW_WORDS * draw + part


@inlined
def lend_script(game: State, script: Array) -> None:
    """Make the game follow `script` from its first draw."""
    script[USED] = 0
    game.script = address_of(script)


@inlined
def read(game: State, word: int) -> int:
    """Return a word of the game's script."""
    return load_word(game.script + 8 * word)


@inlined
def write(game: State, word: int, value: int) -> None:
    """Set a word of the game's script."""
    store_word(game.script + 8 * word, value)


@kernel
def follow_script(game: State, floor: int) -> None:
    """Bring the script's next card to the top of the pile, and record the draw's odds.

    Only `pile[floor:]` is searched. If the card is not there, the pile stays as it is.
    """
    draw, top = read(game, USED + 0), game.pile_size - 1
    write(game, USED + 0, draw + 1)
    if draw >= read(game, CAPACITY + 0):
        return
    choices, length = 0, read(game, LENGTH + 0)
    for place in range(floor, game.pile_size):
        choices |= 1 << game.pile[place]
    card = lowest_bit(choices) if read(game, TAKES_LOWEST + 0) else game.pile[top] + 0
    if draw < length:
        card = read(game, word_of(draw, CARD + 0))
    elif draw == length:
        for each in range(CARD_ROW):
            write(game, POOL + each, 0)
        for place in range(floor, game.pile_size):
            write(game, POOL + game.pile[place], read(game, POOL + game.pile[place]) + 1)
    copies, found = 0, top
    for place in range(floor, game.pile_size):
        if game.pile[place] == card:
            copies, found = copies + 1, place
    game.pile[found], game.pile[top] = game.pile[top], game.pile[found]
    write(game, word_of(draw, CARD + 0), card)
    write(game, word_of(draw, CHOICES + 0), choices)
    write(game, word_of(draw, COPIES + 0), copies)
    write(game, word_of(draw, TOTAL + 0), game.pile_size - floor)


@kernel
def log_chance(script: Array) -> float:
    """Return the log probability of the draws made, or minus infinity if one was impossible."""
    total = 0.0
    for draw in range(min(script[USED], script[CAPACITY])):
        total += np.log(script[word_of(draw, COPIES + 0)] / script[word_of(draw, TOTAL + 0)])
    return total


@kernel
def turn_to_next(script: Array) -> bool:
    """Advance the script to the next sequence of draws, or return False if there is none.

    As in an odometer, the last draw that could take a higher card does, and later ones are dropped.
    """
    for draw in range(script[USED] - 1, -1, -1):
        higher = script[word_of(draw, CHOICES + 0)] & -(2 << script[word_of(draw, CARD + 0)])
        if higher:
            script[word_of(draw, CARD + 0)], script[LENGTH] = lowest_bit(higher), draw + 1
            return True
    script[LENGTH] = 0
    return False
