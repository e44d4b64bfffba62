"""Players, trainers and tournaments for uno-env. Torch is imported only when a player needs it."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from uno_env.rules import RulesLike

from .players.loader import Player, load
from .players.text import TextPlayer
from .records.arrays import record_arrays
from .records.file import read_records
from .tournament.duel import win_rate

if TYPE_CHECKING:
    from .evaluation import evaluate
    from .models.model import Model
    from .players.sb3_policy import MoveScoringPolicy
    from .solver.responses import exploitability
    from .training.run import train
    from .training.sb3_env import UnoVecEnv

__all__ = [
    "Model",
    "MoveScoringPolicy",
    "TextPlayer",
    "evaluate",
    "exploitability",
    "load",
    "read_records",
    "record_arrays",
    "sb3_vec_env",
    "train",
    "win_rate",
]
_SLOW_TO_IMPORT = {
    "Model": ".models.model",
    "MoveScoringPolicy": ".players.sb3_policy",
    "evaluate": ".evaluation",
    "exploitability": ".solver.responses",
    "train": ".training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_IMPORT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_SLOW_TO_IMPORT[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def sb3_vec_env(
    rules: RulesLike = "classic",
    num_envs: int = 256,
    opponents: "Player | Sequence[Player]" = "greedy",
    *,
    seed: int | None = None,
    reward: str = "shaped",
    **settings: Any,
) -> "UnoVecEnv":
    """Return a Stable-Baselines3 `VecEnv` on the batch engine.

    An opponent is a policy or any spec that `load` takes; a list is a pool. The settings and their
    defaults are those of `uno_env/Uno-v0`, but for `reward`: on "win", MaskablePPO learns to draw
    for ever. Over a finished game, "shaped" pays the same in all.
    """
    from .training.sb3_env import UnoVecEnv

    env = UnoVecEnv(rules, num_envs, opponents, reward=reward, **settings)
    if seed is not None:
        env.seed(seed)
    return env
