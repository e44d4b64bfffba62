"""The environments say so, once, when a learner stalls or ignores the mask."""

import warnings

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import uno_agents
from tests.envs.learning import ID, Silent, Staller


class Unmasked:
    def act(self, observations, masks, rng):
        return rng.integers(masks.shape[1], size=len(masks))


def warnings_of(learner, **settings):
    envs = gymnasium.make_vec(ID, 100, opponents="casual", autoreset_mode="SameStep", **settings)
    (observations, _), rng = envs.reset(seed=0), np.random.default_rng(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(500):
            observations, *_ = envs.step(learner.act(observations, envs.action_masks(), rng))
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("settings", [{}, {"target_score": 500}, {"players": 4}])
def test_a_learner_that_only_draws_is_told_once_how_to_get_out(settings):
    (said,) = warnings_of(Staller(), **settings)
    assert "put off losing" in said
    assert 'reward="shaped"' in said


def test_so_is_one_that_never_calls():
    (said,) = warnings_of(Silent())
    assert "put off losing" in said


@pytest.mark.slow
def test_maskable_ppo_falls_into_the_trap_and_is_told():
    env = uno_agents.sb3_vec_env(num_envs=512, opponents="casual", reward="win", skip_forced=True)
    settings = {"n_steps": 16, "batch_size": 1024, "n_epochs": 1, "gamma": 1, "gae_lambda": 0.6}
    with pytest.warns(UserWarning, match="put off losing"):
        MaskablePPO("MlpPolicy", env, learning_rate=2e-3, seed=0, **settings).learn(120_000)


def test_a_reward_that_is_shaped_already_is_not_advised():
    (said,) = warnings_of(Staller(), reward="shaped", view="canonical")
    assert "shaped" not in said


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"target_score": 500}, {"draw_until_playable": True}])
@pytest.mark.parametrize("spec", ["random", "greedy", "champion"])
def test_untrained_and_sound_learners_are_left_in_peace(spec, settings):
    assert warnings_of(uno_agents.load(spec), **settings) == []


def test_a_learner_without_the_mask_is_told_once():
    (said,) = warnings_of(Unmasked())
    assert "action mask" in said
    assert "MaskablePPO" in said
