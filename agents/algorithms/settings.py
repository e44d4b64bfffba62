"""PPO's settings, which `--tune KEY=VALUE` changes."""

from collections.abc import Mapping
from typing import Any

from uno_env.support.errors import choose, plain

from ..support.settings import Settings, setting

MODEL_PREFIX = "model."
# The move scorers' arguments, which need no prefix.
BARE_OPTIONS = ("width", "depth", "guess_weight")


class PPOSettings(Settings):
    minibatch: int = setting(1024, 8, 65536, "decisions in one update; twice as many games run")
    horizon: int = setting(16, 1, 256, "decisions of each game in one rollout")
    learning_rate: float = setting(8e-3, 0, 1, "the first rate, which falls linearly to zero")
    entropy: float = setting(0.07, 0, 10, "the entropy bonus at the start")
    final_entropy: float = setting(0.0075, 0, 10, "the entropy bonus at the end")
    barrier: float = setting(0.1, 0, 10, "a log barrier on rare moves, as a share of that bonus")
    advantage_lambda: float = setting(0.4, 0, 1, "lambda for advantages, per own decision")
    value_lambda: float = setting(0.85, 0, 1, "lambda for the critic's targets, per decision")
    clip: float = setting(0.2, 0.001, 10, "PPO's bound on the change of a probability")
    draw_cost: float = setting(0.003, 0, 1, "taken from the advantage of a draw or a pass")
    averaging: float = setting(0.05, 0, 1, "the share of the run that the saved weights average")
    afterstates: int = setting(4, 0, 16, "the most moves of a decision that are tried on copies")
    soap: int = setting(1, 0, 1, "1 for SOAP in linear layers, and 0 for plain Adam")
    sync_every: int = setting(16, 1, 512, "updates between two averagings over processes")
    pool: int = setting(4, 1, 100, "with --opponent past, the snapshots that it meets at a time")


# Defaults with `--init`: the usual ones would first undo what the weights know.
FINE_TUNING: dict[str, Any] = {
    "learning_rate": 1e-3,
    "entropy": 0.03,
    "final_entropy": 0.005,
    "minibatch": 2048,
}


def split_options(changes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split `--tune`'s values into the trainer's settings and the model's arguments."""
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
