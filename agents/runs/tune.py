"""The keys of `--tune`: which are the algorithm's settings, and which the model's arguments."""

from collections.abc import Mapping
from typing import Any

from uno_env.support.errors import choose, plain

MODEL_PREFIX = "model."
# The move scorers' arguments, which need no prefix.
BARE_OPTIONS = ("width", "depth", "guess_weight")


def split_options(changes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split `--tune`'s values into the algorithm's settings and the model's arguments."""
    settings, options = {}, {}
    for key, value in changes.items():
        if key.lower().startswith(MODEL_PREFIX):
            options[key[len(MODEL_PREFIX) :]] = value
        elif plain(key) in map(plain, BARE_OPTIONS):
            options[choose("setting", key, BARE_OPTIONS)] = value
        else:
            settings[key] = value
    return settings, options


def option_keys(model: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of the model with this name under the keys that `run.json` stores."""
    bare = BARE_OPTIONS if model.startswith(("move-scorer-", "note-taker-")) else ()
    return {key if key in bare else MODEL_PREFIX + key: value for key, value in options.items()}
