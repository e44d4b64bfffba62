import numpy as np
import pytest

from uno_agents.algorithms.episodes import Endings, Payouts
from uno_agents.algorithms.games import TrainingGames
from uno_env import Rules, ScriptedPlayer


def round_shares(points, **options):
    payouts = Payouts([Rules(players=len(points), **options)], np.zeros(1, int))
    return payouts.of_rounds(np.zeros(1, int), np.array([points]) / 100)[0, : len(points)]


def test_a_round_moves_a_whole_win_at_200_points_or_at_a_lower_target():
    assert round_shares([-50, 50], target_score=500) == pytest.approx([0.375, 0.625])
    assert round_shares([300, -300], target_score=500) == pytest.approx([1, 0])
    assert round_shares([-50, 50], target_score=50) == pytest.approx([0, 1])


def test_losers_pay_alike_for_the_winners_points_but_for_their_own_where_the_lowest_wins():
    points = [100, -80, -20, 0]
    assert round_shares(points, target_score=500) == pytest.approx([0.625] + [0.125] * 3)
    assert round_shares(points, target_score=500, scoring="lowest") == pytest.approx(
        [0.375, 0.15, 0.225, 0.25]
    )


def test_only_the_first_ending_after_a_decision_counts():
    endings = Endings(2, 10)
    endings.add(np.array([0]), np.eye(10)[[3]])
    endings.add(np.array([0, 1]), np.eye(10)[[4, 5]])
    assert endings.shares.argmax(axis=1).tolist() == [3, 5]


@pytest.mark.parametrize("opponent", [None, ScriptedPlayer("greedy")])
def test_a_match_ends_many_rounds_and_a_single_round_is_its_game(opponent):
    training = TrainingGames(
        [Rules(players=3, target_score=300), Rules()], 40, 0, [[opponent] if opponent else []]
    )
    player, rng, ended = ScriptedPlayer("casual"), np.random.default_rng(0), np.zeros((2, 40))
    for _ in range(600):
        games, rounds = training.step(player.act(*training.batch.observe(), rng), rng)
        assert (games.shares[1::2] == rounds.shares[1::2]).all()
        assert (games.shares[games.ended].max(axis=1) == 1).all()
        assert rounds.shares.sum(axis=1) == pytest.approx(1.0 * rounds.ended)
        ended += games.ended, rounds.ended
    matches, rounds = ended[:, ::2].sum(axis=1)
    assert 0 < 4 * matches < rounds
