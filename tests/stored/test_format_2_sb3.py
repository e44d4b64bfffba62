"""A run of format 2 with `maskable-ppo`, and two models that Stable-Baselines3 saved itself."""

import pytest
from sb3_contrib import MaskablePPO

from tests.stored.samples import assert_resumes, assert_same_outputs, working_in
from uno_agents import load, sb3_vec_env

stored = working_in("format-2-sb3")


@pytest.mark.parametrize("spec", ["run", "run/snapshots/000000000064.zip", "mlp.zip", "scorer.zip"])
def test_a_model_decides_as_it_did(spec):
    assert_same_outputs(load(spec), spec)


def test_the_run_resumes():
    assert_resumes("run")


@pytest.mark.parametrize(("file", "view"), [("mlp.zip", "canonical"), ("scorer.zip", "raw")])
def test_stable_baselines_goes_on_training_a_model(file, view):
    model = MaskablePPO.load(file, sb3_vec_env("barbie", 4, "casual", view=view), device="cpu")
    assert model.learn(32, reset_num_timesteps=False).num_timesteps == 64 + 32


def test_stable_baselines_opens_the_model_of_a_run():
    assert MaskablePPO.load("run/model.zip", device="cpu").num_timesteps == 96
