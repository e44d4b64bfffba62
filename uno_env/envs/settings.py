"""Checks on the settings that the PettingZoo and Gymnasium environments share."""

import sys

from ..game import Game
from ..rules import Rules
from ..support.errors import UnoError, choose, quoted, whole_number

ON_ILLEGAL = ("raise", "forfeit")
NO_LIMIT = sys.maxsize


def forfeits(on_illegal: object) -> bool:
    """Check `on_illegal`, and return whether an illegal action forfeits the game."""
    return choose("value of on_illegal", on_illegal, ON_ILLEGAL) == "forfeit"


def step_limit(name: str, limit: object) -> int:
    """Check a limit on steps and return it. As in `make`, None and -1 mean `NO_LIMIT`."""
    return NO_LIMIT if limit in (None, -1) else whole_number(name, limit, 1, sys.maxsize)


def checked_start(game: object, rules: Rules) -> Game | None:
    """Check the game in `reset(options={"game": game})` and return it, or None if absent."""
    if game is None:
        return None
    if not isinstance(game, Game):
        raise UnoError(f'options["game"] must be a Game, not {quoted(game)}.')
    if game.rules != rules:
        raise UnoError(
            f"The game's rules ({game.rules}) are not the environment's ({rules}). "
            "Make both from the same rules."
        )
    if game.phase == "over":
        raise UnoError("That game is over. Start from one that is still in play.")
    return game
