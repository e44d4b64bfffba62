"""Runs of other algorithms: DQN against a weighted pool, and a user's subclass of PPO."""

import pytest

from tests.stored.samples import assert_resumes, assert_same_outputs, read_json, working_in
from uno_agents import load, train
from uno_env import UnoError

stored = working_in("format-3-algorithms")


@pytest.mark.parametrize("name", ["dqn", "own"])
def test_the_players_load_without_trust_and_play_as_they_did(name):
    assert_same_outputs(load(name), name)


def test_dqn_resumes_against_its_weighted_pool():
    assert_resumes("dqn")
    assert read_json("dqn/run.json")["opponent_weights"] == [0.7, 0.3]


def test_a_users_algorithm_resumes_from_its_kept_code_if_that_is_trusted():
    with pytest.raises(UnoError, match="trust_code=True"):
        train(resume="own")
    assert "kl_loss" in assert_resumes("own", trust_code=True).metrics[-1]
