import numpy as np
import pytest

from tests.runs.helpers import ROLLOUT, tiny_run
from uno_agents.runs import reporter


@pytest.mark.slow
def test_runs_of_so_many_steps_measure_at_the_same_ones_against_both_baselines(
    tmp_path, monkeypatch, quick_reports
):
    monkeypatch.setattr(reporter, "MARK", 2 * ROLLOUT)
    first = tiny_run(tmp_path / "first", 7)
    second = tiny_run(tmp_path / "second", 7, seed=1, tune={"minibatch": 16})
    for each in (first, second):
        assert [row["steps"] / ROLLOUT for row in each.metrics] == [2, 4, 6, 7]
    assert all(
        r["champion_low"] <= r["champion_win_rate"] < r["champion_high"] for r in first.metrics
    )


def test_marks_thin_out_to_a_longest_gap():
    marks = [0]
    while marks[-1] < 10**8:
        marks.append(reporter.next_mark(marks[-1]))
        assert reporter.next_mark(marks[-1] - 1) == marks[-1]
    gaps = np.diff(marks)
    assert (gaps[0], gaps[-1]) == (reporter.MARK, reporter.LONGEST_MARK_GAP)
    assert (np.diff(gaps) >= 0).all()
