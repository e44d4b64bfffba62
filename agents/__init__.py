"""Players, trainers and tournaments for uno-env. Torch is imported only when a player needs it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from uno_env.rules import RulesLike

from .players.loader import load
from .records.arrays import record_arrays
from .records.file import read_records
from .tournament.duel import win_rate

if TYPE_CHECKING:
    from .players.sb3_policy import MoveScoringPolicy
    from .training.sb3_env import Player, UnoVecEnv

__all__ = ["MoveScoringPolicy", "load", "read_records", "record_arrays", "sb3_vec_env", "win_rate"]


def __getattr__(name: str) -> Any:
    if name != "MoveScoringPolicy":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .players.sb3_policy import MoveScoringPolicy

    return MoveScoringPolicy


def sb3_vec_env(
    rules: RulesLike = "classic",
    num_envs: int = 256,
    opponents: "Player | Sequence[Player]" = "greedy",
    *,
    seed: int | None = None,
    **settings: Any,
) -> "UnoVecEnv":
    """A Stable-Baselines3 `VecEnv` on the batch engine, with the settings of `uno_env/Uno-v0`.

    An opponent is a policy or any spec that `load` takes; a list is a pool.
    """
    from .training.sb3_env import UnoVecEnv

    env = UnoVecEnv(rules, num_envs, opponents, **settings)
    if seed is not None:
        env.seed(seed)
    return env
