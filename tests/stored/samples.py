"""Helpers for the tests of stored samples, whose `outputs.json` holds what the release computed."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

from uno_agents import train
from uno_env import Game, GameBatch


def working_in(sample):
    """Return a fixture that runs each test in a copy of a sample's folder."""

    @pytest.fixture(autouse=True)
    def stored(tmp_path, monkeypatch, uno):  # `uno` changes the folder too, so it goes first
        monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(sample), tmp_path / "stored"))

    return stored


def read_json(path):
    return json.loads(Path(path).read_text())


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def outputs(player):
    """Return the player's probabilities and moves at 16 fixed positions of Barbie for three."""
    games = GameBatch("barbie", 16, 0, players=3, events=True)
    for _ in range(20):
        games.step(games.observe()[1].argmax(axis=1))
    observations, masks = games.observe()
    context = [games.context()] if getattr(player, "wants_context", False) else []
    weights = player.probabilities(observations, masks, *context)
    context = [games.context() for _ in context]  # the player has taken in the first one's events
    moves = player.act(observations, masks, np.random.default_rng(0), *context)
    return {"probabilities": weights[masks > 0].tolist(), "moves": moves.tolist()}


def assert_same_outputs(player, name):
    """Assert that the player decides as `name` does in the current folder's `outputs.json`."""
    found, expected = outputs(player), read_json("outputs.json")[name]
    assert found["moves"] == expected["moves"]
    assert found["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-5)


def critic_values(player):
    """Return the critic's chances at positions of Barbie where a Wild Draw Four is pending."""
    hands = [
        ["wild-draw-four", "pink-1", "blue-2"],  # a bluff at any table
        ["wild-draw-four", "green-1", "blue-2"],  # honest
        ["wild-draw-four", "wild", "blue-2"],  # a bluff in Barbie alone
        ["wild-draw-four", "wild-draw-four", "blue-2"],
        ["wild-draw-four", "wild-played-with-too-much", "blue-5", "green-5"],
    ]
    others = [["green-7", "wild-played-with-too-much", "yellow-7"], ["pink-3", "wild", "blue-3"]]
    games = []
    for hand in hands:
        game = Game.from_position("barbie", [hand, *others], "pink-5", seed=0, players=3)
        for action in ("wild-draw-four", "color:blue"):
            games.append(game.copy())
            game.step(action)
        games.append(game)
    batch = GameBatch.from_games(games)
    return player.values(batch, np.arange(len(games)))[:, :3].ravel().tolist()


def assert_holds(new, old):
    """Assert that JSON data has all that it had. Dicts may have gained keys."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), old.keys() - new.keys()
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for new_item, old_item in zip(new, old, strict=True):
            assert_holds(new_item, old_item)
    else:
        assert new == old, (new, old)


def facts_of(checkpoint):
    with safe_open(checkpoint, "np") as file:
        return json.loads(file.metadata()["uno-env"])


def assert_resumes(folder, **flags):
    """Train a stored run a little further, and assert that its settings and its past are kept."""
    folder = Path(folder)
    plan, facts = read_json(folder / "run.json"), facts_of(folder / "resume.safetensors")
    rows = read_csv(folder / "metrics.csv") if (folder / "metrics.csv").exists() else []
    snapshots = {path: path.read_bytes() for path in folder.glob("snapshots/*")}

    run = train(resume=folder, steps=facts["steps"] + 1, **flags)

    kept = ["algo", "rules", "mix", "seed", "settings", "architecture", "opponent", "init"]
    kept += ["keep_every", "on_fault", "decision_seconds", "player_memory"]
    new_plan, new_facts = read_json(folder / "run.json"), facts_of(folder / "resume.safetensors")
    assert_holds(new_plan, {key: plan[key] for key in kept})
    assert new_plan["commands"][:-1] == plan["commands"]
    assert new_facts["steps"] == run.steps > facts["steps"]
    assert new_facts["games"] >= facts["games"]
    assert new_facts["seconds"] > facts["seconds"]
    assert_holds(read_csv(folder / "metrics.csv")[:-1], rows)
    assert {path: path.read_bytes() for path in snapshots} == snapshots
    return run
