import pytest

from tests.algorithms.helpers import Lookup, algorithm_for, set_table, transitions_of
from uno_agents import DMC

WON = (0, 0, -0.1, 1, False), (1, 1, 1.0, 1, True)
LOST = (0, 0, -0.1, 2, False), (2, 0, -1.0, 2, True)


def test_the_loss_by_hand():
    dmc, episode = algorithm_for(DMC, Lookup), transitions_of(*WON)
    set_table(dmc.model, [[0.1, 0.0], [0.0, 0.5]])
    (loss := dmc.q_loss(episode.decisions, episode.actions, episode.returns(0.5))).backward()
    # The returns are -0.1 + 0.5 * 1, and 1.
    assert loss.item() == pytest.approx((0.3**2 + 0.5**2) / 2)
    assert dmc.model.table.grad[:2, :2].flatten() == pytest.approx([-0.3, 0, 0, -0.5])


def test_a_value_becomes_the_mean_of_its_returns():
    dmc = algorithm_for(DMC, Lookup, discount=0.5, minibatch=256, learning_rate=0.01, updates=300)
    dmc.learn(transitions_of(*WON, *WON, *WON, *LOST))
    assert dmc.model.table[0, 0].item() == pytest.approx(-0.1 + 0.5 * (3 - 1) / 4, abs=0.03)
    assert dmc.model.table[0, 1].item() == 0
