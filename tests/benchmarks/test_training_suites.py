"""The suites that train a player."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks import (
    ablation,
    exact,
    frameworks,
    gpu,
    learning,
    long_run,
    memory,
    own_model,
    partners,
    probes,
    stability,
    stock,
    tables,
    training,
)
from benchmarks.simulated_gpu import simulated_gpu
from tests.benchmarks.reading import interval, measured, number, rows
from tests.docs.test_pages import PAGES, snippets
from tests.runs.helpers import TINY, same
from uno_env import Game, GameBatch, Rules, actions


@pytest.mark.slow
def test_jobs_run_in_other_processes_and_come_back_in_order():
    jobs = [("__import__('os').getpid()",), ("6 * 7",), ("2 ** 10",)]
    process, *results = learning.on_each_core(eval, jobs)
    assert process != os.getpid()
    assert results == [42, 1024]


@pytest.mark.slow
def test_training_times_the_champions_and_plays_what_it_trained(quick_run):
    speed, strength, targets = quick_run(training)
    assert 1 < number(speed.rows[0][1].split()[0]) < 100_000  # microseconds
    (row,) = rows(strength)
    assert measured(targets) == [float(row["mean"].rstrip("%"))]
    assert row["mean"] == row["by seed"] in ("0.0%", "50.0%", "100.0%")


def test_the_time_to_a_rate_lies_between_two_budgets():
    rates = {15: 0.46, 30: 0.47, 120: 0.48}
    found = [training.seconds_to_reach(goal, rates) for goal in (0.45, 0.475, 0.49)]
    assert found == [15, pytest.approx(60), math.inf]


@pytest.mark.slow
def test_a_long_run_compares_its_last_tenth_with_its_second(quick_run):
    memory_use, targets = quick_run(long_run)
    sizes = [number(cell) for cell in memory_use.rows[0]]
    assert len(sizes) == 10
    assert 100 < max(sizes) < 5000  # torch alone holds more than the least
    # The sizes are printed to the megabyte, and the second may be as small as 20.
    assert measured(targets) == [pytest.approx(sizes[-1] / sizes[1], rel=0.05, abs=0.05)]


def test_the_memory_of_a_process_includes_its_childs():
    child = "import time; held = b'1' * 200_000_000; time.sleep(0.3)"
    parent = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"
    with subprocess.Popen([sys.executable, "-c", parent, child]) as process:
        assert 200 < max(long_run.megabytes_over_time(process, 0.02)) < 300


@pytest.mark.slow
def test_the_gpu_suite_finds_agreement_and_accounts_for_all_the_time(quick_run):
    with simulated_gpu():
        checks, speeds, timings, targets = quick_run(gpu)
    assert [row["verdict"] for row in rows(checks)] == ["met"] * 3
    for row in rows(speeds):
        ratio = number(row["on the GPU"]) / number(row["on one core"])
        assert number(row["cores that the GPU is worth"]) == pytest.approx(ratio, rel=0.02)
    (row,) = rows(timings)
    shares = [number(row[part]) for part in ("environment", "inference", "update")]
    assert sum(shares) == pytest.approx(100, abs=1.5)
    assert measured(targets) == [number(row["steps a second"])]


@pytest.mark.slow
def test_without_a_gpu_its_suite_counts_on_a_simulated_one(quick_run, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    (counts,) = quick_run(gpu)
    assert [row["algorithm"] for row in rows(counts)] == ["ppo", "dqn"]
    for row in rows(counts):
        assert number(row["operations"]) > number(row["uploads"]) > 0
        assert number(row["waits"]) > number(row["waits in updates"])


@pytest.mark.slow
def test_tables_are_judged_by_the_low_end_of_the_interval_and_by_games_cut_off(quick_run):
    results, targets = quick_run(tables)
    (row,) = rows(results)
    cut_off, games = map(int, row["cut off among them"].split(" of "))
    margin = interval(row["the worst wins"])[0] - 50
    assert measured(targets) == pytest.approx([margin, 100 * cut_off / games], abs=0.11)


def test_a_game_that_reaches_the_cap_counts_as_not_won(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TURNS", 3)
    rate = tables.measure(tables.load("greedy"), tables.load("casual"), Rules(), games=10)
    assert (rate.games, rate.truncated, rate.wins) == (10, 10, 0)


def test_each_stock_learner_is_judged_by_its_worst_seed(quick_run):
    results, targets = quick_run(stock)
    assert [row[0] for row in results.rows] == list(stock.LEARNERS)
    worst = [number(row["the worst seed wins"]) for row in rows(results)]
    assert measured(targets) == worst == [number(row["by seed"]) for row in rows(results)]


@pytest.mark.slow
def test_the_stock_suite_measures_the_readmes_snippet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = (each for each in snippets(PAGES[0]) if "MaskablePPO" in each)
    exec(code.replace("1_000_000", "1"), names := {})
    weights = stock.readme(0).learn(1).policy.state_dict()
    assert same(names["model"].policy.state_dict(), weights)


def test_frameworks_are_judged_by_the_percent_that_they_win(quick_run):
    results, targets = quick_run(frameworks)
    (row,), (target,) = rows(results), rows(targets)
    won = number(row["win rate"])
    assert (number(target["measured"]), target["verdict"]) == (
        won,
        "met" if won >= 65 else "missed",
    )


@pytest.mark.slow
def test_the_ablation_sets_each_variant_against_the_defaults(quick_run, monkeypatch):
    small = {name: each | TINY for name, each in ablation.VARIANTS.items()}
    monkeypatch.setattr(ablation, "VARIANTS", small)
    results, stopped = quick_run(ablation)
    averaged, latest = rows(stopped)
    gap = number(latest["mean"]) - number(averaged["mean"])
    assert number(latest["points over the defaults"]) == gap
    assert [row[0] for row in results.rows] == list(small)
    defaults, *variants = rows(results)
    for row in variants:
        assert number(row["mean"]) == np.mean([*map(number, row["by seed"].split(", "))])
        gap = number(row["mean"]) - number(defaults["mean"])
        assert number(row["points over the defaults"]) == gap


def test_a_difference_pairs_the_runs_by_seed():
    # The gaps are 1, 2 and 3 points. Their standard error is 0.577, and Student's t is 4.303.
    assert ablation.difference([0.41, 0.52, 0.63], [0.4, 0.5, 0.6]) == "+2.00 (-0.48 to +4.48)"


@pytest.mark.slow
def test_an_own_model_is_judged_against_greedy(quick_run):
    results, targets = quick_run(own_model)
    assert measured(targets) == [number(row["greedy"]) for row in rows(results)]


@pytest.mark.slow
def test_partners_are_judged_against_greedy(quick_run):
    results, targets = quick_run(partners)
    assert measured(targets) == [number(dict(results.rows)["two `greedy`"])]


def test_a_plain_mlp_trains_on_each_view_and_table(quick_run):
    (targets,) = quick_run(stability)
    assert measured(targets) == [1] * 4


@pytest.mark.slow
def test_memory_is_judged_by_the_gap_between_two_intervals(quick_run):
    results, targets = quick_run(memory)
    kept, wiped = (interval(row["matches won"]) for row in rows(results))
    assert measured(targets) == [pytest.approx(kept[0] - wiped[2], abs=0.16)]


@pytest.mark.parametrize(("named", "draws"), [("red", True), ("blue", False)])
def test_the_superstitious_opponent_draws_only_on_its_unlucky_color(named, draws):
    game = Game.from_position("classic", [["wild", "green-1", "green-2"], [f"{named}-3"]], "red-4")
    game.step("wild")
    game.step(f"color:{named}")
    player = memory.Superstitious(game.rules.colors.index("red"))
    seen = GameBatch.from_games([game]).observe(compact=True)
    assert (player.act(*seen, np.random.default_rng(0))[0] == actions.DRAW) == draws


@pytest.mark.slow
def test_exact_figures_are_the_known_ones_and_agree_with_openspiel(quick_run):
    pytest.importorskip("pyspiel")
    results, targets = quick_run(exact)
    (row,) = rows(results)
    assert (row["table"], row["`greedy`"]) == ("tiny", "0.0643")
    assert all(0 < number(cell) <= 0.5 for cell in results.rows[0][-2:])
    _, gigabytes, _, _, difference = measured(targets)
    assert 0.1 < gigabytes < 2
    assert difference <= 1


@pytest.mark.slow
def test_probes_are_held_against_the_exact_answer(quick_run):
    results, targets = quick_run(probes)
    (row,) = rows(results)
    assert row["exact"] == "56.4%"
    assert number(row["share found"]) == pytest.approx((measured(targets)[0] - 50) / 0.0643, abs=1)
