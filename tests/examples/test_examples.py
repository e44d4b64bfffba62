"""The examples that need no extra packages. `python examples/isolated.py` runs the others."""

import functools
import json
import re
import runpy
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from pettingzoo.test import parallel_api_test

import uno_agents
from uno_env import GameBatch

EXAMPLES = Path(__file__).parents[2] / "examples"
RESULT = re.compile(r"against casual: [\d.]+% of [\d,]+ games \(([\d.]+)% to [\d.]+%\)")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Path 'runs' does not exist")
@pytest.mark.parametrize(
    ("name", "budget"),
    [("sb3_maskable", 80_000), ("vector_ppo", 150_000), ("own_player", 600)],
)
def test_an_example_beats_casual(name, budget, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, str(budget)])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert float(RESULT.search(capsys.readouterr().out)[1]) > 50


@pytest.mark.slow
def test_the_sweep_ends_in_a_verdict_and_finds_its_work_again(
    tmp_path, monkeypatch, capsys, quick_reports
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["sweep", "100"])
    # One rollout leaves players that would stall for thousands of turns.
    brief = functools.partial(uno_agents.evaluate, set={"max_turns": 40}, threads=1)
    monkeypatch.setattr(uno_agents, "evaluate", brief, raising=False)
    first, second = (runpy.run_path(str(EXAMPLES / "sweep.py"))["results"] for _ in range(2))
    verdict = first.group_verdicts[0]
    assert {verdict["player"], verdict["opponent"]} == {"fast", "slow"}
    assert (verdict["runs"], verdict["opponent_runs"]) == (3, 3)
    assert second.group_verdicts == first.group_verdicts
    assert capsys.readouterr().err.count("Playing") == 1
    assert (first.folder / "latex/groups.tex").is_file()


@pytest.mark.slow
def test_the_notebook_runs_and_its_model_loads_outside_it(tmp_path):
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("= 2, 10_000", "= 0.1, 20")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert all(part in shown for part in ("v champion", "image/png", "Elo ratings"))
    assert "Warning: the run cannot keep" not in shown
    player = uno_agents.load(tmp_path / "runs/run-1", trust_code=True)
    assert player.win_chances(*GameBatch(games=5).observe()).shape == (5,)


def test_the_parallel_adapter_passes_pettingzoos_test():
    env = runpy.run_path(str(EXAMPLES / "parallel_adapter.py"))["ParallelUno"](opponents="casual")
    parallel_api_test(env, num_cycles=50)
    observations, infos = env.reset(seed=0)
    assert env.observation_space("player_0").contains(observations["player_0"])
    assert infos["player_0"]["action_mask"].sum() > 1


def test_the_stable_baselines3_example_is_ten_lines():
    lines = (EXAMPLES / "sb3_maskable.py").read_text().splitlines()
    assert sum(bool(line) and line[0] not in '#"' for line in lines) <= 10
