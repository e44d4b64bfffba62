"""Runs, tournaments and records of format 2, with checksums, a recurrent model and a solution."""

import json
import shutil
from pathlib import Path

import pytest

from tests.tournament.evaluating import counted, evaluate
from uno_agents import exploitability, load, read_records, train
from uno_env import GameBatch

SAMPLES = Path(__file__).with_name("format-2")


@pytest.fixture
def stored(tmp_path, monkeypatch, quick_reports):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "stored"))


def thoughts():
    batch, player = GameBatch("barbie", 8, seed=0, events=True, players=3), load(SAMPLES / "run")
    for _ in range(25):
        batch.step(batch.observe()[1].argmax(axis=1))
    context = batch.context()
    weights = player.probabilities(*batch.observe(), context)
    return [*weights[weights > 0].tolist(), *player.memory.recall(context.keys).ravel().tolist()]


def test_a_recurrent_checkpoint_thinks_and_remembers_as_it_did():
    expected = json.loads((SAMPLES / "thoughts.json").read_text())
    assert thoughts() == pytest.approx(expected, abs=1e-5)


def test_a_run_goes_on(stored):
    assert train(resume="run", steps=512).steps == 512


def test_a_solution_plays_and_goes_on(stored, uno, tmp_path):
    assert exploitability(SAMPLES / "solution", SAMPLES / "table.toml") == pytest.approx(
        4e-5, abs=1e-6
    )
    line = f"solve --rules {SAMPLES}/table.toml --target 0.00001 --out {tmp_path}/stored/solution"
    assert "After 20 iterations" in uno(line)[1]


def test_records_keep_replies_and_forfeits():
    records = read_records(SAMPLES / "results/games/2x-b-v-2x-a.jsonl")
    assert any(each.forfeited_to is not None for each in records)
    assert any(move.replies == ("draw",) for each in records for move in each.moves)


@pytest.mark.slow
def test_a_tournament_is_not_played_again(stored):
    before = json.loads(Path("results/results.json").read_text())
    run = evaluate(Path("results"), *before["command"].split()[2:])
    assert "Playing" not in run.stderr
    for key in ("matchups", "lapses"):
        for old, new in zip(before[key], run.results[key], strict=True):
            assert counted(old) <= new.items()
