"""The examples that drive `train` from a loop or a callback of their own."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest

import uno_agents
from tests.runs.helpers import ROLLOUT, TINY, saved_steps
from uno_agents.runs import reporter

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.slow


@pytest.fixture
def example(tmp_path, monkeypatch, quick_reports):
    """Run an example with a tiny network that reports after each rollout."""
    train, win_rate = uno_agents.train, uno_agents.win_rate

    def tiny_train(tune=(), **flags):
        calls.append(flags)
        return train(tune=TINY | dict(tune), set={"max_turns": 60}, **flags)

    def brief_win_rate(player, opponent, rules=None, games=None, *, seed):
        calls.append({"seed": seed})
        return win_rate(player, opponent, {"max_turns": 200}, 20, seed)

    def run(name, *arguments):
        calls.clear()
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / f"{name}.py")) | {"calls": list(calls)}

    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reporter, "MARK", ROLLOUT)
    monkeypatch.setattr(uno_agents, "train", tiny_train, raising=False)
    monkeypatch.setattr(uno_agents, "win_rate", brief_win_rate)
    return run


def test_optuna_prunes_trials_whose_runs_are_saved(example, monkeypatch, capsys):
    optimize = optuna.Study.optimize
    monkeypatch.setattr(optuna.Study, "optimize", lambda s, f, n_trials: optimize(s, f, 2))
    monkeypatch.setattr(optuna.Trial, "should_prune", lambda trial: trial.number == 1)
    trials = example("optuna_search", 2 * ROLLOUT)["study"].trials
    assert [each.state.name for each in trials] == ["COMPLETE", "PRUNED"]
    assert [*trials[0].intermediate_values] == [ROLLOUT, 2 * ROLLOUT]
    assert saved_steps(Path("runs/run-2")) == ROLLOUT
    assert "run-1, with {'learning_rate'" in capsys.readouterr().out


def test_the_tracker_gets_every_row(example, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("TRACKIO_")]:
        monkeypatch.delenv(name)  # some name a server
    monkeypatch.setenv("TRACKIO_DIR", str(tmp_path / "trackio"))
    name = example("tracker", 2 * ROLLOUT)["tracker"].name
    from trackio.sqlite_storage import SQLiteStorage

    logs = SQLiteStorage.get_logs("uno", name)
    assert [each["step"] for each in logs] == [ROLLOUT, 2 * ROLLOUT]
    assert all(0 <= each["win_rate"] <= 1 for each in logs)


def test_psro_finds_its_work_again_and_solves_its_table(example):
    first = example("psro", ROLLOUT, 2)
    files = {path: path.stat().st_mtime_ns for path in Path("runs").rglob("*.safetensors")}
    again = example("psro", ROLLOUT, 3)
    assert len(files) == 4
    assert files == {path: path.stat().st_mtime_ns for path in files}
    assert (again["payoffs"][:3, :3] == first["payoffs"]).all()
    assert len({each["seed"] for each in again["calls"]}) == len(again["calls"]) == 3 + 6

    rock_paper_scissors = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    assert again["nash"](rock_paper_scissors) == pytest.approx([0.25, 0.5, 0.25])
    assert len((EXAMPLES / "psro.py").read_text().splitlines()) < 60
