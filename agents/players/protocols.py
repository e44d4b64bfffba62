"""What a player may offer besides `act`. One that wants a context gets it in these too."""

from typing import Protocol, runtime_checkable

from uno_env import GameBatch
from uno_env.history import Context
from uno_env.support.arrays import Array

from .styles import Impressions


@runtime_checkable
class HasProbabilities(Protocol):
    def probabilities(self, observations: Array, masks: Array, *context: Context) -> Array:
        """`[n, actions]`: the policy's weight on each action, zero on the illegal ones."""


@runtime_checkable
class HasActionChances(Protocol):
    def action_chances(self, observations: Array, masks: Array, *context: Context) -> Array:
        """`[n, actions]`: exactly how often `act` takes each action."""


@runtime_checkable
class HasWinChances(Protocol):
    def win_chances(self, observations: Array, masks: Array, *context: Context) -> Array:
        """`[n]`: the chance that the seat to move wins, as that seat sees it."""


@runtime_checkable
class GuidesSearch(Protocol):
    """Beliefs let a search deal likelier hands, and values let it cut its playouts short."""

    def beliefs(self, observations: Array, masks: Array, *context: Context) -> Array | None:
        """`[n, cards]`: how likely each unseen copy is to be in the next player's hand."""

    def values(self, games: GameBatch, rows: Array) -> Array:
        """`[rows, seats]`: each seat's chance of winning, in determinized games."""


@runtime_checkable
class ReadsOpponents(Protocol):
    """With this, made-up games go on from what the player has seen, against whom it expects."""

    def impressions(self, observations: Array, masks: Array, context: Context) -> Impressions: ...

    def take_up(self, keys: Array, notes: Array) -> None:
        """The seats of these keys are to remember that."""

    def values_against(self, games: GameBatch, rows: Array, habits: Array) -> Array:
        """As `values`, where seat 0's opponents play by these habits."""
