"""Players, trainers and tournaments for uno-env. Torch is imported only when a player needs it."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from uno_env.rules import RulesLike

from .players.loader import PlayerLike, load
from .players.text import TextPlayer
from .records.arrays import record_arrays
from .records.file import read_records
from .tournament.duel import win_rate

if TYPE_CHECKING:
    from .algorithms.algorithm import Algorithm
    from .algorithms.dmc import DMC
    from .algorithms.dqn import DQN
    from .algorithms.mmd import MMD
    from .algorithms.nfsp import NFSP
    from .algorithms.ppo import PPO
    from .analysis.move_values import move_values
    from .analysis.solver.responses import exploitability
    from .datasets.dataset import dataset
    from .datasets.reward import move_reward
    from .integrations.sb3.policy import MoveScoringPolicy
    from .integrations.sb3.vec_env import UnoVecEnv
    from .models.model import Model
    from .models.saving import save
    from .runs.train import train
    from .tournament.benchmark.run import benchmark
    from .tournament.evaluate import evaluate

__all__ = [
    "DMC",
    "DQN",
    "MMD",
    "NFSP",
    "PPO",
    "Algorithm",
    "Model",
    "MoveScoringPolicy",
    "TextPlayer",
    "benchmark",
    "dataset",
    "evaluate",
    "exploitability",
    "load",
    "move_reward",
    "move_values",
    "read_records",
    "record_arrays",
    "save",
    "sb3_vec_env",
    "train",
    "win_rate",
]
_SLOW_TO_IMPORT = {
    "Algorithm": ".algorithms.algorithm",
    "DMC": ".algorithms.dmc",
    "DQN": ".algorithms.dqn",
    "MMD": ".algorithms.mmd",
    "NFSP": ".algorithms.nfsp",
    "PPO": ".algorithms.ppo",
    "Model": ".models.model",
    "MoveScoringPolicy": ".integrations.sb3.policy",
    "benchmark": ".tournament.benchmark.run",
    "dataset": ".datasets.dataset",
    "evaluate": ".tournament.evaluate",
    "exploitability": ".analysis.solver.responses",
    "move_reward": ".datasets.reward",
    "move_values": ".analysis.move_values",
    "save": ".models.saving",
    "train": ".runs.train",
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
    opponents: PlayerLike | Sequence[PlayerLike] = "greedy",
    *,
    seed: int | None = None,
    reward: str = "shaped",
    **settings: Any,
) -> "UnoVecEnv":
    """Return a Stable-Baselines3 `VecEnv` in which a learner plays one seat of many games.

    Args:
        rules: A preset's name, a rule file, a mapping of options, or a `Rules`.
        num_envs: The number of games that are played side by side.
        opponents: The player of the other seats: a policy, or any spec that `load` takes. A list is
            a pool to draw from.
        seed: Fixes the deals, seats and opponents from the next `reset` on. None leaves them
            random.
        reward: "shaped", "win" or "points". The default differs from that of `uno_env/Uno-v0`,
            because on "win" MaskablePPO learns to draw for ever. Over a finished game, "shaped"
            adds up to what "win" pays.
        **settings: Any other setting of `uno_env/Uno-v0`, with the same default, such as `seat`,
            `view`, or a rule option like `players`.

    Returns:
        An environment that resets each game as it ends. It takes actions `[num_envs]` and gives
        observations `[num_envs, features]`. `action_masks()` gives the legal actions, `[num_envs,
        actions]`.

    Raises:
        UnoError: If the rules, an opponent or a setting is invalid.
    """
    from .integrations.sb3.vec_env import UnoVecEnv

    env = UnoVecEnv(rules, num_envs, opponents, reward=reward, **settings)
    if seed is not None:
        env.seed(seed)
    return env
