import importlib

import pytest

from benchmarks.strangers import Bluffer, Challenger, Counter
from tests.players.play import choice
from uno_env import Game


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


def test_the_counter_names_a_color_that_the_opponent_drew_on():
    hands = [["wild", "red-1", "blue-1"], ["green-1", "green-2", "green-3"]]
    game = Game.from_position("classic", hands, "blue-5", draw_pile=["green-4"], to_move=1)
    game.step("draw")
    game.step("wild")
    assert {choice(Counter(game.rules), game, seed) for seed in range(10)} == {"color:blue"}
