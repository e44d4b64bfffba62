"""The one place where a spec becomes a player."""

import os
from pathlib import Path

from uno_env import Policy, Rules, ScriptedPlayer, UnoError
from uno_env.rules import RulesLike

from .custom import load_custom
from .spec import Spec, spec_of, weights_file

_ZIP_START = b"PK\x03\x04"
_SAFETENSORS_START_BYTES = 9  # the length of its JSON header, then that header's brace


def load(spec: str | os.PathLike[str], rules: RulesLike = "classic") -> Policy:
    """The player that `spec` names, ready for a table with these rules.

    A spec is `random`, `casual`, `saver`, `greedy`, `champion`, `search:SPEC`, a run folder, a
    checkpoint, a MaskablePPO model, `FILE.py:NAME` or `module:NAME`. A `Path` is never taken
    for a built-in player.
    """
    parsed = Spec.parse(spec if isinstance(spec, str) else spec_of(spec))
    resolved = Rules.resolve(rules)
    player: Policy
    if parsed.is_scripted:
        player = ScriptedPlayer(parsed.place)
    elif parsed.name is not None:
        player = load_custom(parsed.place, parsed.name, resolved)
    else:
        player = _load_weights(weights_file(parsed.place))
    if not parsed.is_search:
        return player
    from .search import with_search

    return with_search(player, resolved, parsed.deals)


def _load_weights(file: Path) -> Policy:
    """Stable-Baselines3 saves under any name, so the first bytes say what a file is."""
    from ..models.checkpoint import foreign_model
    from .neural import load_network_player
    from .sb3 import load_sb3_player

    try:
        with file.open("rb") as stream:
            start = stream.read(_SAFETENSORS_START_BYTES)
    except OSError as error:
        raise UnoError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if start.startswith(_ZIP_START) or file.suffix.lower() == ".zip":
        return load_sb3_player(file)
    if start.endswith(b"{") or file.suffix.lower() == ".safetensors":
        return load_network_player(file)
    raise foreign_model(file)
