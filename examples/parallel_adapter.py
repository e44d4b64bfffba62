"""The Gymnasium environment behind PettingZoo's parallel API, for libraries such as AgileRL.

Those step every agent at once, read masks from the infos, and rate a team by the sum of its
rewards, which in UNO is always zero. So the learner is the only agent, against given opponents.
"""

import gymnasium
from pettingzoo import ParallelEnv

import uno_env  # noqa: F401  # registers the environment

AGENT = "player_0"


class ParallelUno(ParallelEnv):
    metadata = {"name": "uno_parallel"}  # noqa: RUF012
    render_mode = None

    def __init__(self, **settings):
        """`settings` are those of `uno_env/UnoCanonical-v0`."""
        self.env = gymnasium.make("uno_env/UnoCanonical-v0", **settings)
        self.possible_agents, self.agents = [AGENT], []

    def observation_space(self, agent):
        return self.env.observation_space

    def action_space(self, agent):
        return self.env.action_space

    def reset(self, seed=None, options=None):
        observation, info = self.env.reset(seed=seed, options=options)
        self.agents = [AGENT]
        return {AGENT: observation}, {AGENT: {"action_mask": info["action_mask"]}}

    def step(self, actions):
        observation, reward, terminated, truncated, info = self.env.step(actions[AGENT])
        self.agents = [] if terminated or truncated else [AGENT]
        step = observation, reward, terminated, truncated, {"action_mask": info["action_mask"]}
        return tuple({AGENT: part} for part in step)
