"""A `move-scorer-4` run whose network reads only the features that vary in Barbie for three."""

import pytest

from tests.stored.samples import (
    assert_resumes,
    assert_same_outputs,
    critic_values,
    read_json,
    working_in,
)
from uno_agents import load

stored = working_in("format-3-columns")


def test_its_policy_and_its_critic_give_what_they_gave():
    player = load("run")
    assert all(len(each.read) < each.size for each in player.network.columns.values())
    assert_same_outputs(player, "run")
    assert critic_values(player) == pytest.approx(read_json("outputs.json")["critic"], abs=1e-5)


def test_the_run_resumes(quick_reports):
    assert_resumes("run")
