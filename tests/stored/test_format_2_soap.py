"""A run of format 2 with `move-scorer-2`, and SOAP's state in place of Adam's."""

import json
import shutil
from pathlib import Path

import pytest

from uno_agents import load, train
from uno_env import GameBatch

SAMPLES = Path(__file__).with_name("format-2-soap")


def thoughts():
    weights = load(SAMPLES / "run").probabilities(*GameBatch("barbie", 16, 0, players=3).observe())
    return weights[weights > 0].tolist()


def test_it_thinks_as_it_did():
    expected = json.loads((SAMPLES / "thoughts.json").read_text())
    assert thoughts() == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "method"), [("format-1", (0, 0)), ("format-2", (0, 0)), ("format-2-soap", (1, 4))]
)
def test_a_run_goes_on_by_the_method_that_it_began_with(tmp_path, quick_reports, sample, method):
    folder = shutil.copytree(SAMPLES.with_name(sample) / "run", tmp_path / "run")
    steps = json.loads((folder / "run.json").read_text())["budget"]["steps"]
    assert train(resume=folder, steps=2 * steps).steps >= 2 * steps
    settings = json.loads((folder / "run.json").read_text())["settings"]
    assert (settings["soap"], settings["afterstates"]) == method
