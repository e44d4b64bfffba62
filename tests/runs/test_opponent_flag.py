"""Pools with weights: as people write them, and as a run stores, compares and repeats them."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import uno_agents
from tests.runs.helpers import ROLLOUT, TINY_FLAGS, tiny_run
from uno_agents.runs.opponent_flag import read_pool
from uno_agents.runs.run_folder import read_plan
from uno_env import ScriptedPlayer, UnoError

pytestmark = pytest.mark.usefixtures("quick_reports")
POOL = {"self": 0.7, "greedy": 0.3}


@pytest.mark.parametrize(
    "given",
    [
        POOL,
        {"Self": np.float64(0.7), "casual": np.int64(0), "greedy": "30%"},
        {"self": np.array(0.7), "greedy": torch.tensor(0.3, dtype=torch.float64)},
        ["self=0.7", "greedy=.3"],
        ["SELF = 70%", "casual=0", "greedy=0,3"],
    ],
)
def test_weights_are_read_as_people_write_them(given):
    assert read_pool(given) == (("self", "greedy"), [0.7, 0.3])


@pytest.mark.parametrize("given", [["self", "greedy"], {"self": 2, "greedy": 2.0, "past": 0}])
def test_equal_weights_are_a_plain_pool(given):
    assert read_pool(given) == (("self", "greedy"), None)


def test_a_chat_players_setting_is_no_weight():
    spec = "chat:m,temperature=0.7"
    assert read_pool([spec]) == ((spec,), None)
    assert read_pool(["self=0.7", f"{spec}=0.3"]) == (("self", spec), [0.7, 0.3])


@pytest.mark.slow
def test_a_run_says_what_it_will_ask_a_language_model_before_the_first_call(tmp_path, monkeypatch):
    def ask(prompt):
        said.append(prompt)
        return "Answer: draw"

    said = []
    monkeypatch.setattr("uno_agents.runs.pool.notify", said.append)
    tiny_run(tmp_path, 1, rules="tiny", opponent=uno_agents.TextPlayer(ask, concurrency=1))
    assert f"at each of this run's {ROLLOUT} steps" in said[0]
    assert len(said) > ROLLOUT / 2


def test_a_path_that_exists_is_never_split(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("lr", "lr=0.1"):
        Path(name).mkdir()
        Path(name, "policy.safetensors").touch()
    specs = ["lr=0.1", "search@200:lr=0.1", "sample:lr=0.1", "lr=0.1/policy.safetensors"]
    assert read_pool(specs) == (tuple(specs), None)
    weighted = [f"{spec}={place + 1}" for place, spec in enumerate([*specs, "lr", "a.py:A"])]
    assert read_pool(weighted) == ((*specs, "lr", "a.py:A"), [1, 2, 3, 4, 5, 6])
    assert read_pool(Path("lr=0.2")) == ((Path("lr=0.2"),), None)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"self": 1, "greedy": -1}, "opponent 'greedy' must be a number from 0 up"),
        ({"self": float("nan")}, "from 0 up"),
        ({"self": float("inf")}, "from 0 up"),
        ({"self": True}, "from 0 up"),
        ({"self": None}, "from 0 up"),
        ({"self": 0, "greedy": 0}, "Every opponent's weight is 0"),
        ({}, "1 to 64 opponents"),
        ("self=most", "not 'most'"),
        (["self=0.7", "greedy"], "'greedy' has no weight"),
        ("gredy=0", "Did you mean 'greedy'"),
        ("self=0.7,greedy=0.3", "nor one SPEC=WEIGHT"),
        ("missing/lr=0.1", "missing/lr=0.1 is neither a path that exists"),
    ],
)
def test_a_bad_pool_is_explained(given, message):
    with pytest.raises(UnoError, match=message):
        read_pool(given)


def test_paths_policies_and_runs_take_weights(tmp_path):
    first = tiny_run(tmp_path / "first")
    pool = {first: 1, first.folder: 2, ScriptedPlayer("greedy"): np.float32(4)}
    plan = read_plan(tiny_run(tmp_path / "second", opponent=pool).folder)
    assert (plan.opponents[1:], plan.opponent_weights) == ((str(first.folder), "greedy"), [1, 2, 4])


def test_a_config_file_and_a_repeated_run_keep_the_weights(uno):
    Path("run.toml").write_text('steps = 1\n[opponent]\nself = 7\ngreedy = "3"')
    tiny = " ".join([*TINY_FLAGS, "--set max_turns=30"])
    assert uno(f"train --config run.toml {tiny} --out first")[0] == 0
    assert uno("train --config first --out again")[0] == 0
    assert uno("train --config first --opponent self --opponent greedy --out plain")[0] == 0
    found = [read_plan(Path(name)).opponent_weights for name in ("first", "again", "plain")]
    assert found == [[7, 3], [7, 3], None]


def test_a_run_goes_on_only_with_its_own_proportions(tmp_path):
    tiny_run(tmp_path, opponent=POOL)
    assert tiny_run(tmp_path, opponent={"self": 7, "greedy": 3}).steps == ROLLOUT
    for other in ({"self": 3, "greedy": 7}, ["self", "greedy"]):
        with pytest.raises(UnoError, match=r"opponent is 'self=0.7, greedy=0.3' there"):
            tiny_run(tmp_path, opponent=other)
        with pytest.raises(UnoError, match=r"trains against self=0.7, greedy=0.3. Give those"):
            uno_agents.train(resume=tmp_path, opponent=other)
    uno_agents.train(resume=tmp_path, steps=2 * ROLLOUT, opponent=["self=7", "greedy=3"])
    assert read_plan(tmp_path).opponent_weights == [0.7, 0.3]


@pytest.mark.parametrize("weights", [[1, 2], [0], [-1], ["1"]])
def test_damaged_weights_in_a_stored_run_are_refused(run, weights):
    file = run / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"opponent_weights": weights}))
    with pytest.raises(UnoError, match="opponent_weights"):
        read_plan(run)
