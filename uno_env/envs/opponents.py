"""The players that a learner meets, and which of them sits in each game."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import numpy as np

from ..batch import GameBatch
from ..policy import Adapter, Policy, ScriptedPlayer, wants_context
from ..runner import PolicyRunner
from ..support.arrays import Array
from ..support.errors import UnoError, quoted

Opponents: TypeAlias = str | Policy | Sequence[str | Policy]


class OpponentPool:
    """The opponents of many games. Each game draws one, which holds all other seats to its end."""

    def __init__(self, opponents: Opponents, num_envs: int):
        # The pool's members, and former members that are still finishing a game.
        self._players: list[Policy] = [_policies(opponents)[0]]
        self.seated = np.zeros(num_envs, np.int64)  # each game's opponent, in `_players`
        self._runners: dict[int, PolicyRunner] = {}  # by index in `_players`
        self.replace(opponents)

    @property
    def wants_context(self) -> bool:
        return any(map(wants_context, self._players))

    def replace(self, opponents: Opponents) -> None:
        """Replace the pool for future games. Games in play keep their opponents."""
        pool = _policies(opponents)
        in_play, seated = np.unique(self.seated, return_inverse=True)
        kept = [self._players[index] for index in in_play]
        players = {_identity(player): player for player in kept + pool}
        indices = {identity: index for index, identity in enumerate(players)}
        runners = {_identity(self._players[index]): each for index, each in self._runners.items()}
        self._runners = {indices[key]: runners.pop(key) for key in players if key in runners}
        for runner in runners.values():  # of the players that have left
            runner.forget_all()
        self._players, self.seated = list(players.values()), seated.astype(np.int64)
        self._pool = np.array([indices[_identity(player)] for player in pool])
        # Each player's style, or None unless all are scripted: the engine can then play them alone.
        styles = [each._style for each in self._players if type(each) is ScriptedPlayer]
        self.styles = np.array(styles) if len(styles) == len(self._players) else None

    def assign(self, rows: Array, draws: Array) -> None:
        """Pick the opponent of each of `rows`, by its random integer in `draws`."""
        self.seated[rows] = self._pool[draws % len(self._pool) if len(self._pool) > 1 else 0]

    def runners(self, games: GameBatch) -> dict[int, PolicyRunner]:
        """Return the runner of each player in `games`, by the player's index."""
        if len(self._runners) < len(self._players):
            for index, player in enumerate(self._players):
                self._runners[index] = self._runners.get(index) or _runner(player, games)
        return self._runners

    def forget_finished(self) -> None:
        """Tell the players with a memory which of their games are over."""
        for runner in self._runners.values():
            runner.forget_finished()

    def move(
        self,
        games: GameBatch,
        learner_seats: Array,
        rows: Array,
        rng: np.random.Generator,
        play: Callable[[Array, Array], object],
    ) -> Array:
        """Play one decision in each of `rows` that waits for an opponent, and return those rows.

        `play(actions, rows)` steps the games. Call this again until it returns no rows.
        """
        rows = games._waiting_for_others(rows, learner_seats)
        for index, player in enumerate(self._players):
            own_rows = rows if len(self._players) == 1 else rows[self.seated[rows] == index]
            if not len(own_rows):
                continue
            actions = self.runners(games)[index].choose(
                own_rows, rng, lambda row: [learner_seats[row]]
            )
            try:
                play(actions, own_rows)
            except UnoError as error:
                raise UnoError(
                    f"The opponent {quoted(player)} must return one legal action id for each row. "
                    f"{error}"
                ) from None
        if not len(rows):
            self.forget_finished()
        return rows


def _runner(opponent: Policy, games: GameBatch) -> PolicyRunner:
    """Return the runner of an opponent in `games`.

    An opponent with a `make_runner` method supplies its own. `uno_agents` uses that to handle the
    faults of users' players.
    """
    if hasattr(opponent, "make_runner"):
        return cast(PolicyRunner, opponent.make_runner(games))
    return PolicyRunner(Adapter(opponent), games)


def _identity(player: Policy) -> object:
    """Return a key that is equal for entries of the same player, which move in one batch."""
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
    if isinstance(entry, type) or not (isinstance(entry, Policy) or hasattr(entry, "make_runner")):
        raise UnoError(
            "An opponent is a scripted player's name or an object with "
            f"act(observations, masks, rng), not {quoted(entry)}. See uno_agents.load."
        )
    return cast(Policy, entry)
