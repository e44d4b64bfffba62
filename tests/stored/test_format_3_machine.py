"""A run of format 3 that was stopped in two processes, after a change of its budget."""

import pytest
from safetensors.torch import load_file

from tests.stored.samples import assert_resumes, assert_same_outputs, read_json, working_in
from uno_agents import load

stored = working_in("format-3-machine")


def test_the_run_decides_as_it_did():
    assert_same_outputs(load("run"), "run")


@pytest.mark.slow
def test_the_run_resumes_in_its_two_processes(monkeypatch):
    monkeypatch.setattr("uno_agents.runs.session.usable_cores", lambda: 1)
    before, seeds = read_json("run/run.json"), load_file("run/resume.safetensors")
    seeds = set(seeds["rank1/arena0/seeds"].tolist())
    assert_resumes("run")
    after = read_json("run/run.json")
    assert after["machine"]["processes"] == 2
    assert (after["changes"][0], after["init_hash"]) == (before["changes"][0], before["init_hash"])
    # The second process has gone on with its own games.
    assert seeds & set(load_file("run/resume.safetensors")["rank1/arena0/seeds"].tolist())
