import sys
from pathlib import Path

import numpy as np
import pytest

from uno_agents import load
from uno_agents.players.spec import spec_of, split_label
from uno_env import GameBatch, UnoError

PLAYERS = """
class First:
    def __init__(self, rules):
        self.seats = rules.players

    def act(self, observations, masks, rng):
        return masks.argmax(axis=1)

def mute(rules):
    return 3

def broken(rules):
    raise KeyError("oops")
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    (tmp_path / "users_own_players.py").write_text(PLAYERS)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))


@pytest.mark.parametrize(
    "spec",
    [
        "Greedy",
        "CHAMPION",
        "search@2:saver",
        "users_own_players.py:First",
        "users_own_players:First",
    ],
)
def test_every_kind_of_spec_gives_a_player(spec):
    batch = GameBatch("barbie", 5, 0, players=3)
    observations, masks = batch.observe()
    actions = load(spec, batch.rules).act(observations, masks, np.random.default_rng(0))
    assert masks[np.arange(5), actions].all()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gready", "Did you mean 'greedy'"),
        ("", "Choose from: random, casual"),
        ("runs/nowhere", "no run folder or checkpoint"),
        ("model.zip", "no run folder or checkpoint"),
        ("empty", "holds no policy.safetensors"),
        ("users_own_players.py", "users_own_players.py:NAME"),
        ("users_own_players.py:Frist", "Did you mean 'First'"),
        ("users_own_players.py:mute", "returned a int"),
        ("users_own_players.py:broken", "KeyError: 'oops'"),
        ("missing.py:First", "no file missing.py"),
        ("no_such_module:First", "No module named"),
        ("search:search:greedy", "Write search: once"),
        ("search@many:greedy", "budget in deals"),
        ("search@1:greedy", "from 2 to"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(UnoError, match=message):
        load(spec)


def test_labels(tmp_path):
    (tmp_path / "lr=0.1").mkdir()
    assert split_label("mine=runs/a=b") == ("mine", "runs/a=b")
    assert split_label("lr=0.1") == ("lr=0.1", "lr=0.1")
    with pytest.raises(UnoError, match="LABEL=SPEC"):
        split_label("=greedy")


@pytest.mark.parametrize("name", ["champion", "Greedy", "search:greedy"])
def test_a_path_is_never_taken_for_a_built_in_player(name):
    Path(name).mkdir()
    for spec in (Path(name), spec_of(Path(name))):
        with pytest.raises(UnoError, match="holds no policy"):
            load(spec)
