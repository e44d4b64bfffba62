"""The learning algorithms, a file for each, and the public parts that they are written with.

`ppo`, `mmd`, `dmc`, `dqn` and `nfsp` import nothing else from this package, so a copy of any of
them is an algorithm of your own.
"""

from ..support.settings import setting
from .actor_critic import ActorCritic
from .algorithm import Algorithm
from .buffers import ReplayBuffer, ReservoirBuffer
from .decisions import Decisions
from .distribution import epsilon_greedy, sample_softmax
from .estimates import Estimates, estimate_advantages
from .minibatch import Batch, forward_minibatch
from .rollouts import Rollout, collect_rollouts
from .transitions import Transitions

__all__ = [
    "ActorCritic",
    "Algorithm",
    "Batch",
    "Decisions",
    "Estimates",
    "ReplayBuffer",
    "ReservoirBuffer",
    "Rollout",
    "Transitions",
    "collect_rollouts",
    "epsilon_greedy",
    "estimate_advantages",
    "forward_minibatch",
    "sample_softmax",
    "setting",
]
