"""Stable-Baselines3 in ten lines. Usage: python examples/sb3_maskable.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO

from uno_agents import load, sb3_vec_env, win_rate

env = sb3_vec_env("classic", 512, "casual", view="canonical", skip_forced=True)
settings = {"n_steps": 16, "batch_size": 1024, "n_epochs": 3, "gamma": 1, "gae_lambda": 0.8}
model = MaskablePPO("MlpPolicy", env, learning_rate=2e-3, ent_coef=0.02, seed=0, **settings)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 1_000_000).save("runs/sb3-example.zip")
print("against casual:", win_rate(load("runs/sb3-example.zip"), load("casual")))
