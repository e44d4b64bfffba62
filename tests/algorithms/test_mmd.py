from math import log

import numpy as np
import pytest
import torch

from tests.algorithms.helpers import algorithm_for
from tests.algorithms.test_ppo import LEGAL, batch_of
from uno_agents import MMD


def test_the_proximity_loss_by_hand():
    batch, logits, _ = batch_of([0.25, 0.5, 0.25], 0.25, 1.0, old_chances=[0.5, 0.25, 0.25])
    (found := algorithm_for(MMD, kl=2).losses(batch)["proximal_kl"]).backward()
    # The log ratios are -log 2, log 2 and 0, so the divergence is log 2 / 4.
    assert found.item() == pytest.approx(2 * log(2) / 4)
    slopes = np.array([0.25, 0.5, 0.25]) * (np.array([-1, 1, 0]) - 0.25) * log(2)
    assert logits.grad[0, LEGAL] == pytest.approx(2 * slopes, abs=1e-6)


def test_the_loss_is_least_at_the_papers_closed_form():
    """With a uniform magnet, that is proportional to (old ** kl * exp(q)) ** (1 / (kl + alpha))."""
    old, values, kl, alpha = np.array([0.5, 0.2, 0.3]), np.array([0.1, 0.4, -0.2]), 0.3, 0.5
    best = (old**kl * np.exp(values)) ** (1 / (kl + alpha))
    mmd = algorithm_for(MMD, kl=kl, entropy=alpha, barrier=0)

    def slope_at(chances):
        gains = torch.tensor([LEGAL]), torch.tensor(values[None], dtype=torch.float32)
        batch, logits, _ = batch_of(chances.tolist(), 0.2, 0.0, gains, old_chances=old.tolist())
        sum(mmd.losses(batch).values()).backward()
        return logits.grad[0, LEGAL].abs().max()

    assert slope_at(best / best.sum()) < 1e-6 < 0.01 < slope_at(old)
