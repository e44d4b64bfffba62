"""The shipped `champion-2` keeps its weights, and remembers and thinks as it did when shipped."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import uno_agents
from tests.release.pins import TABLES, released, table, wander
from uno_env import GameBatch

AT_TABLES = {
    name: TABLES[name]
    for name in ("classic-2", "barbie-6", "match-lowest", "all-house-rules", "custom-hands")
} | {"partners": table(4, scoring="partners", target_score=200), "small": table(2, "small")}


def thoughts(rules):
    """Its weights and chances of winning at every twentieth step of some seeded games."""
    player, batch = uno_agents.load("champion-2", rules), GameBatch(rules, 4, 0, events=True)
    rng, found = np.random.default_rng(0), []
    for step in range(1, 201):
        observations, masks = batch.observe()
        if step % 20 == 0:
            found += player.probabilities(observations, masks, batch.context())[masks == 1].tolist()
            found += player.win_chances(observations, masks, batch.context()).tolist()
        batch.step(wander(masks, rng))
    return found


def test_the_weights_are_the_shipped_file():
    (file,) = Path(uno_agents.__file__).parent.rglob("champion-2.safetensors")
    assert hashlib.sha256(file.read_bytes()).hexdigest() == released("champion-2")["sha256"]


@pytest.mark.parametrize("name", AT_TABLES)
def test_its_thoughts_are_the_shipped_ones(name):
    # Sums of floats differ between processors.
    assert thoughts(AT_TABLES[name]) == pytest.approx(released("champion-2")[name], abs=1e-4)
