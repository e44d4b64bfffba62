"""A run of format 2 with `note-taker-1` against `styles`, whose games in play come with notes."""

import json
import shutil
from pathlib import Path

import pytest

from uno_agents import load, train
from uno_env import GameBatch

SAMPLES = Path(__file__).with_name("format-2-notes")


def thoughts():
    games = GameBatch("barbie", 16, 0, players=3, events=True)
    for _ in range(20):
        games.step(games.observe()[1].argmax(axis=1))
    weights = load(SAMPLES / "run").probabilities(*games.observe(), games.context())
    return weights[weights > 0].tolist()


def test_it_thinks_as_it_did():
    expected = json.loads((SAMPLES / "thoughts.json").read_text())
    assert thoughts() == pytest.approx(expected, abs=1e-5)


def test_it_goes_on(tmp_path, quick_reports):
    folder = shutil.copytree(SAMPLES / "run", tmp_path / "run")
    assert train(resume=folder, steps=1024).steps >= 1024
