"""Optional methods of a player besides `act`. One that wants a context gets it in these too."""

from typing import Protocol, runtime_checkable

from uno_env import GameBatch
from uno_env.history import Context
from uno_env.support.arrays import Array

from .styles import Impressions


@runtime_checkable
class HasProbabilities(Protocol):
    def probabilities(self, observations: Array, masks: Array, *context: Context) -> Array:
        """Return the policy's weight on each action, `[n, actions]`, zero on illegal ones."""


@runtime_checkable
class HasActionChances(Protocol):
    def action_chances(self, observations: Array, masks: Array, *context: Context) -> Array:
        """Return the exact probability with which `act` takes each action, `[n, actions]`."""


@runtime_checkable
class HasWinChances(Protocol):
    def win_chances(self, observations: Array, masks: Array, *context: Context) -> Array:
        """Return the chance that the seat to move wins, as that seat sees it, `[n]`."""


@runtime_checkable
class GuidesSearch(Protocol):
    """A player whose beliefs let a search deal likelier hands, and whose values end playouts."""

    def beliefs(self, observations: Array, masks: Array, *context: Context) -> Array | None:
        """Return `[n, cards]`: how likely each unseen copy is to be in the next player's hand."""

    def values(self, games: GameBatch, rows: Array) -> Array:
        """Return each seat's chance of winning, `[rows, seats]`, in determinized games."""


@runtime_checkable
class ReadsOpponents(Protocol):
    """A player with a model of its opponents, which a search carries into determinized games."""

    def impressions(self, observations: Array, masks: Array, context: Context) -> Impressions: ...

    def take_up(self, keys: Array, notes: Array) -> None:
        """Set the memory of the seats with these keys to `notes`."""

    def values_against(self, games: GameBatch, rows: Array, habits: Array) -> Array:
        """Return `GuidesSearch.values`, given that seat 0's opponents play by these habits."""
