import itertools

import choix
import numpy as np
import pytest

from benchmarks import coverage
from uno_agents.tournament.ratings import ELO_SCALE, PRIOR_WINS, Contest, elo_ratings
from uno_env import Rules


def rate(contests, players, anchor=0):
    return elo_ratings(contests, players, anchor, np.random.default_rng(0))


def values(ratings):
    return [rating.value for rating in ratings]


def test_two_seats_agree_with_choix():
    wins = np.random.default_rng(1).integers(0, 400, (5, 5))
    contests = [
        Contest((a, b), (1, 1), np.array([[wins[a, b], wins[b, a]]]))
        for a, b in itertools.combinations(range(5), 2)
    ]
    logs = choix.ilsr_pairwise_dense((wins + PRIOR_WINS) * (1 - np.eye(5)))
    assert values(rate(contests, 5, 2)) == pytest.approx(ELO_SCALE * (logs - logs[2]), abs=1e-3)


def test_more_seats_agree_with_choix():
    rng = np.random.default_rng(2)
    lineups = [(players, (1, 1, 1)) for players in itertools.combinations(range(4), 3)]
    lineups += [((0, 3), (1, 2)), ((2, 1), (1, 2))]
    contests = [Contest(*each, rng.integers(0, 30, (1, len(each[0])))) for each in lineups]
    # Choix takes whole games, so the prior's half wins count once and real ones twice.
    games = [(winner, [loser]) for winner, loser in itertools.permutations(range(4), 2)]
    for contest in contests:
        for winner, wins in zip(contest.players, contest.wins[0], strict=True):
            losers = np.repeat(contest.players, contest.held).tolist()
            losers.remove(winner)
            games += [(winner, losers)] * int(wins / PRIOR_WINS)
    logs = choix.mm_top1(4, games, tol=1e-11)
    assert values(rate(contests, 4)) == pytest.approx(ELO_SCALE * (logs - logs[0]), abs=1e-2)


def test_a_fair_share_against_three_is_an_equal_rating():
    ratings = rate([Contest((0, 1), (1, 3), np.full((100, 2), (25, 75)))], 2)
    assert ratings[1].value == pytest.approx(0, abs=0.01)


def test_a_player_who_never_wins_has_a_finite_rating_and_interval():
    sweep, even = np.full((256, 2), (10**6, 0)), np.full((256, 2), 10**6)
    pairs = {(0, 1): even, (0, 2): sweep, (1, 2): sweep}
    anchor, equal, loser = rate([Contest(pair, (1, 1), wins) for pair, wins in pairs.items()], 3)
    assert anchor == (0, 0, 0)
    assert equal == pytest.approx((0, 0, 0), abs=0.01)
    assert -6000 < loser.low < loser.value - 100 < loser.value + 100 < loser.high < -2000


def test_without_any_winner_ratings_are_even_and_very_unsure():
    _, rating = rate([Contest((0, 1), (1, 1), np.zeros((8, 2), int))], 2)
    assert rating.low < -500 < rating.value == 0 < 500 < rating.high


def test_the_same_groups_at_two_tables_are_not_twice_the_evidence():
    wins = np.random.default_rng(3).multinomial(40, (0.4, 0.6), 256)
    once, twice = (rate([Contest((0, 1), (1, 1), wins)] * n, 2)[1] for n in (1, 2))
    assert twice == pytest.approx(once, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("seats", "deals", "most"), [(2, 1, 1), (4, 1, 1), (2, 256, 0.99)])
def test_intervals_cover_the_true_ratings_on_real_deals(seats, deals, most):
    players, rules = (*coverage.TRIO, "random"), Rules.preset(players=seats)
    pool = coverage.play_pool(players, rules, 512, mixed=True)
    assert 0.93 < coverage.coverage(pool, deals, 70, np.random.default_rng(0))["ratings"] <= most
