"""The shipped `champion` keeps its weights, and thinks and moves as it did in the release."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import uno_agents
from tests.release.pins import TABLES, released, wander
from uno_env import GameBatch, Rules, layout

SHA256 = "4d300601ce1cd40b9e233606b1b0716d3280a51b97161b22bfdd0be92c876df2"
# Sums of floats differ between processors.
TOLERANCE = 1e-5
PINNED = released("champion")
AT_TABLES = [
    *("classic-2", "classic-10", "barbie-6", "classic-swap-4"),
    *("match-lowest", "all-house-rules", "custom-hands"),
]


def positions(table, per_phase):
    """Real choices from the course of seeded games, with as many for a rare phase as for `play`."""
    batch, rng, seen = GameBatch(TABLES[table], 16, 0), np.random.default_rng(0), []
    for _ in range(200):
        seen.append(batch.observe())
        batch.step(wander(seen[-1][1], rng))
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    rows = []
    for phase in range(8):
        found = np.flatnonzero((observations[:, layout.PHASE + phase] == 1) & (masks.sum(1) > 1))
        count = min(per_phase, len(found))
        rows += [found[(2 * n + 1) * len(found) // (2 * count)] for n in range(count)]
    return observations[rows], masks[rows]


def test_the_weights_are_the_released_file():
    (file,) = Path(uno_agents.__file__).parent.rglob("champion.safetensors")
    assert hashlib.sha256(file.read_bytes()).hexdigest() == SHA256


@pytest.mark.parametrize("table", AT_TABLES)
def test_the_probabilities_are_the_released_ones(table):
    rules = Rules.resolve(TABLES[table])
    weights = uno_agents.load("champion", rules).probabilities(*positions(table, 3))
    expected = [[row.get(name, 0) for name in rules.actions] for row in PINNED[table]["weights"]]
    np.testing.assert_allclose(weights, expected, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("table", AT_TABLES)
def test_the_win_chances_are_the_released_ones(table):
    chances = uno_agents.load("champion", TABLES[table]).win_chances(*positions(table, 3))
    np.testing.assert_allclose(chances, PINNED[table]["win_chances"], rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("table", AT_TABLES)
def test_the_moves_are_the_released_ones_but_for_near_ties(table):
    champion, expected = uno_agents.load("champion", TABLES[table]), PINNED[table]["actions"]
    actions = champion.act(*positions(table, 40), np.random.default_rng(1)).tolist()
    # A null stands where a change of 0.001 in a probability could have changed the move.
    pairs = zip(actions, expected, strict=True)
    assert [None if pinned is None else action for action, pinned in pairs] == expected
