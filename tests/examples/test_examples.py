"""The examples that need no extra packages. `python examples/isolated.py` runs the others."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from pettingzoo.test import parallel_api_test

EXAMPLES = Path(__file__).parents[2] / "examples"
RESULT = re.compile(r"against casual: [\d.]+% of [\d,]+ games \(([\d.]+)% to [\d.]+%\)")


@pytest.mark.filterwarnings("ignore:Path 'runs' does not exist")
@pytest.mark.parametrize(
    ("name", "budget"),
    [("sb3_maskable", 300_000), ("vector_ppo", 300_000), ("own_player", 600)],
)
def test_an_example_beats_casual(name, budget, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, str(budget)])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert float(RESULT.search(capsys.readouterr().out)[1]) > 50


def test_the_parallel_adapter_passes_pettingzoos_test():
    env = runpy.run_path(str(EXAMPLES / "parallel_adapter.py"))["ParallelUno"](opponents="casual")
    parallel_api_test(env, num_cycles=50)
    observations, infos = env.reset(seed=0)
    assert env.observation_space("player_0").contains(observations["player_0"])
    assert infos["player_0"]["action_mask"].sum() > 1


def test_the_stable_baselines3_example_is_ten_lines():
    lines = (EXAMPLES / "sb3_maskable.py").read_text().splitlines()
    assert sum(bool(line) and line[0] not in '#"' for line in lines) <= 10
