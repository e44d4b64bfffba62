"""The one place where a spec becomes a player."""

import os
import sys
from pathlib import Path
from typing import TypeAlias

from uno_env import Policy, Rules, ScriptedPlayer, UnoError
from uno_env.rules import RulesLike
from uno_env.support.errors import quoted

from .custom import load_custom
from .spec import Spec, spec_of, weights_file

Player: TypeAlias = str | os.PathLike[str] | Policy

AN_OBJECT = "<an object of the class "
_ZIP_START = b"PK\x03\x04"
_SAFETENSORS_START_BYTES = 9  # the length of its JSON header, then that header's brace


def load(
    spec: str | os.PathLike[str], rules: RulesLike = "classic", *, trust_code: bool = False
) -> Policy:
    """Return the player that `spec` names, ready for a table with these rules.

    Args:
        spec: One of the following. A `Path` is never taken for a built-in player.

            - `random`, `casual`, `saver` or `greedy`: a scripted player.
            - `champion` or `champion-2`: a trained network that ships with the package.
            - The path of a run folder, a checkpoint, a solution or a MaskablePPO model.
            - `FILE.py:NAME` or `module:NAME`: your own player, which `NAME(rules)` returns. Its
              code runs in this process.
            - `search:SPEC` or `search@DEALS:SPEC`: any of those with determinized search.
        rules: A `Rules`, or anything that `Rules.resolve` takes, such as a preset's name.
        trust_code: Whether to run the code stored with a run of a user's own `Model`. Such a run
            cannot be loaded without it.

    Returns:
        A policy. Its `act(observations, masks, rng)` takes `[n, observation size]` observations,
        `[n, actions]` masks and a NumPy generator, and returns `[n]` action ids. If its
        `wants_context` is true, as for `champion-2`, pass `game.context()` or
        `batch.context(rows)` as a fourth argument.

    Raises:
        UnoError: The spec names no player, or its file is missing, damaged or not trusted.
    """
    parsed = Spec.parse(spec if isinstance(spec, str) else spec_of(spec))
    resolved = Rules.resolve(rules)
    player: Policy
    if parsed.is_scripted:
        player = ScriptedPlayer(parsed.place)
    elif parsed.name is not None:
        player = load_custom(parsed.place, parsed.name, resolved)
    else:
        player = _load_weights(weights_file(parsed.place), trust_code)
    if not parsed.is_search:
        return player
    from ..analysis.search import with_search

    return with_search(player, resolved, parsed.deals)


def as_player(given: Player, rules: Rules, trust_code: bool = False) -> Policy:
    """Load `given` if it is a spec or a path, and otherwise check that it is a policy."""
    if isinstance(given, str | os.PathLike):
        return load(given, rules, trust_code=trust_code)
    if isinstance(given, type) or not isinstance(given, Policy):
        raise UnoError(
            "A player is a spec, a path, or an object with act(observations, masks, rng), "
            f"not {quoted(given)}."
        )
    return given


def known_spec(given: Player) -> str | None:
    """Return a spec that loads exactly this player, or None if there is none."""
    if isinstance(given, str | os.PathLike):
        return given if isinstance(given, str) else spec_of(given)
    if type(given) is ScriptedPlayer:
        return given.name
    neural = sys.modules.get(f"{__package__}.neural")  # not imported: that would load torch
    if neural is None or type(given) is not neural.NetworkPlayer:
        return None
    spec: str | None = neural.spec_if_unchanged(given)
    return spec


def spec_or_note(given: Player) -> str:
    """Return the player's spec or, for an object without one, a placeholder naming its class."""
    return known_spec(given) or f"{AN_OBJECT}{type(given).__name__}>"


def _load_weights(file: Path, trust_code: bool) -> Policy:
    """Load a checkpoint, a solution or a MaskablePPO model as a player.

    Stable-Baselines3 saves under any name, so the first bytes say what a file is.
    """
    from ..integrations.sb3.player import load_sb3_player
    from ..models.checkpoint import foreign_model, read_tensors
    from .neural import load_network_player
    from .solution import SOLUTION, SolutionPlayer

    try:
        with file.open("rb") as stream:
            start = stream.read(_SAFETENSORS_START_BYTES)
    except OSError as error:
        raise UnoError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if start.startswith(_ZIP_START) or file.suffix.lower() == ".zip":
        return load_sb3_player(file)
    if start.endswith(b"{") or file.suffix.lower() == ".safetensors":
        if (stored := read_tensors(file)).facts.get("architecture") == SOLUTION:
            return SolutionPlayer(stored)
        return load_network_player(file, trust_code)
    raise foreign_model(file)
