from math import log

import numpy as np
import pytest
import torch

from tests.algorithms.helpers import Lookup, algorithm_for, decisions_at, set_table, transitions_of
from uno_agents import NFSP


def test_the_average_policys_loss_by_hand():
    nfsp = algorithm_for(NFSP, Lookup)
    set_table(nfsp.model, [[log(3), 0.0, 9.0]])  # action 2 is illegal
    (loss := nfsp.policy_loss(decisions_at([0, 0]), torch.tensor([0, 1]))).backward()
    assert loss.item() == pytest.approx((log(4 / 3) + log(4)) / 2)
    assert nfsp.model.table.grad[0, :3] == pytest.approx([0.25, -0.25, 0])
    assert nfsp.online.table.grad is None


@torch.no_grad()
def test_a_seat_keeps_its_policy_for_an_episode_and_only_best_responses_are_remembered():
    nfsp = algorithm_for(NFSP, Lookup, minibatch=2000, anticipatory=0.2, epsilon=0)
    set_table(nfsp.online, [[0.0, 1.0]])
    set_table(nfsp.model, [[30.0, 0.0]])
    first, second, anew = (
        nfsp.choose(decisions_at([0] * 2000, is_first=each)) for each in (True, False, True)
    )
    assert first.float().mean() == pytest.approx(0.2, abs=0.03)
    assert second.equal(first)
    assert not anew.equal(first)
    assert len(nfsp.reservoir) == first.sum() + second.sum() + anew.sum()
    assert nfsp.reservoir.sample(100, np.random.default_rng(0))[1].all()


def test_the_player_is_the_average_of_all_best_responses():
    settings = {"anticipatory": 1, "epsilon": 0, "reservoir": 1024, "learning_rate": 0.02}
    nfsp = algorithm_for(NFSP, Lookup, minibatch=1024, updates=1, policy_updates=120, **settings)
    for values in ([1.0, 0.0], [0.0, 1.0], [0.0, 1.0], [0.0, 1.0]):
        set_table(nfsp.online, [values])
        with torch.no_grad():
            nfsp.choose(decisions_at([0] * 1024, is_first=True))
    nfsp.learn(transitions_of((0, 0, 1.0, 0, True)))
    assert nfsp.model.table[0, :2].softmax(0).tolist() == pytest.approx([0.25, 0.75], abs=0.05)
