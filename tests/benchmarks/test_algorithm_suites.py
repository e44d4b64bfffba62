"""The suites that compare the five algorithms."""

import pytest

from benchmarks import algorithm_tables, algorithms, equilibria, fine_tuning, jobs
from tests.benchmarks.reading import measured, number
from uno_agents.algorithms.built_in import BUILT_IN

NAMES = [f"`{algo}`" for algo in BUILT_IN]


@pytest.mark.slow
def test_each_algorithm_is_measured_with_the_examples_model(quick_run):
    table, targets = quick_run(algorithms)
    assert [row[0] for row in table.rows] == NAMES
    assert measured(targets) == [number(row[2]) for row in table.rows]


@pytest.mark.slow
def test_a_table_of_four_is_judged_by_its_fair_share(quick_run):
    table, targets = quick_run(algorithm_tables)
    assert table.rows[0][:2] == ["`ppo`", "four players"]
    assert -25 <= measured(targets)[0] < 0  # so few games cannot show an edge


@pytest.mark.slow
def test_the_best_of_the_curves_is_the_target(quick_run):
    curves, targets = quick_run(equilibria)
    assert [row[0] for row in curves.rows] == NAMES
    assert measured(targets)[0] == pytest.approx(min(float(row[-1]) for row in curves.rows), 0.01)


@pytest.mark.slow
def test_each_clone_is_measured_before_and_during_fine_tuning(quick_run):
    curves, targets = quick_run(fine_tuning)
    assert [len(row) for row in curves.rows] == [2 + len(fine_tuning.MARKS)] * 2
    assert measured(targets)[0] >= 0


def test_each_algorithms_results_have_a_version_of_their_own():
    assert len({jobs.version_of(algo) for algo in BUILT_IN}) == len(BUILT_IN)
