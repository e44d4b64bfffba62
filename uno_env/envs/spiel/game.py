"""UNO as a `pyspiel.Game`, whose parameters are `rules`, `players`, and other options as JSON."""

import functools
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

import pyspiel

from ...actions import ACTION_COUNT
from ...cards import CARD_COUNT, MAX_PLAYERS
from ...nodes import Node
from ...policy import Policy
from ...rules import Rules, changed_options
from ...support.errors import UnoError
from .state import UnoState
from .views import Observer

GAME_TYPE = pyspiel.GameType(
    short_name="python_uno",
    long_name="UNO",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification={"rules": "classic", "players": 0, "options": "{}"},
)
# OpenSpiel wants a bound on a game's length, which a match lacks. These are far beyond real games.
_DECISIONS_PER_TURN, _ROUNDS_PER_MATCH, _MAX_LENGTH = 30, 1000, 10**8


def parameters(rules: Rules) -> dict[str, Any]:
    """Return the OpenSpiel parameters that stand for `rules`.

    The options are percent-encoded, since OpenSpiel cuts a game's string at commas and brackets.
    """
    options = changed_options(rules)
    encoded = {"options": quote(json.dumps(options), safe="")} if options else {}
    return {"rules": rules.preset_name, "players": rules.players, **encoded}


class UnoGame(pyspiel.Game):  # type: ignore[misc]
    """UNO as a zero-sum OpenSpiel game, in which every card drawn is a chance node.

    `uno_env.openspiel` builds one from rules and options.

    Args:
        params: "rules" is a preset's name, "players" the number of seats (0 for the preset's),
            and "options" any other rule options as a JSON object, which may be percent-encoded.

    Raises:
        UnoError: If the parameters are not valid rules.
    """

    def __init__(self, params: Mapping[str, Any] | None = None):
        given = dict(params or {})
        try:
            options = dict(json.loads(unquote(given.get("options", "{}"))))
        except (ValueError, TypeError):
            raise UnoError("options must be a JSON object. Or use uno_env.openspiel.") from None
        players = {"players": given["players"]} if given.get("players") else {}
        self.rules = rules = Rules.resolve(given.get("rules", "classic"), **options | players)
        rounds = _ROUNDS_PER_MATCH if rules.target_score else 1
        length = rounds * rules.max_turns * _DECISIONS_PER_TURN
        info = pyspiel.GameInfo(
            num_distinct_actions=ACTION_COUNT,
            max_chance_outcomes=CARD_COUNT,
            num_players=rules.players,
            min_utility=-1 / (rules.teams - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=min(length, _MAX_LENGTH),
        )
        super().__init__(GAME_TYPE, info, parameters(rules))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy the game by its parameters. OpenSpiel's own way loses `rules`."""
        return type(self), (parameters(self.rules),)

    @functools.cached_property
    def root(self) -> Node:
        """The first node of the game tree, which all initial states share."""
        return Node.root(self.rules)

    def new_initial_state(self) -> UnoState:
        """Return the state before the deal, which is a chance node."""
        return UnoState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer | None:
        """Return an observer of a seat's own view, or None for any other kind.

        Args:
            iig_obs_type: A `pyspiel.IIGObservationType`. With `perfect_recall` the observer gives
                information states. Without it, or with None, it gives observations.
            params: Must be None or empty.

        Raises:
            UnoError: If any parameters are given.
        """
        if params or (iig_obs_type and not isinstance(iig_obs_type, pyspiel.IIGObservationType)):
            raise UnoError("python_uno's observers take no parameters. Leave them out.")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        return Observer(self.rules, kind.perfect_recall)

    def as_player(self, policy: Any) -> Policy:
        """Wrap an OpenSpiel policy as a player for our tournaments and `exploitability`.

        Args:
            policy: An object with `action_probabilities(state)`. The states that it gets hold
                only its own information state and legal actions, so it cannot search.

        Returns:
            A player that samples the policy's moves, and plays only under this game's rules.
        """
        from .players import SpielPlayer  # which imports all of OpenSpiel's games

        return SpielPlayer(self, policy)  # type: ignore[return-value]

    def as_bot(self, player: Policy, seat: int, seed: int | None = None) -> Any:
        """Wrap one of our players as an OpenSpiel bot.

        Args:
            player: An object with `act`.
            seat: The bot's player id.
            seed: Seeds the player's random choices. None takes a fresh seed.

        Returns:
            A `pyspiel.Bot`.
        """
        from .players import Bot

        return Bot(player, seat, seed)

    def as_policy(self, player: Policy) -> Any:
        """Wrap one of our players as an OpenSpiel policy, for OpenSpiel's exact algorithms.

        Args:
            player: A player with `action_chances`.

        Returns:
            An `open_spiel.python.policy.Policy` for all seats.

        Raises:
            UnoError: If the player has no `action_chances`.
        """
        from .players import PlayersPolicy

        return PlayersPolicy(self, player)
