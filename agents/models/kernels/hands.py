"""The hidden hands, as a model's own losses read them."""

from numba import types

from uno_env import layout
from uno_env.cards import CARD_COUNT
from uno_env.engine.observation import seat_in_turn
from uno_env.engine.vectors import loader, store
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point

_by_card = loader(types.int8, CARD_COUNT)


@entry_point
def write_hands_in_turn(hands: Array, movers: Array, compact: Array, out: Array) -> None:
    """Copy each game's hands into a zeroed `out`, in turn order from the mover."""
    for row, mover in enumerate(movers):
        players = compact[row, layout.PLAYERS]
        for turns in range(players):
            seat = mover + seat_in_turn(compact[row], turns)
            seat -= players * (seat >= players)
            store(out[row, turns], 0, _by_card(hands[row, seat], 0))
