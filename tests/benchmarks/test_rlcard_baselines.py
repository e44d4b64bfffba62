import pytest

from benchmarks import rlcard_baselines
from benchmarks.harness import Rate
from tests.benchmarks.reading import interval, measured, number, rows
from uno_agents import load

pytest.importorskip("rlcard")
pytest.importorskip("git")


@pytest.mark.slow
def test_a_quick_run_trains_both_sides(quick_run):
    strength, speed, _ = quick_run(rlcard_baselines)
    assert all(number(row["steps by seed"]) > 0 for row in rows(strength)[:6])
    for row in rows(speed):
        ratio = number(row["ours"]) / number(row["RLCard's"])
        assert number(row["ratio"]) == pytest.approx(ratio, rel=0.02)


@pytest.mark.slow
def test_a_seed_fixes_the_games_of_our_player():
    first, again = (
        [rlcard_baselines.wins_of(load("casual"), 8, s) for s in range(5)] for _ in "ab"
    )
    assert first == again
    assert len(set(first)) > 1


def test_our_worst_seed_is_compared_with_rlcards_best(monkeypatch):
    def results(work, jobs, *_):
        base = {"dqn": 2200, "dmc": 2080, "nfsp": 2000} if work is rlcard_baselines.trained else {}
        return [[1000, base.get(algo, 2000) + 40 * seed] for algo, seed, *_ in jobs]

    monkeypatch.setattr(rlcard_baselines, "kept_results", results)
    monkeypatch.setattr(rlcard_baselines, "REFERENCES", ())
    monkeypatch.setattr(rlcard_baselines, "speeds", lambda *_: (Rate((30,)), Rate((2,))))
    strength, _, targets = rlcard_baselines.run(quick=False)
    assert interval(strength.rows[0][1]) == (53.4, 55.0, 56.6)
    assert measured(targets) == [3, 0, -2, 15, 15, 15]
    met = [row["verdict"] == "met" for row in rows(targets)]
    assert met == [True, False, False, False, True, False]
