"""A `move-scorer-3` checkpoint, and a module's state that is more than plain tensors."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from tests.players.play import games_in_play
from uno_agents import load, train
from uno_agents.models.checkpoint import read_tensors
from uno_agents.models.weights import load_tensors
from uno_env import Rules

SAMPLES = Path(__file__).with_name("format-3-weights")


def outputs():
    player = load(SAMPLES / "policy.safetensors")
    games = games_in_play(Rules.preset("barbie"), games=64, steps=12)
    weights = player.probabilities(*games.observe())
    values = player.values(games, np.arange(64))[:, 0]
    return [*weights[weights > 0].tolist(), *values.tolist()]


def test_its_policy_and_its_critic_give_what_they_gave():
    assert outputs() == pytest.approx(json.loads((SAMPLES / "outputs.json").read_text()), abs=1e-5)


def test_a_run_starts_from_it(tmp_path, quick_reports):
    run = train(init=SAMPLES / "policy.safetensors", steps=1, tune={"minibatch": 8}, out=tmp_path)
    assert json.loads((run.folder / "run.json").read_text())["architecture"] == "move-scorer-3"
    assert run.player.network.critic.corrected


class Unusual(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.zeros(2, dtype=torch.bfloat16))
        self.register_buffer("graph", torch.zeros(2, 2).to_sparse())
        self.register_buffer("updates", torch.tensor(0), persistent=False)
        self.notes = {}

    def get_extra_state(self):
        return self.notes

    def set_extra_state(self, state):
        self.notes = state


def test_packed_entries_and_non_persistent_buffers_are_read():
    load_tensors(module := Unusual(), read_tensors(SAMPLES / "unusual.safetensors").tensors)
    assert (module.gain.tolist(), module.updates.item()) == ([1.5, -2], 7)
    assert module.graph.to_dense().tolist() == [[0, 3], [0, 0]]
    assert (module.notes["name"], module.notes["mean"].tolist()) == ("a", [0.25, 0.5])
