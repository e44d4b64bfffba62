"""A run of format 2 with snapshots, a pool of every built-in kind, and a mix with matches."""

from pathlib import Path

import pytest

from tests.stored.samples import (
    assert_holds,
    assert_resumes,
    assert_same_outputs,
    read_json,
    working_in,
)
from uno_agents import load, train

stored = working_in("format-2-pool")
PLAN = ["rules", "mix", "opponent", "seed", "settings", "architecture", "keep_every"]


@pytest.mark.parametrize("spec", ["run", "run/snapshots/000000000256.safetensors"])
def test_the_run_and_its_snapshot_decide_as_they_did(spec):
    assert_same_outputs(load(spec), spec)


def test_the_run_resumes_and_keeps_taking_snapshots():
    run = assert_resumes("run")
    assert [int(path.stem) for path in run.snapshots] == [256, 512, 768, 1024]


def test_its_plan_starts_the_same_run_again():
    train(config="run/run.json", steps=1, out="again")
    plan = read_json("run/run.json")
    assert_holds(read_json("again/run.json"), {key: plan[key] for key in PLAN})


def test_its_mix_file_means_the_same_tables():
    train(mix="mix.toml", steps=1, tune={"minibatch": 32, "horizon": 4}, out="again")
    assert_holds(read_json("again/run.json")["mix"], read_json("run/run.json")["mix"])


def test_its_weights_start_another_run():
    train(init="run", rules="tiny", steps=1, tune={"minibatch": 32, "horizon": 4}, out="again")
    assert read_json("again/run.json")["settings"]["width"] == 8


def test_a_run_that_was_killed_before_its_first_checkpoint_starts_over():
    Path("killed").mkdir()
    Path("run/run.json").rename("killed/run.json")
    assert train(resume="killed").steps == 768
