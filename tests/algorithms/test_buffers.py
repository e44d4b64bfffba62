import numpy as np
import pytest
import torch

from tests.algorithms.helpers import decisions_at
from uno_agents.algorithms import ReplayBuffer, ReservoirBuffer


@pytest.mark.parametrize("sizes", [[3], [0, 4, 4, 4], [25], [1] * 13])
def test_a_replay_buffer_holds_the_latest_rows(sizes):
    buffer, total = ReplayBuffer(10), 0
    for size in sizes:
        buffer.add(np.arange(total, total := total + size))
    assert len(buffer) == min(total, 10)
    assert set(buffer.sample(500, np.random.default_rng(0))) == set(range(total)[-10:])


@pytest.mark.parametrize("size", [7, 5000])
def test_a_reservoir_holds_an_even_sample_of_all_rows(size):
    buffer, rng = ReservoirBuffer(1000), np.random.default_rng(0)
    for start in range(0, 5000, size):
        buffer.add(np.arange(start, start + size), rng=rng)
    held = np.unique(buffer.sample(20_000, rng))
    assert len(held) == 1000
    assert np.bincount(held // 1001) == pytest.approx([200] * 5, abs=40)


def test_the_items_of_a_row_stay_together_without_their_gradients():
    buffer, rng = ReplayBuffer(6), np.random.default_rng(0)
    for _ in range(2):
        buffer.add(decisions_at([0, 1, 2, 3]), 10 * torch.arange(4.0, requires_grad=True))
    decisions, numbers = buffer.sample(20, rng)
    assert numbers.equal(10 * decisions.observations[:, 0])
    assert not numbers.requires_grad


@pytest.mark.parametrize("items", [(np.zeros(2), np.zeros(3)), (np.zeros(2), [0, 0]), ()])
def test_items_that_are_no_table_are_refused(items):
    with pytest.raises(ValueError, match="of one length"):
        ReplayBuffer(6).add(*items)


def test_old_rows_fade_from_a_reservoir_with_a_least_chance():
    buffer, rng = ReservoirBuffer(2000, least_chance=0.5), np.random.default_rng(0)
    buffer.add(np.zeros(100_000), rng=rng)
    buffer.add(np.ones(4000), rng=rng)
    assert buffer.sample(20_000, rng).mean() == pytest.approx(1 - np.exp(-1), abs=0.03)
