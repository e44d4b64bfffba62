"""What a player may offer besides `act`."""

from typing import Any, Protocol, TypeAlias, runtime_checkable

from numpy.typing import NDArray

from uno_env import GameBatch

Array: TypeAlias = NDArray[Any]


@runtime_checkable
class HasProbabilities(Protocol):
    def probabilities(self, observations: Array, masks: Array) -> Array:
        """`[n, actions]`: the policy's weight on each action, zero on the illegal ones."""


@runtime_checkable
class HasWinChances(Protocol):
    def win_chances(self, observations: Array, masks: Array) -> Array:
        """`[n]`: the chance that the seat to move wins, as that seat sees it."""


@runtime_checkable
class CanJudge(Protocol):
    """What lets a search deal likelier hands, and cut its rollouts short."""

    def hunches(self, observations: Array) -> Array:
        """`[n, cards]`: how likely each unseen copy is to be in the next player's hand."""

    def judge(self, games: GameBatch, rows: Array) -> Array:
        """`[rows, seats]`: each seat's chance of winning games that the search has made up."""
