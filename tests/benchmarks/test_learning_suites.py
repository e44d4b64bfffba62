import importlib

import pytest

from benchmarks.strangers import Bluffer, Challenger, Counter
from tests.players.play import choice
from uno_agents import load, win_rate
from uno_env import Game, Rules


@pytest.mark.parametrize("name", ["training", "strength", "search", "habits", "ablation"])
def test_a_suite_fills_its_tables(name):
    tables = list(importlib.import_module(f"benchmarks.{name}").run(quick=True))
    assert tables
    for table in tables:
        assert {len(row) for row in table.rows} == {len(table.columns)}


def test_the_strangers_have_their_habits():
    game = Game.from_position("classic", [["wild-draw-four", "red-1", "red-2"], ["red-3"]], "red-4")
    assert choice(Bluffer(game.rules), game) == "wild-draw-four"
    game.step("wild-draw-four")
    game.step("color:red")
    assert choice(Challenger(game.rules), game) == "challenge"
    assert win_rate(Counter(Rules()), load("greedy"), games=10_000).low > 0.5
