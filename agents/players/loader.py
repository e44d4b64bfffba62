"""The one place where a spec becomes a player."""

import os
import re
from pathlib import Path

from uno_env import SCRIPTED_PLAYERS, Policy, Rules, ScriptedPlayer, UnoError
from uno_env.errors import unknown_name
from uno_env.rules import RulesLike

from .custom import load_custom

# The files of a run folder that others than its trainer read.
NETWORK_FILE = "policy.safetensors"
SB3_FILE = "model.zip"
METRICS_FILE = "metrics.csv"
CHAMPION = "champion"
_CHAMPION_FILE = Path(__file__).parent / "weights" / "champion.safetensors"
SEARCH_PREFIX = r"search(?:@(?P<deals>[^:]*))?:"
_SEARCH = re.compile(rf"{SEARCH_PREFIX}(?P<inner>.*)", re.IGNORECASE | re.DOTALL)
_CUSTOM = re.compile(r"(?P<source>.+\.py|[\w.]{2,}):(?P<name>\w+)")


def load(spec: str | os.PathLike[str], rules: RulesLike = "classic") -> Policy:
    """The player that `spec` names, ready for a table with these rules.

    A spec is `random`, `casual`, `saver`, `greedy`, `champion`, `search:SPEC`, a run folder, a
    checkpoint, a MaskablePPO `.zip`, `FILE.py:NAME` or `module:NAME`. A `Path` is never taken
    for a built-in player.
    """
    text, table = spec if isinstance(spec, str) else spec_of(spec), Rules.resolve(rules)
    if text.lower() in SCRIPTED_PLAYERS:
        return ScriptedPlayer(text)
    if search := _SEARCH.fullmatch(text):
        from .search import searching

        return searching(load(search["inner"], table), table, search["deals"])
    if custom := _CUSTOM.fullmatch(text):
        return load_custom(custom["source"], custom["name"], table)
    file = _weights_file(text)
    if file.suffix.lower() == ".zip":
        from .sb3 import load_sb3_player

        return load_sb3_player(file)
    from .learned import load_network_player

    return load_network_player(file)


def spec_of(path: os.PathLike[str]) -> str:
    """The spec of a run folder or checkpoint, which may be named like a built-in player."""
    text = os.fspath(path)
    is_taken = text.lower() in (*SCRIPTED_PLAYERS, CHAMPION) or _SEARCH.fullmatch(text)
    return os.path.join(os.curdir, text) if is_taken else text


def split_label(text: str) -> tuple[str, str]:
    """The label and the spec in `LABEL=SPEC`. A bare spec is its own label."""
    label, equals, spec = text.partition("=")
    if not equals or os.path.exists(text):  # run folders are often named like `lr=0.1`
        return text, text
    if not label.strip() or not spec:
        raise UnoError(f"Write a renamed player as LABEL=SPEC, not {text!r}.")
    return label, spec


def source_file(spec: str) -> Path | None:
    """The file that defines the player, for noticing changes. None for code that is installed."""
    if search := _SEARCH.fullmatch(spec):
        return source_file(search["inner"])
    if custom := _CUSTOM.fullmatch(spec):
        return Path(custom["source"]).expanduser() if custom["source"].endswith(".py") else None
    return None if spec.lower() in SCRIPTED_PLAYERS else _weights_file(spec)


def _weights_file(spec: str) -> Path:
    """The checkpoint of `champion`, of a run folder, or at a path."""
    if spec.lower() == CHAMPION:
        return _CHAMPION_FILE
    path = Path(os.path.expanduser(spec))
    if spec and os.path.isdir(path):
        for name in (NETWORK_FILE, SB3_FILE):
            if (path / name).is_file():
                return path / name
        raise UnoError(f"{spec} holds no {NETWORK_FILE} or {SB3_FILE}. Name a run folder.")
    if path.suffix == ".py":
        raise UnoError(f"Name the function or class that makes the player, as in {spec}:NAME.")
    if os.path.isfile(path):
        return path
    if path.suffix or len(path.parts) > 1:
        raise UnoError(f"There is no run folder or checkpoint at {spec}. Check the path.")
    raise unknown_name("player", spec, (*SCRIPTED_PLAYERS, CHAMPION))
