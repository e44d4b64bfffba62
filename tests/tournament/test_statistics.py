import ast
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from uno_agents.tournament import ratings, statistics
from uno_agents.tournament.statistics import (
    SequentialTest,
    Share,
    games_for_precision,
    holm,
    share,
)


@pytest.mark.parametrize("module", [statistics, ratings])
def test_statistics_know_nothing_of_the_game(module):
    nodes = list(ast.walk(ast.parse(Path(module.__file__).read_text())))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not [node for node in imports if "uno" in ast.unparse(node)]
    assert {node.module for node in imports if getattr(node, "level", 0)} <= {"statistics"}


@pytest.mark.parametrize("wins", [0, 30, 6150, 10_000])
def test_groups_of_one_game_get_the_exact_binomial_interval(wins):
    expected = stats.binomtest(wins, 10_000).proportion_ci(method="exact")
    assert Share.of_groups([10_000 - wins, wins]).interval()[1:] == pytest.approx(expected)


def test_games_that_always_agree_within_a_group_count_as_one():
    assert Share.of_groups([30, 0, 0, 0, 20]) == pytest.approx(Share.of_groups([30, 20]))


def test_groups_give_the_same_interval_listed_or_counted():
    assert share([0, 1, 1, 1, 2, 2], 2) == pytest.approx(Share.of_groups([1, 3, 2]).interval())


def test_one_group_bounds_a_rate_as_markovs_inequality_does():
    assert share([3], 10) == pytest.approx((0.3, 0.3 * 0.025, 1 - 0.7 * 0.025))


@pytest.mark.parametrize("seats", [2, 10])
@pytest.mark.parametrize("deals", [1, 2, 5, 20])
def test_a_few_deals_cover_any_true_rate(seats, deals):
    assert coverage.least_coverage(seats, deals) >= 0.94


@pytest.mark.parametrize(("seats", "rate", "most"), [(2, 0.6, 1.02), (10, 0.12, 1.1)])
def test_the_default_games_get_nearly_the_normal_interval(seats, rate, most):
    deals = 10_000 // seats * stats.binom.pmf(range(seats + 1), seats, rate)
    _, low, high = Share.of_groups(deals).interval()
    assert 1 < (high - low) / (2 * 1.96 * (rate * (1 - rate) / 10_000) ** 0.5) < most


def test_groups_that_all_split_evenly_still_leave_some_doubt():
    interval = Share.of_groups([0, 500, 0]).interval()
    assert 0.49 < interval.low < 0.499 < 0.501 < interval.high < 0.51


@pytest.mark.parametrize(
    "chances",
    [(0.15, 0.7, 0.15), (0.4, 0.15, 0.45), (0.01, 0.18, 0.81), (0.2, 0.4, 0.3, 0.08, 0.02)],
)
def test_win_rate_intervals_cover_94_to_96_percent(chances):
    rng = np.random.default_rng(0)
    assert 0.94 <= coverage.win_rate_coverage(np.array(chances), 2000, 6000, rng) <= 0.96


def test_one_point_of_precision_takes_9604_games():
    assert games_for_precision(0.01) == 9604
    assert games_for_precision(0.005) == pytest.approx(4 * 9604, abs=1)


def test_holm_steps_down_from_the_smallest_p_value():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


@pytest.mark.parametrize("counts", [[0, 0, 6], [3, 0, 9], [10, 25, 19], [1, 4, 2, 0, 1]])
def test_an_intervals_ends_have_the_p_value_of_its_error_rate(counts):
    found = Share.of_groups(counts)
    assert found.p_value(found.interval().low) == pytest.approx(0.05)


def test_no_lead_is_no_evidence():
    for counts in ([0, 2, 0], [1, 0, 1], [0, 0, 1]):
        assert Share.of_groups(counts).p_value(0.5) == pytest.approx(1)


def test_equal_players_are_seldom_called_different_however_many_pairs_there_are():
    assert 0.02 < coverage.false_verdicts(5, 1024, 500, np.random.default_rng(0)) < 0.065


def test_sequential_test_keeps_its_error_rates():
    rng = np.random.default_rng(0)
    even, ahead, behind = (coverage.sequential_stops(p, 0.03, 1000, rng) for p in (0.5, 0.53, 0.47))
    assert 0.005 < even.better + even.worse <= 0.05
    assert min(even.covers, ahead.covers, behind.covers) >= 0.95
    assert 0.95 <= ahead.better < 0.995
    assert 0.95 <= behind.worse < 0.995


def test_sequential_test_is_not_decided_by_a_few_equal_results():
    assert not SequentialTest.of([0, 0, 20, 0, 0], 0.01).decided
    assert not SequentialTest.of([0, 0, 0, 0, 4], 0.01).decided
    assert SequentialTest.of([0, 0, 1000, 0, 0], 0.01).decided
