"""A run of format 2 against a user's player, whose faults were replaced by random moves."""

from pathlib import Path

import pytest

from tests.stored.samples import assert_resumes, assert_same_outputs, facts_of, working_in
from uno_agents import load

stored = working_in("format-2-code-opponent")


def test_the_run_plays_without_its_opponent():
    Path("rival.py").unlink()
    assert_same_outputs(load("run"), "run")


@pytest.mark.slow
def test_the_run_resumes_and_adds_to_its_opponents_lapses(capsys):
    before = facts_of("run/policy.safetensors")["lapses"]
    assert_resumes("run", trust_code=True)
    after = facts_of("run/policy.safetensors")["lapses"]
    assert after["decisions"] > before["decisions"]
    assert after["random_moves"] >= before["random_moves"] > 0
    assert "changed" not in capsys.readouterr().err
