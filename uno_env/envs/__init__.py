"""Adapters for PettingZoo, Gymnasium and OpenSpiel, and the names under which those find them."""

import importlib.util
from typing import Any

import gymnasium
import pettingzoo

from ..layout import VERSION
from ..rules import Rules, RulesLike
from ..support.errors import UnoError

_DEFAULTS: dict[str, dict[str, object]] = {
    "Uno": {},
    "UnoCanonical": {"view": "canonical", "reward": "shaped", "skip_forced": True},
}


def register() -> None:
    """Register the environments with Gymnasium and, where possible, PettingZoo and OpenSpiel."""
    for name, defaults in _DEFAULTS.items():
        gymnasium.register(
            f"uno_env/{name}-v{VERSION}",
            entry_point="uno_env.envs.single:UnoEnv",
            vector_entry_point="uno_env.envs.vector:UnoVectorEnv",
            kwargs=defaults,
        )
    gymnasium.register(f"uno_env/UnoText-v{VERSION}", "uno_env.envs.single_text:UnoTextEnv")
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
        pettingzoo.register(
            "aec", f"uno_env/uno-v{VERSION}", entry_point="uno_env.envs.aec:UnoAECEnv"
        )
    if importlib.util.find_spec("pyspiel"):
        importlib.import_module(".spiel", __name__)


def openspiel(rules: RulesLike = "classic", **options: Any) -> Any:
    """Return UNO as an OpenSpiel game.

    Args:
        rules: A preset's name, a rule file, a dict of settings or a `Rules`.
        **options: Rule options that override `rules`, such as `players=3`.

    Returns:
        A `pyspiel.Game` with explicit chance nodes. Its `as_player`, `as_bot` and `as_policy`
        convert between OpenSpiel's players and this package's.

    Raises:
        UnoError: If OpenSpiel is not installed, or the rules are invalid.
    """
    if not importlib.util.find_spec("pyspiel"):
        raise UnoError('That needs OpenSpiel. Install the extra: pip install ".[openspiel]"')
    from .spiel.game import UnoGame, parameters

    return UnoGame(parameters(Rules.resolve(rules, **options)))
