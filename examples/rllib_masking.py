"""RLlib's PPO with action masking, on the Gymnasium environment.

Usage: python examples/isolated.py rllib [STEPS]
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from small_model import Actor, Critic

import uno_agents
from uno_env import CanonicalPlayer
from uno_env.actions import ACTION_COUNT

BATCH = 2000


class MaskedUno(gymnasium.ObservationWrapper):
    """RLlib shows a module only the observation, so the mask goes into it."""

    def __init__(self, config):
        super().__init__(gymnasium.make("uno_env/UnoCanonical-v0", **config))
        self.observation_space = gymnasium.spaces.Dict(
            observations=self.env.observation_space,
            action_mask=gymnasium.spaces.Box(0, 1, (ACTION_COUNT,), np.int8),
        )

    def observation(self, observation):
        return {"observations": observation, "action_mask": self.unwrapped.action_masks()}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.actor, self.critic = Actor(), Critic()

    def _forward(self, batch, **kwargs):
        observed = batch[Columns.OBS]
        logits = self.actor(observed["observations"]).masked_fill(
            observed["action_mask"] == 0, -1e8
        )
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observations"])[..., 0]


@contextlib.contextmanager
def local_ray():
    """A Ray instance that talks to nothing beyond this machine."""
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks cloud metadata servers where it runs, even with reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(HOME=home, USERPROFILE=home, RAY_USAGE_STATS_ENABLED="0")
        ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=10**8)
        try:
            yield
        finally:
            ray.shutdown()


def main(steps):
    algorithm = (
        PPOConfig()
        .environment(MaskedUno, env_config={"opponents": "casual"})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=20)
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(
            train_batch_size_per_learner=BATCH,
            minibatch_size=BATCH // 8,
            num_epochs=4,
            lr=[[0, 0.005], [steps, 0.001]],
            gamma=1.0,
            lambda_=0.5,
            use_kl_loss=False,
        )
        .debugging(seed=0)
        .build_algo()
    )
    player, casual = CanonicalPlayer(algorithm.get_module().actor), uno_agents.load("casual")
    print("before training:", uno_agents.win_rate(player, casual, games=2000))
    for done in range(0, steps, BATCH):
        algorithm.train()
        print(f"\r{done + BATCH:,} of {steps:,} steps", end="", file=sys.stderr)
    print(file=sys.stderr)
    print("against casual:", uno_agents.win_rate(player, casual))
    algorithm.stop()


if __name__ == "__main__":
    with local_ray():
        main(int(sys.argv[1]) if sys.argv[1:] else 40_000)
