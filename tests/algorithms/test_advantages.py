import numpy as np
import pytest

from uno_agents.algorithms.advantages import advantage_scales, lambda_returns, mover_advantages


def two_seats(chances):
    first = np.array(chances, np.float32)[:, None, None]
    return np.concatenate([first, 1 - first], axis=2)


VALUES = two_seats([0.5, 0.6, 0.8, 0.3])
SEAT_0_WINS = two_seats([1, 1, 1])
MOVERS = np.array([[0], [1], [0], [1]])


def test_returns_by_hand():
    returns = lambda_returns(VALUES, SEAT_0_WINS, np.array([[False], [False], [True]]), 0.5)
    assert returns[:, 0, 0] == pytest.approx([0.75, 0.9, 1.0])


def test_an_unfinished_game_leans_on_the_last_value():
    returns = lambda_returns(VALUES, SEAT_0_WINS, np.zeros((3, 1), bool), 1.0)
    assert returns[:, 0, 0] == pytest.approx([0.3, 0.3, 0.3])


def test_nothing_reaches_back_across_the_end_of_a_game():
    returns = lambda_returns(VALUES, SEAT_0_WINS, np.array([[True], [False], [False]]), 1.0)
    assert returns[:, 0, 0] == pytest.approx([1.0, 0.3, 0.3])


def test_advantages_run_along_each_seats_own_decisions():
    ended = np.array([[False], [False], [True]])
    advantages = mover_advantages(VALUES, SEAT_0_WINS, ended, MOVERS, 0.5)
    # Seat 0 skips the value at seat 1's decision, and seat 1 is paid though it did not move last.
    assert advantages[:, 0] == pytest.approx([0.3 + 0.5 * 0.2, 0 - 0.4, 0.2])


def test_a_discount_wears_down_a_game_that_never_ends_but_not_a_result():
    endless = lambda_returns(VALUES, SEAT_0_WINS, np.zeros((3, 1), bool), 1.0, discount=0.5)
    assert endless[:, 0, 0] == pytest.approx([0.0375, 0.075, 0.15])
    won = lambda_returns(VALUES, SEAT_0_WINS, np.ones((3, 1), bool), 1.0, discount=0.5)
    assert won[:, 0, 0] == pytest.approx([1, 1, 1])


def test_each_table_has_its_own_advantage_scale():
    advantages = np.array([[3.0, 1.0, 0.0], [-3.0, -1.0, 0.0]])
    scales = advantage_scales(advantages, table_ids=np.array([0, 1, 0]))
    assert scales == pytest.approx([4.5**0.5, 1, 4.5**0.5], abs=1e-5)
