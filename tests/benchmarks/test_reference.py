import pytest

from benchmarks import jobs, reference
from benchmarks.own_view import OwnViewPPO
from tests.benchmarks.conftest import in_this_process
from tests.benchmarks.reading import interval, number, rows
from uno_agents import benchmark


@pytest.mark.slow
def test_a_row_has_the_figures_of_its_card(quick_run, tmp_path):
    (table,) = quick_run(reference)
    script, method = rows(table)
    card = benchmark("unoai", share=reference.QUICK_SHARE, out=tmp_path)
    assert interval(script["`games` score"]) == pytest.approx(
        (card.low, card.score, card.high), abs=0.05
    )
    assert (method["player"], method["seeds"]) == ("`ppo`", "2")
    assert number(method["games"]) == 2 * number(script["games"])


def test_runs_are_trained_seed_by_seed_and_only_once(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(jobs, "FOLDER", tmp_path)
    monkeypatch.setattr(jobs, "on_each_core", in_this_process)
    monkeypatch.setattr(reference, "train", lambda **flags: calls.append(flags))
    for seeds in (2, 3):
        methods = [reference.Method("dqn", seeds), reference.Method(OwnViewPPO, seeds)]
        seconds = reference.train_all(methods, tmp_path, quick=False)
    assert [(each["seed"], each["algo"]) for each in calls] == [
        (seed, algo) for seed in range(3) for algo in ("dqn", OwnViewPPO)
    ]
    assert {each["steps"] for each in calls} == {2_097_152}
    assert list(seconds) == [each["out"] for each in calls]


def test_each_method_has_a_version_of_its_own():
    assert len({jobs.version_of(each.algo) for each in reference.METHODS}) == len(reference.METHODS)
