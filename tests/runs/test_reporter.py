import numpy as np
import pytest
from PIL import Image

import uno_agents
from tests.runs.helpers import ROLLOUT, tiny_run
from uno_agents.analysis import exploitability_meter
from uno_agents.runs import loop, reporter
from uno_env import Rules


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


@pytest.mark.slow
def test_the_curves_begin_with_the_policy_before_training(tmp_path, monkeypatch, quick_reports):
    drawn = {}
    monkeypatch.setattr(reporter, "BASELINE_GAMES", 400)
    monkeypatch.setattr(reporter, "draw_curves", lambda _, curves, *__: drawn.update(curves))
    uno_agents.train(init="champion", steps=1, tune={"minibatch": 32}, out=tmp_path)
    start, end = drawn["against greedy"]
    assert (start.steps, start.games, end.games) == (0, 40, 400)
    assert 0.5 < start.win_rate < 0.95  # `champion` wins 72.5%


def test_marks_thin_out_to_a_longest_gap():
    marks = [0]
    while marks[-1] < 10**8:
        marks.append(reporter.next_mark(marks[-1]))
        assert reporter.next_mark(marks[-1] - 1) == marks[-1]
    gaps = np.diff(marks)
    assert (gaps[0], gaps[-1]) == (reporter.MARK, reporter.LONGEST_MARK_GAP)
    assert (np.diff(gaps) >= 0).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [{"algo": "dqn"}, {"algo": "nfsp"}, {"algo": "maskable-ppo"}, {"init": "champion-2"}],
    ids=["dqn", "nfsp", "maskable-ppo", "memory"],
)
def test_a_solvable_table_has_the_exploitability_under_its_real_rules(
    tmp_path, monkeypatch, capsys, quick_reports, flags
):
    monkeypatch.setattr(reporter, "BASELINE_TURNS", 2)
    tune = {"minibatch": 32, "horizon": 4}
    run = uno_agents.train(rules="tiny", steps=1, tune=tune, out=tmp_path, **flags)
    exact = uno_agents.exploitability(run.folder, "tiny", sampled=True)
    assert run.metrics[-1]["exploitability"] == pytest.approx(exact, abs=1e-7)
    assert f"exploitability {exact:.4f}" in capsys.readouterr().err
    cut_short = Rules.resolve("tiny", max_turns=2)
    assert abs(uno_agents.exploitability(run.folder, cut_short, sampled=True) - exact) > 1e-3


@pytest.mark.slow
@pytest.mark.draws_curve
def test_a_table_too_large_for_the_memory_trains_without_its_exploitability(
    tmp_path, monkeypatch, capsys, quick_reports
):
    measured = tiny_run(tmp_path / "measured", rules="tiny")
    monkeypatch.setattr(exploitability_meter, "available_memory", lambda: 10**6)
    plain = tiny_run(tmp_path / "plain", rules="tiny")
    assert "leave out the exploitability" in capsys.readouterr().err
    assert measured.metrics[-1].keys() - plain.metrics[-1].keys() == {"exploitability"}
    with Image.open(measured.folder / "curve.png") as two:
        height = two.height
    with Image.open(plain.folder / "curve.png") as one:
        assert height > 1.5 * one.height


@pytest.mark.slow
def test_an_algorithms_metrics_may_come_and_go_under_any_name(tmp_path, monkeypatch, quick_reports):
    taken = {"steps": -1, "Win_Rate": -2, "exploitability": -3, "algorithm_steps": -4}
    logged = [{}, {"KL, mean": np.float32(0.5), "idle_seconds": 0}, taken, {"KL, mean": 2}]
    iterate, remaining = loop._iterate, iter(logged)
    monkeypatch.setattr(reporter, "MARK", ROLLOUT)
    monkeypatch.setattr(loop, "_iterate", lambda *each: iterate(*each) and next(remaining))
    tiny_run(tmp_path, 4, callback=lambda row: row["steps"] < 3 * ROLLOUT)
    rows = uno_agents.train(resume=tmp_path).metrics
    assert [row["steps"] / ROLLOUT for row in rows] == [1, 2, 3, 4]
    assert [{name: row[name] for name in row.keys() - rows[0].keys()} for row in rows] == [
        *logged[:2],
        {f"algorithm_{name}": value for name, value in taken.items()},
        logged[3],
    ]
