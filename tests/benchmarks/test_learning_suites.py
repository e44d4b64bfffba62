import importlib
import math

import pytest

from benchmarks import stock
from benchmarks.strangers import Bluffer, Challenger, Counter
from benchmarks.training import seconds_to_reach
from tests.docs.test_pages import PAGES, snippets
from tests.players.play import choice
from tests.runs.helpers import same
from uno_env import Game


@pytest.mark.parametrize(
    "name",
    [
        "training",
        "long_run",
        "gpu",
        "tables",
        "stock",
        "strength",
        "calibration",
        "search",
        "review",
        "habits",
        "ablation",
        "own_model",
        "stability",
        "memory",
        "exact",
        "probes",
        "partners",
        "seed_coverage",
    ],
)
def test_a_suite_fills_its_tables(name, quick_reports):
    if name == "exact":
        pytest.importorskip("pyspiel")
    tables = list(importlib.import_module(f"benchmarks.{name}").run(quick=True))
    assert tables
    for table in tables:
        assert {len(row) for row in table.rows} == {len(table.columns)}


def test_the_stock_suite_measures_the_readmes_snippet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = (each for each in snippets(PAGES[0]) if "MaskablePPO" in each)
    exec(code.replace("1_000_000", "1"), names := {})
    measured = stock.readme(0).learn(1).policy.state_dict()
    assert same(names["model"].policy.state_dict(), measured)


def test_the_strangers_have_their_habits():
    game = Game.from_position("classic", [["wild-draw-four", "red-1", "red-2"], ["red-3"]], "red-4")
    assert choice(Bluffer(game.rules), game) == "wild-draw-four"
    game.step("wild-draw-four")
    game.step("color:red")
    assert choice(Challenger(game.rules), game) == "challenge"


def test_the_counter_names_a_color_that_the_opponent_drew_on():
    hands = [["wild", "red-1", "blue-1"], ["green-1", "green-2", "green-3"]]
    game = Game.from_position("classic", hands, "blue-5", draw_pile=["green-4"], to_move=1)
    game.step("draw")
    game.step("wild")
    assert {choice(Counter(game.rules), game, seed) for seed in range(10)} == {"color:blue"}


def test_the_time_to_a_rate_lies_between_two_budgets():
    rates = {15: 0.46, 30: 0.47, 120: 0.48}
    found = [seconds_to_reach(goal, rates) for goal in (0.45, 0.475, 0.49)]
    assert found == [15, pytest.approx(60), math.inf]
