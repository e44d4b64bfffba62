"""The one place where a spec becomes a player."""

import os
import re
from pathlib import Path

from uno_env import SCRIPTED_PLAYERS, Policy, Rules, ScriptedPlayer, UnoError
from uno_env.errors import unknown_name
from uno_env.rules import RulesLike

from .custom import foreign_model, load_custom

# The files of a run folder that others than its trainer read.
NETWORK_FILE = "policy.safetensors"
SB3_FILE = "model.zip"
METRICS_FILE = "metrics.csv"
CHAMPION = "champion"
_CHAMPION_FILE = Path(__file__).parent / "weights" / "champion.safetensors"
SEARCH_PREFIX = r"search(?:@(?P<deals>[^:]*))?:"
_SEARCH = re.compile(rf"{SEARCH_PREFIX}(?P<inner>.*)", re.IGNORECASE | re.DOTALL)
_CUSTOM = re.compile(r"(?P<source>.+\.py|[\w.]{2,}):(?P<name>\w+)")
_ZIP_START = b"PK\x03\x04"
_SAFETENSORS_START_BYTES = 9  # the length of its JSON header, then that header's brace


def load(spec: str | os.PathLike[str], rules: RulesLike = "classic") -> Policy:
    """The player that `spec` names, ready for a table with these rules.

    A spec is `random`, `casual`, `saver`, `greedy`, `champion`, `search:SPEC`, a run folder, a
    checkpoint, a MaskablePPO model, `FILE.py:NAME` or `module:NAME`. A `Path` is never taken
    for a built-in player.
    """
    text, table = spec if isinstance(spec, str) else spec_of(spec), Rules.resolve(rules)
    if text.lower() in SCRIPTED_PLAYERS:
        return ScriptedPlayer(text)
    if search := _SEARCH.fullmatch(text):
        from .search import searching

        return searching(load(search["inner"], table), table, search["deals"])
    if custom := _custom(text):
        return load_custom(custom["source"], custom["name"], table)
    file = _weights_file(text)
    # Stable-Baselines3 saves under any name, so the first bytes say what a file is.
    start, suffix = _first_bytes(file), file.suffix.lower()
    if start.startswith(_ZIP_START) or suffix == ".zip":
        from .sb3 import load_sb3_player

        return load_sb3_player(file)
    if start.endswith(b"{") or suffix == ".safetensors":
        from .learned import load_network_player

        return load_network_player(file)
    raise foreign_model(file)


def spec_of(path: os.PathLike[str]) -> str:
    """The spec of a run folder or checkpoint, which may be named like a built-in player."""
    text = os.fspath(path)
    is_taken = text.lower() in (*SCRIPTED_PLAYERS, CHAMPION) or _SEARCH.fullmatch(text)
    return os.path.join(os.curdir, text) if is_taken else text


def split_label(text: str) -> tuple[str, str]:
    """The label and the spec in `LABEL=SPEC`. A bare spec is its own label."""
    label, equals, spec = text.partition("=")
    if not equals or os.path.exists(text) or _saved_file(text):  # often named like `lr=0.1`
        return text, text
    if not label.strip() or not spec:
        raise UnoError(f"Write a renamed player as LABEL=SPEC, not {text!r}.")
    return label, spec


def source_file(spec: str) -> Path | None:
    """The file that defines the player, for noticing changes. None for code that is installed."""
    if search := _SEARCH.fullmatch(spec):
        return source_file(search["inner"])
    if custom := _custom(spec):
        return Path(custom["source"]).expanduser() if custom["source"].endswith(".py") else None
    return None if spec.lower() in SCRIPTED_PLAYERS else _weights_file(spec)


def _custom(spec: str) -> re.Match[str] | None:
    """A model saved as `ppo_12:30` is not the name 30 in a module."""
    return None if _saved_file(spec) else _CUSTOM.fullmatch(spec)


def _saved_file(name: str) -> Path | None:
    """The file of that name, or the one to which `model.save(name)` added `.zip`."""
    path = os.path.expanduser(name)
    return next((Path(each) for each in (path, f"{path}.zip") if os.path.isfile(each)), None)


def _first_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(_SAFETENSORS_START_BYTES)
    except OSError as error:
        raise UnoError(f"Cannot read {file}: {error.strerror}. Check the path.") from None


def _weights_file(spec: str) -> Path:
    """The checkpoint of `champion`, of a run folder, or at a path."""
    if spec.lower() == CHAMPION:
        return _CHAMPION_FILE
    path = Path(os.path.expanduser(spec))
    is_folder = bool(spec) and os.path.isdir(path)
    for name in (NETWORK_FILE, SB3_FILE):
        if is_folder and (path / name).is_file():
            return path / name
    if path.suffix == ".py":
        raise UnoError(f"Name the function or class that makes the player, as in {spec}:NAME.")
    if file := _saved_file(spec):
        return file
    if is_folder:
        raise UnoError(f"{spec} holds no {NETWORK_FILE} or {SB3_FILE}. Name a run folder.")
    if path.suffix or len(path.parts) > 1:
        raise UnoError(f"There is no run folder or checkpoint at {spec}. Check the path.")
    raise unknown_name("player", spec, (*SCRIPTED_PLAYERS, CHAMPION))
