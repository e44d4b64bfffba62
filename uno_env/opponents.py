"""The players that a learner meets, and which of them sits at each table."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from .engine.state import Array
from .errors import UnoError, quoted
from .policy import Policy, ScriptedPlayer, takes_compact

Opponents: TypeAlias = str | Policy | Sequence[str | Policy]


class OpponentPool:
    """Each game draws one entry of the pool, which holds all the other seats to its end."""

    def __init__(self, opponents: Opponents, tables: int):
        # The pool's members, and former members that are still finishing a game.
        self._players: list[Policy] = [_policies(opponents)[0]]
        self._seated = np.zeros(tables, np.int64)
        self.replace(opponents)

    def replace(self, opponents: Opponents) -> None:
        pool = _policies(opponents)
        in_play, seated = np.unique(self._seated, return_inverse=True)
        kept = [self._players[place] for place in in_play]
        players = {_identity(player): player for player in kept + pool}
        places = {identity: place for place, identity in enumerate(players)}
        self._players, self._seated = list(players.values()), seated
        self._pool = np.array([places[_identity(player)] for player in pool])

    def assign(self, rows: Array, luck: Array) -> None:
        self._seated[rows] = self._pool[luck % len(self._pool)]

    def seated_at(self, rows: Array) -> Iterator[tuple[Policy, Array, bool]]:
        """Each player with its share of `rows`, and whether it reads compact observations."""
        for place, player in enumerate(self._players):
            own_rows = rows if len(self._players) == 1 else rows[self._seated[rows] == place]
            if len(own_rows):
                yield player, own_rows, takes_compact(player)


def _identity(player: Policy) -> object:
    """Entries that are the same player move in one batch."""
    return player.name if type(player) is ScriptedPlayer else id(player)


def _policies(opponents: Opponents) -> list[Policy]:
    entries = opponents if isinstance(opponents, list | tuple) else [opponents]
    if not entries:
        raise UnoError("The pool of opponents is empty. Give at least one.")
    return [_policy(entry) for entry in entries]


def _policy(entry: object) -> Policy:
    if isinstance(entry, str):
        try:
            return ScriptedPlayer(entry)
        except UnoError as error:
            raise UnoError(f"{error} For any other player, pass uno_agents.load(SPEC).") from None
    if isinstance(entry, type) or not isinstance(entry, Policy):
        raise UnoError(
            "An opponent is a scripted player's name or an object with "
            f"act(observations, masks, rng), not {quoted(entry)}. See uno_agents.load."
        )
    return entry
