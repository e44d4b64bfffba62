import numpy as np
import pytest
import torch

from tests.algorithms.helpers import Lookup, algorithm_for, decisions_at, set_table, transitions_of
from uno_agents import DQN


def test_the_online_network_picks_a_legal_action_and_the_target_network_values_it():
    dqn = algorithm_for(DQN, Lookup, discount=0.5)
    set_table(dqn.online, [[0.2, 0.0, 0.0], [0.1, 0.3, 9.0]])  # action 2 is illegal
    set_table(dqn.target, [[0.0, 0.0, 0.0], [0.8, 0.6, 9.0]])
    (loss := dqn.q_loss(transitions_of((0, 0, 0.1, 1, False), (1, 1, -1.0, 1, True)))).backward()
    # The targets are 0.1 + 0.5 * 0.6, and -1 with nothing after it.
    assert loss.item() == pytest.approx((0.2**2 + 1.3**2) / 2)
    assert dqn.online.table.grad[:2, :3].flatten() == pytest.approx([-0.2, 0, 0, 0, 1.3, 0])
    assert dqn.target.table.grad is None


def test_the_target_network_is_copied_when_it_is_due():
    dqn, are_equal = algorithm_for(DQN, Lookup, updates=1, target_every=3), []
    for _ in range(6):
        dqn.learn(transitions_of((0, 0, 1.0, 0, True)))
        are_equal.append(dqn.target.table.equal(dqn.online.table))
    assert are_equal == [False, False, True] * 2


def test_it_finds_the_values_of_a_chain():
    dqn = algorithm_for(DQN, Lookup, discount=0.5, learning_rate=0.02, updates=400, target_every=20)
    ends = [(0, 1, 0.25, 0, True), (1, 0, -1.0, 1, True), (1, 1, 1.0, 1, True)]
    dqn.learn(transitions_of((0, 0, 0.0, 1, False), *ends))
    assert dqn.online.table[:2, :2].flatten().tolist() == pytest.approx(
        [0.5, 0.25, -1, 1], abs=0.03
    )


def test_it_explores_among_the_legal_actions():
    dqn = algorithm_for(DQN, Lookup, epsilon=0.3)
    set_table(dqn.online, [[0.0, 0.1, 9.0, 0.0]])
    with torch.no_grad():
        actions = dqn.choose(decisions_at([0] * 4000, legal=(0, 1, 3)))
    assert np.bincount(actions) / 4000 == pytest.approx([0.1, 0.8, 0, 0.1], abs=0.02)
