"""The algorithms that `--algo` knows by name."""

from .algorithm import Algorithm
from .dmc import DMC
from .dqn import DQN
from .mmd import MMD
from .nfsp import NFSP
from .ppo import PPO

BUILT_IN: dict[str, type[Algorithm]] = {
    "ppo": PPO,
    "mmd": MMD,
    "dmc": DMC,
    "dqn": DQN,
    "nfsp": NFSP,
}
