"""What the network reads, worked out from a compact observation and its mask.

Only the critic's features (`hands`, `seats`) and the targets of the guess (`hidden`) use more.

It never sees which color or number a card has, only what that means for this hand, so one lesson
serves every color and number. Checkpoints depend on these features: a change needs a new format.
"""

from .columns import GUESSED_SIZE, MOVE_SIZE, PASSIVE_KINDS, SEAT_SIZE, SITUATION_SIZE
from .loops import spread_guesses, write_features, write_seats

__all__ = [
    "GUESSED_SIZE",
    "MOVE_SIZE",
    "PASSIVE_KINDS",
    "SEAT_SIZE",
    "SITUATION_SIZE",
    "spread_guesses",
    "write_features",
    "write_seats",
]
