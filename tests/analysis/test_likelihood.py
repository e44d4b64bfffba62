import numpy as np
import pytest

from tests.engine.positions import play, position
from uno_agents import load
from uno_agents.analysis.likelihood import likelihoods, moves_in, replay
from uno_agents.players.player import Player
from uno_agents.players.runner import PlayerRunner
from uno_env import GameBatch, Rules
from uno_env.runner import PolicyRunner


def moves(*named):
    return [(seat, Rules().action_id(name)) for seat, name in named]


def deals(*hands, **rules):
    """Games that differ only in the hand of seat 1. A red 5 is on top."""
    games = [position("r1 y8 y9", hand, **rules) for hand in hands]
    return GameBatch.from_games(games, auto_reset=False)


class OnlyActs:
    act = load("random").act


def test_events_give_back_the_moves_that_caused_them():
    game = play(position("r1 r2 r3", "wild b4", pile="g9"), "r1 wild color:blue uno draw")
    assert moves_in(game.history(0), game.rules) == moves(
        (0, "r1"), (1, "wild"), (1, "color:blue"), (1, "uno"), (0, "draw")
    )


def test_a_replay_passes_a_private_decision_and_stops_at_an_impossible_move():
    games = deals("r2 b4 b6", "r2 r1 b6", "g2 b4 b6", jump_in=True)
    steps = list(replay(games, [moves((0, "r1"), (1, "r2"))]))
    r1, r2, passing = map(Rules().action_id, ("r1", "r2", "pass"))
    assert [step.actions.tolist() for step in steps] == [[r1] * 3, [r2, passing, -1], [r2]]
    assert [games.game(row).top for row in range(3)] == ["red-2", "red-2", "red-1"]


@pytest.mark.parametrize("runner_class", [PolicyRunner, PlayerRunner])
@pytest.mark.parametrize(("policy", "within"), [(load("random"), 1e-6), (OnlyActs(), 0.09)])
def test_a_move_is_less_likely_from_a_hand_with_more_choices(policy, within, runner_class):
    player, rng = Player(policy), np.random.default_rng(0)
    games = deals(*["r2 b4 b6", "r2 r4 r6", "g2 b4 b6"] * 400)
    for decisions in replay(games, [moves((0, "r1"), (1, "r2"))]):
        chances = likelihoods(player, runner_class(player, games), decisions, rng)
    # A random player may also draw.
    assert chances.reshape(-1, 3).mean(axis=0) == pytest.approx([1 / 2, 1 / 4, 0], abs=within)
