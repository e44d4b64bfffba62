"""What the network reads, worked out from a compact observation and its mask.

Only the critic's features (`hands`, `seats`) use hidden cards.

The network never sees which color or number a card has, only what that means for this hand, so one
lesson serves every color and number. Weights depend on these values, so they never change.
"""

from .declared import BELIEF, MOVE, PASSIVE_KINDS, SEAT, SITUATION, size_of
from .loops import write_beliefs, write_features, write_seats

__all__ = [
    "BELIEF",
    "MOVE",
    "PASSIVE_KINDS",
    "SEAT",
    "SITUATION",
    "size_of",
    "write_beliefs",
    "write_features",
    "write_seats",
]
