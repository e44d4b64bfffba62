import numpy as np
import pytest

from tests.runs.helpers import TINY, learner_for, tiny_plan
from uno_agents.algorithms.games import TrainingGames
from uno_agents.algorithms.ppo import RolloutBuffer, estimate, lambda_returns, mover_advantages
from uno_agents.algorithms.settings import PPOSettings
from uno_env import Rules
from uno_env.actions import DRAW, PASS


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


def buffer_of(actions, hand_sizes, values=VALUES):
    games = TrainingGames([Rules()], 1, 0)
    buffer = RolloutBuffer(games, horizon=3, heads=1, tries=0)
    buffer.values[:, :, 0], buffer.results[0] = values, SEAT_0_WINS
    buffer.ended[0], buffer.movers[:] = [[False], [False], [True]], MOVERS
    buffer.actions[:, 0], buffer.hand_sizes[:, 0] = actions, hand_sizes
    buffer.discounts[:] = 1
    return buffer


def test_a_draw_costs_more_once_the_hand_is_large():
    sure = two_seats([1, 1, 1, 1])  # so that the costs are all that there is to an advantage
    estimates = estimate(buffer_of([DRAW, PASS, 0], [3, 30, 30], sure), PPOSettings())
    assert estimates.advantages[:, 0] / -estimates.advantages[0, 0] == pytest.approx([-1, -9, 0])


def test_explained_variance_by_hand():
    estimates = estimate(buffer_of([0, 0, 0], [7, 7, 7]), PPOSettings(value_lambda=1))
    # The movers' returns are 1, 0 and 1, and their values 0.5, 0.4 and 0.8.
    assert estimates.explained_variance == pytest.approx(
        1 - np.var([0.5, -0.4, 0.2]) / np.var([1, 0, 1])
    )


def test_the_clip_fraction_is_zero_until_the_policy_moves():
    def clip_fraction(**settings):
        return learner_for(tiny_plan(settings=TINY | settings)).advance(0.0)["clip_fraction"]

    assert clip_fraction(learning_rate=0) == 0
    assert 0.2 < clip_fraction(clip=0.001) < 1
