import pytest

from benchmarks import anchors
from tests.benchmarks.reading import number, rows
from tests.tournament.benchmark.small import SMALL, TASKS


@pytest.mark.slow
def test_each_tasks_anchors_are_measured_beside_the_stated_ones(quick_run, monkeypatch):
    monkeypatch.setattr(anchors, "PROTOCOL", SMALL._replace(anchors=("casual", "greedy")))
    (table,) = quick_run(anchors)
    assert [number(row["greedy, stated"]) for row in rows(table)] == [800, 400, 700]
    assert all(0 <= number(row["greedy, measured"]) <= 4 for row in rows(table))


def test_the_anchors_error_is_that_of_one_rate_at_either_end(monkeypatch):
    monkeypatch.setattr(anchors, "PROTOCOL", SMALL._replace(tasks=TASKS[:1]))
    assert anchors.anchor_error(100) == pytest.approx(100 * (0.8 * 0.2 / 1000) ** 0.5 / 0.45)
    assert anchors.anchor_error(0) == pytest.approx(100 * (0.35 * 0.65 / 1000) ** 0.5 / 0.45)
