import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import uno_agents
from uno_env import GameBatch

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
def test_a_clone_mostly_makes_the_moves_of_its_dataset(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    example = runpy.run_path(str(EXAMPLES / "clone.py"))
    torch.manual_seed(0)
    model = example["Mlp"](188, 79)
    file = uno_agents.dataset("greedy", tmp_path / "a.npz", 20_000, view=model.view)
    example["clone"](model, file)
    clone = uno_agents.load(uno_agents.save(model, tmp_path / "a.safetensors"), trust_code=True)
    observations, masks = GameBatch(games=1000, seed=0).observe()
    actions = clone.act(observations, masks, np.random.default_rng(0))
    chances = uno_agents.load("greedy").action_chances(observations, masks)
    assert (chances[range(1000), actions] > 0).mean() > 0.9
