"""What users stored keeps opening. The samples are never made anew: a new format gets its own."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.tournament.evaluating import counted
from uno_agents import load, read_records
from uno_agents.cli import main
from uno_agents.runs import session
from uno_agents.runs.plan import Budget
from uno_env import GameBatch, Rules

SAMPLES = Path(__file__).with_name("format-1")


@pytest.fixture
def stored(tmp_path, quick_reports):
    return shutil.copytree(SAMPLES, tmp_path / "stored")


def thoughts(spec):
    """The weights of the legal moves, at positions with some history."""
    batch, player = GameBatch(SAMPLES / "table.toml", 8, seed=0), load(SAMPLES / spec)
    for _ in range(25):
        batch.step(batch.observe()[1].argmax(axis=1))
    weights = player.probabilities(*batch.observe())
    return weights[weights > 0].tolist()


@pytest.mark.parametrize("spec", ["run", "sb3"])
def test_a_checkpoint_thinks_as_it_did(spec):
    expected = json.loads((SAMPLES / "thoughts.json").read_text())[spec]
    assert thoughts(spec) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("name", "steps"), [("run", 384), ("sb3", 96)])
def test_a_run_goes_on(stored, name, steps):
    assert session.resume(stored / name, Budget(steps=steps)).steps == steps


def test_a_rule_file_means_what_it_did():
    assert (
        Rules.load(SAMPLES / "table.toml").to_dict()
        == json.loads((SAMPLES / "run/run.json").read_text())["rules"]
    )


def test_a_record_replays():
    (record,) = read_records(SAMPLES / "results/games/casual-v-greedy.jsonl")
    *_, finished = record.positions()
    assert finished.winner is not None


def test_a_tournament_takes_another_player(stored, monkeypatch):
    folder = stored / "results"
    before = json.loads((folder / "results.json").read_text())["matchups"]
    line = [
        "greedy",
        "casual",
        "saver",
        "--games=4",
        "--record=1",
        "--threads=1",
        f"--out={folder}",
    ]
    monkeypatch.setattr(sys, "argv", ["evaluate.py", *line])
    with pytest.raises(SystemExit) as stop:
        main("evaluate")
    after = json.loads((folder / "results.json").read_text())["matchups"]
    assert (stop.value.code, len(after)) == (0, 6)
    assert all(any(counted(old) <= new.items() for new in after) for old in before)
