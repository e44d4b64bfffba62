"""The training loop's callback."""

import time

import numpy as np
import psutil
import pytest

import uno_agents
from tests.runs.helpers import ROLLOUT, same, saved_steps, tiny_run, weights
from uno_agents.runs import loop, reporter, session, workers

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def a_report_each_rollout(monkeypatch, quick_reports):
    monkeypatch.setattr(reporter, "MARK", ROLLOUT)


def test_the_callback_gets_its_own_copy_of_each_row_and_only_false_ends_the_run(tmp_path):
    rows, answers = [], iter([None, 0, np.True_, False])

    def spoil(row):
        rows.append(dict(row))
        row.clear()
        return next(answers)

    run = tiny_run(tmp_path, 4, callback=spoil)
    assert [row["steps"] for row in rows] == [ROLLOUT, 2 * ROLLOUT, 3 * ROLLOUT, 4 * ROLLOUT]
    assert rows == run.metrics


def test_the_false_of_a_numpy_comparison_ends_the_run(tmp_path):
    run = tiny_run(tmp_path, 4, callback=lambda row: np.mean(row["steps"]) < ROLLOUT)
    assert run.steps == saved_steps(tmp_path) == ROLLOUT


def test_workers_save_and_end_when_the_callback_raises(tmp_path, monkeypatch, forked_children):
    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", ROLLOUT)
    whole, folder = tiny_run(tmp_path / "whole", 4, threads=2), tmp_path / "parts"
    children = set(psutil.Process().children(recursive=True))
    with pytest.raises(ZeroDivisionError):
        tiny_run(folder, 4, threads=2, callback=lambda _: 1 / 0)
    assert saved_steps(folder) == 2 * ROLLOUT, "one rollout of each process"
    assert set(psutil.Process().children(recursive=True)) <= children
    uno_agents.train(resume=folder)
    assert same(weights(folder), weights(whole.folder))


def test_neither_the_callback_nor_the_exploitability_uses_the_budget(tmp_path, monkeypatch):
    monotonic, hours = time.monotonic, []

    def take_an_hour(*_, **__):
        hours.append(3600)
        return 0.1

    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(hours))
    monkeypatch.setattr(reporter.ExploitabilityMeter, "measure", take_an_hour)
    run = tiny_run(tmp_path, 2, rules="tiny", callback=take_an_hour)
    assert len(hours) == 4
    assert run.seconds < 3600
    assert run.metrics[-1]["steps_per_second"] > ROLLOUT / 3600


def test_a_timed_run_ends_at_the_row_that_its_callback_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "FIRST_CHECKPOINT_GAP", 0)
    run = tiny_run(tmp_path, steps=None, minutes=0.1, callback=lambda _: False)
    assert [row["steps"] for row in run.metrics] == [saved_steps(tmp_path)] == [ROLLOUT]


def test_a_slow_exploitability_makes_the_reports_rarer():
    assert loop._gap(trained=10, saving=0.1, solving=0) == 3
    assert loop._gap(trained=10, saving=0.1, solving=4) == 12
