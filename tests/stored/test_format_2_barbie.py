"""A run of format 2 with `move-scorer-2` in Barbie, whose critic keeps its input features."""

import pytest

from tests.stored.samples import (
    assert_resumes,
    assert_same_outputs,
    critic_values,
    facts_of,
    read_json,
    working_in,
)
from uno_agents import load

stored = working_in("format-2-barbie")


def test_the_run_decides_as_it_did():
    assert_same_outputs(load("run"), "run")


@pytest.mark.parametrize(
    ("spec", "name"),
    [("run", "critic"), ("champion", "champion's critic"), ("champion-2", "champion-2's critic")],
)
def test_a_critic_values_positions_as_it_did(spec, name):
    assert critic_values(load(spec)) == pytest.approx(read_json("outputs.json")[name], abs=2e-6)


def test_the_run_resumes_with_the_same_architecture():
    assert_resumes("run")
    assert facts_of("run/policy.safetensors")["architecture"] == "move-scorer-2"
