"""Positions for the tests of the coach."""

from uno_agents import load
from uno_agents.analysis.info_states import states_of_games
from uno_agents.players.player import Player
from uno_env import Game


def position(hands, top, *moves, **options):
    """The game after `moves`. Each hand is its cards' names, with spaces between them."""
    hands = [hand.split() for hand in hands]
    game = Game.from_position("classic", hands, top, seed=0, players=len(hands), **options)
    for move in moves:
        game.step(move)
    return game


def sure_win(other="blue-1"):
    """The Skip and then the 3 go out; the 3 first gives the opponent a turn."""
    return position(["red-skip red-3", other], "red-5")


def facing(others, *moves, **options):
    """Seat 0 is to answer a Wild Draw Four, played on red from a hand with these other cards."""
    hands = ["green-1 green-2", " ".join(["wild-draw-four", *others])]
    return position(hands, "red-5", "wild-draw-four", "color:blue", *moves, to_move=1, **options)


def state_of(game, coach=None):
    return states_of_games(coach or Player(load("greedy")), [game])[0]
