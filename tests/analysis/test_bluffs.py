"""The chances that hints and reviews give: of winning, and of a bluff."""

import numpy as np
import pytest

from benchmarks.strangers import Bluffer
from tests.players.test_champion_2 import decisions
from uno_agents import load
from uno_agents.analysis.move_values import appraise
from uno_agents.players.player import Player
from uno_env import Game, Rules, ScriptedPlayer
from uno_env.actions import CHALLENGE

COACH = load("champion-2")


def chance_of_winning(games):
    rng = np.random.default_rng(0)
    return np.mean(
        [appraise(Player(COACH), game, rng, 10).chances.mean(axis=1).max() for game in games]
    )


def chance_of_a_bluff(game, coach=COACH):
    return appraise(Player(coach), game, np.random.default_rng(0), 15).bluff


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(), Rules(target_score=500)], ids=str)
def test_an_opening_is_about_even(rules):
    assert 0.48 < chance_of_winning(Game(rules, seed) for seed in range(100)) < 0.56


def test_the_chance_of_winning_rises_once_the_opponent_has_shown_itself_weak():
    for _, batch, rows, *_ in decisions(ScriptedPlayer("casual"), Rules(), 60, 15):
        games = [*map(batch.game, rows)]
    assert chance_of_winning(games) > 0.7


def was_bluff(game):
    game = game.copy()
    game.step("challenge")
    return [e.kind for e in game.public_history() if e.kind in ("bluff", "honest")][-1] == "bluff"


def faced(opponent, rules, games, steps):
    """Each position in which `champion-2` may challenge."""
    return [
        batch.game(row)
        for _, batch, rows, seen, _, _ in decisions(opponent, rules, games, steps)
        for row in rows[seen[1][:, CHALLENGE] == 1]
    ]


@pytest.mark.slow
def test_the_coachs_own_bluffs_are_not_ruled_out():
    bluffs = [*filter(was_bluff, faced(load("champion-2"), Rules(), 1500, 60))]
    chances = np.array([*map(chance_of_a_bluff, bluffs)])
    assert len(bluffs) > 30
    assert np.count_nonzero(chances < 0.02) <= 1


@pytest.fixture(scope="module")
def late_in_a_match():
    rules = Rules(target_score=5000)
    return faced(Bluffer(rules), rules, 20, 500)[-60:]


@pytest.mark.slow
@pytest.mark.parametrize(("coach", "brier_score"), [("champion", 0.055), ("champion-2", 0.035)])
def test_a_coach_learns_from_verdicts_how_often_a_player_bluffs(
    coach, brier_score, late_in_a_match
):
    games, player = late_in_a_match, load(coach)
    errors = np.array([chance_of_a_bluff(game, player) - was_bluff(game) for game in games])
    assert abs(errors.mean()) < 0.05
    assert np.mean(errors**2) < brier_score


def test_a_script_that_has_just_drawn_the_card_is_seldom_suspected():
    games = [
        game
        for game in faced(Bluffer(Rules()), Rules(), 100, 40)
        if ("draw", 1) in [event[:2] for event in game.public_history()[-3:]]
    ]
    assert len(games) > 15
    assert not any(map(was_bluff, games))
    assert np.mean([*map(chance_of_a_bluff, games)]) < 0.05
