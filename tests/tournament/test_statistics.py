import ast
import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from uno_agents.tournament import ratings, statistics
from uno_agents.tournament.statistics import (
    SequentialTest,
    games_for_precision,
    holm,
    lead_p_value,
    share,
)


@pytest.mark.parametrize("module", [statistics, ratings])
def test_statistics_know_nothing_of_the_game(module):
    nodes = list(ast.walk(ast.parse(Path(module.__file__).read_text())))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not [node for node in imports if "uno" in ast.unparse(node)]
    assert {node.module for node in imports if getattr(node, "level", 0)} <= {"statistics"}


@pytest.mark.parametrize("wins", [0, 30, 6150, 10_000])
def test_groups_of_one_game_get_wilsons_interval(wins):
    expected = stats.binomtest(wins, 10_000).proportion_ci(method="wilson")
    interval = share([0, 1], 1, repeats=[10_000 - wins, wins])
    assert (interval.low, interval.high) == pytest.approx(expected, abs=1e-5)


def test_games_that_always_agree_within_a_group_count_as_one():
    assert share([0, 4], 4, repeats=[3000, 2000]) == pytest.approx(
        share([0, 1], 1, repeats=[3000, 2000]), abs=1e-4
    )


def test_repeats_stand_for_groups_that_came_out_alike():
    assert share([0, 1, 2], 2, repeats=[1, 3, 2]) == pytest.approx(share([0, 1, 1, 1, 2, 2], 2))


def test_groups_that_all_split_evenly_still_leave_some_doubt():
    interval = share([1], 2, repeats=[500])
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


@pytest.mark.parametrize("leads", [[2] * 5, [2] * 9 + [-2] * 3, [3, 1, -1, 2, 4, -2, 1, 0, 3, 2]])
def test_p_value_is_close_to_that_of_flipping_every_sign(leads):
    flips = np.array(list(itertools.product((1, -1), repeat=len(leads))))
    exact = np.mean(abs(flips @ leads) >= abs(sum(leads)))
    assert lead_p_value(leads) == pytest.approx(exact, abs=0.015)


def test_no_lead_is_no_evidence():
    assert lead_p_value([0, 0]) == lead_p_value([2, -2]) == lead_p_value([2]) == 1


def test_equal_players_are_seldom_called_different_however_many_pairs_there_are():
    assert 0.02 < coverage.false_verdicts(5, 1024, 500, np.random.default_rng(0)) < 0.065


def test_sequential_test_keeps_its_error_rates():
    rng = np.random.default_rng(0)
    even, ahead, behind = (coverage.sequential_stops(p, 0.03, 1000, rng) for p in (0.5, 0.53, 0.47))
    assert 0.005 < even.better + even.worse <= 0.05
    assert 0.95 <= ahead.better < 0.995
    assert 0.95 <= behind.worse < 0.995


def test_sequential_test_is_not_decided_by_a_few_equal_results():
    assert not SequentialTest.of([0, 0, 20, 0, 0], 0.01).decided
    assert not SequentialTest.of([0, 0, 0, 0, 4], 0.01).decided
    assert SequentialTest.of([0, 0, 1000, 0, 0], 0.01).decided
