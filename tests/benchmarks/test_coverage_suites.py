"""The simulations of a tournament's statistics. The statistics' own tests run them at length."""

import numpy as np
import pytest

from benchmarks import coverage, seed_coverage
from tests.benchmarks.reading import number, rows


def test_the_chances_of_a_deal_give_its_win_rate():
    assert coverage.deal_chances(0.6) == pytest.approx([0.125, 0.55, 0.325])


def test_an_interval_that_is_too_narrow_is_found_to_cover_too_seldom(monkeypatch):
    # One deal gives 0, 1 or 2 wins of 2, and only the second is exactly the truth.
    class Point:
        def __init__(self, counts):
            self.low = self.high = np.argmax(counts) / 2

        def interval(self):
            return self

    monkeypatch.setattr(coverage.Share, "of_groups", Point)
    found = coverage.win_rate_coverage(
        np.array([0.25, 0.5, 0.25]), 1, 4000, np.random.default_rng(0)
    )
    assert found == pytest.approx(0.5, abs=0.03)


def test_a_large_edge_between_groups_is_always_found():
    assert seed_coverage.simulate(3, 0.005, 0.2, 5, np.random.default_rng(0)).better == 1


def test_groups_of_runs_are_mostly_covered_and_seldom_called_apart(quick_run):
    (table,) = quick_run(seed_coverage)
    means = {name: np.mean([number(row[name]) for row in rows(table)]) for name in table.columns}
    assert min(means["covers a win rate"], means["covers the edge"]) > 80
    assert means["false verdicts"] < 20 < means["finds 2 points"]
