"""The chances that hints and reviews give: of winning, and of a bluff."""

import numpy as np
import pytest

from benchmarks.strangers import Bluffer
from tests.analysis.positions import facing, state_of
from tests.players.test_champion_2 import decisions
from tests.records.games import EVERYTHING, played
from uno_agents import load
from uno_agents.analysis.bluffs import DrawFour, suspects_a_bluff
from uno_agents.analysis.move_values import appraise
from uno_agents.players.player import Player
from uno_agents.players.styles import OpponentModel
from uno_env import Game, Rules, ScriptedPlayer, layout
from uno_env.actions import CHALLENGE
from uno_env.cards import WILD_DRAW_FOUR

COACH = load("champion-2")


def chance_of_winning(games):
    return np.mean([each.means.max() for each in appraise(Player(COACH), list(games), 10)])


def chance_of_a_bluff(game, coach=COACH):
    return appraise(Player(coach), [game], 15)[0].bluff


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


@pytest.mark.parametrize(
    ("bluff", "caught", "scripted", "is_firm"),
    [(0.9, 0, 0, True), (0.9, 0, 0.8, False), (0.5, 0, 0, False), (0.5, 1, 0.8, True),
     (0.1, 3, 0, False), (None, 3, 0, False)],
)  # fmt: skip
def test_a_plain_player_is_told_to_challenge_only_on_firm_grounds(bluff, caught, scripted, is_firm):
    state, model = (
        state_of(facing(["blue-1", "blue-2"])),
        OpponentModel(None, np.array([[scripted]])),
    )
    state = state._replace(challenges=(caught, 0), roots=state.roots._replace(model=model))
    assert suspects_a_bluff(state, bluff) == is_firm


class BlindBluffer:
    """Plays a Wild Draw Four whenever it can, names any color, and cannot tell its chances."""

    def act(self, observations, masks, rng):
        casual = ScriptedPlayer("casual").act(observations, masks, rng)
        return np.where(masks[:, WILD_DRAW_FOUR], WILD_DRAW_FOUR, casual)


def test_the_chance_of_a_bluff_follows_how_the_coach_plays():
    def bluff(coach, game):
        return appraise(Player(coach), [game], 200)[0].bluff

    three = facing(["blue-1", "blue-2", "blue-3"])
    # 24 of the 104 unseen cards are red.
    assert bluff(BlindBluffer(), three) == pytest.approx(
        1 - 80 * 79 * 78 / (104 * 103 * 102), abs=0.05
    )
    assert bluff(load("greedy"), three) < 0.005
    # The two cards for being caught came after the verdict.
    caught = facing(["blue-1"], "pass", "catch")
    assert bluff(BlindBluffer(), caught) == pytest.approx(24 / 104, abs=0.05)


@pytest.mark.parametrize("rules", [Rules(hand_size=15), EVERYTHING, Rules.preset("small")], ids=str)
def test_deals_for_a_challenge_show_the_seat_the_table_that_it_sees(rules):
    games = [
        game
        for seed in range(12)
        for game in played(rules, seed).positions()
        if game.phase == "challenge" and DrawFour.faced_in(state_of(game))
    ]
    assert games
    for game in games:
        dealt, masks = DrawFour.faced_in(state_of(game)).deal(np.arange(3), events=False).observe()
        seen, mask = game.observe(game.to_move)
        assert (masks == mask).all()
        for name in ("hand", "unseen", "top", "color", "previous_color", "hand_sizes", "known"):
            assert (layout.FIELDS[name].of(dealt) == layout.FIELDS[name].of(seen)).all(), name


def test_deals_for_a_challenge_repeat_a_forced_card_and_a_catch_by_a_later_seat():
    rules = Rules(players=3, forced_play=True)
    hands = [["green-1", "green-2"], ["green-3", "green-4"], ["wild-draw-four", "blue-1"]]
    game = Game.from_position(rules, hands, "red-5", to_move=2, seed=0)
    for move in ("wild-draw-four", "color:blue", "pass", "pass", "catch"):
        game.step(move)
    dealt = DrawFour.faced_in(state_of(game)).deal(np.arange(20), events=True)
    for each in map(dealt.game, range(20)):
        assert (each.phase, each.hand_sizes) == ("challenge", [2, 2, 3])
        assert [e.seat for e in each.public_history() if e.kind == "catch"] == [1]
