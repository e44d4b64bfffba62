"""Players and loops that the tests of the Gymnasium environments share."""

import gymnasium
import numpy as np

from uno_env import ScriptedPlayer
from uno_env.actions import DRAW, PASS, UNO

ID = "uno_env/Uno-v0"


class FirstLegal:
    """Needs no randomness, and counts the decisions that it is asked for."""

    def __init__(self):
        self.decisions = self.calls = 0

    def act(self, observations, masks, rng):
        assert observations.dtype == np.float32
        self.decisions += len(masks)
        self.calls += 1
        return masks.argmax(axis=1)


class Staller:
    def act(self, observations, masks, rng):
        return (masks * (1 + np.isin(np.arange(masks.shape[1]), (DRAW, PASS)))).argmax(axis=1)


class Silent:
    """Plays as greedy does, but never calls UNO."""

    def act(self, observations, masks, rng):
        return np.where(masks[:, UNO], PASS, ScriptedPlayer("greedy").act(observations, masks, rng))


def make(**settings):
    return gymnasium.make(ID, **settings).unwrapped


def play_game(env, seed=None):
    """Every step's result, with `greedy` as the learner."""
    learner, rng = ScriptedPlayer("greedy"), np.random.default_rng(0)
    observation, info = env.reset(seed=seed)
    steps = []
    while not steps or not any(steps[-1][2:4]):
        steps.append(env.step(learner.act(observation[None], info["action_mask"][None], rng)[0]))
        observation, info = steps[-1][0], steps[-1][4]
    return steps
