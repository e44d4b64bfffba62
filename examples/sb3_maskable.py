"""Stable-Baselines3 in ten lines. Usage: python examples/sb3_maskable.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO

from uno_agents import load, sb3_vec_env, win_rate
from uno_env.actions import DRAW, PASS

env = sb3_vec_env("classic", num_envs=512, opponents="casual", skip_forced=True)
settings = {"n_steps": 16, "batch_size": 1024, "n_epochs": 1, "gamma": 1, "gae_lambda": 0.6}
model = MaskablePPO("MlpPolicy", env, learning_rate=2e-3, seed=0, **settings)
# A player that starts out drawing at random loses every game, and so learns nothing.
model.policy.action_net.bias.data[[DRAW, PASS]] = -4
model.learn(int(sys.argv[1]) if sys.argv[1:] else 1_000_000).save("runs/sb3-example.zip")
print("against casual:", win_rate(load("runs/sb3-example.zip"), load("casual")))
