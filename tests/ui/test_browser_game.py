from unittest import mock

from uno_agents.players.faults import STRICT
from uno_agents.ui import human_game
from uno_agents.ui.browser_game import BrowserGame
from uno_agents.ui.human_game import Pace, Setup
from uno_env import Game, Rules


def log_after_a_draw_two(card_of_third_seat):
    rules = Rules.resolve("classic", players=3, jump_in=True)
    hands = [["red-draw-two", "red-1", "red-2"], ["blue-1"], [card_of_third_seat, "blue-3"]]
    game = Game.from_position(rules, hands, "red-5", seed=0)
    setup = Setup(rules, ["greedy"], "greedy", 0, 0, Pace(0), False, STRICT)
    with mock.patch.object(human_game, "Game", return_value=game):
        table = BrowserGame(setup, rules, setup.specs, 1)
    table.take("red-draw-two")
    assert (game.phase == "jump") == (card_of_third_seat == "red-draw-two")
    if game.phase == "jump":
        table.take("pass")
    return table.view()["log"]


def test_declining_to_jump_in_looks_like_having_no_chance_to():
    assert log_after_a_draw_two("red-draw-two") == log_after_a_draw_two("blue-2")
