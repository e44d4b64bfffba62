"""What a player may offer besides `act`."""

from typing import Any, Protocol, TypeAlias, runtime_checkable

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@runtime_checkable
class HasProbabilities(Protocol):
    def probabilities(self, observations: Array, masks: Array) -> Array:
        """`[n, actions]`: the policy's weight on each action, zero on the illegal ones."""


@runtime_checkable
class HasWinChances(Protocol):
    def win_chances(self, observations: Array, masks: Array) -> Array:
        """`[n]`: the chance that the seat to move wins, as that seat sees it."""
