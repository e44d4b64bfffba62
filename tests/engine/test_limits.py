"""Games that would never end, and numbers that would outgrow the observation."""

import pytest

from tests.engine.positions import all_cards_but, decision, holds, play, position
from uno_env import Game, layout


def within_bounds(game):
    seats = range(game.rules.players)
    return all(
        ((o := game.observe(seat)[0]) >= 0).all() and (o <= layout.HIGHS).all() for seat in seats
    )


@pytest.mark.parametrize("players", [2, 10])
def test_players_who_only_ever_draw_empty_both_piles_and_are_cut_off(players):
    game, turns = Game("barbie", 0, players=players), 0
    while game.phase != "over":
        turns += game.phase == "play"
        game.step("draw" if game.phase == "play" else "pass")
    assert (turns, game.truncated, sum(game.hand_sizes)) == (5000, True, 111)
    assert (game.draw_pile_size, game.discard_pile_size) == (0, 1)
    assert within_bounds(game)


def test_sevens_that_catches_hand_back_for_ever_are_cut_off():
    options = {"seven_zero": True, "jump_in": True, "uno_penalty": 1}
    game = position("r7 b1", all_cards_but("r7 r7 b1"), top="r7", **options)
    for _ in range(101):
        play(game, "r7 target:1 pass catch")
    assert game.phase == "jump"
    assert play(game, "r7").truncated


def test_the_limit_on_jumps_starts_anew_with_each_turn():
    options = {"seven_zero": True, "jump_in": True, "uno_penalty": 1}
    game = position("r7 b1", all_cards_but("r7 r7 b1"), top="r7", **options)
    play(game, "r7 target:1 pass catch " * 101 + "pass")
    assert decision(game) == (1, "play")
    assert play(game, "r7 target:1 pass catch r7").phase == "target"


def test_a_stack_that_a_reshuffle_feeds_stays_within_the_observations_bounds():
    first, second = "r+2 y+2 g+2 b+2 +4 +4", "r+2 y+2 g+2 b+2 +4 +4 b1 b2"
    game = position(f"{first} b1", second, stacking="any", uno_penalty=100, rest="discard")
    play(game, "r+2 r+2 y+2 y+2 g+2 g+2 b+2 b+2" + " +4 color:red" * 3)
    play(game, "pass catch +4 color:red +4 color:red")
    assert game.pending_draw == 36
    assert within_bounds(game)
    assert holds(game, 1, "b1 b2")


def test_the_largest_hand_and_score_stay_within_the_observations_bounds():
    rules = {"swap_hands": 4, "shuffle_hands": 4, "played_with_too_much": 4, "target_score": 1}
    rules["custom_cards"] = [[{"effect": "rotate-hands"}] * 4] * 3
    game = play(position("r1", all_cards_but("r1 r5", rules), rules=rules), "r1")
    assert (game.hand_sizes, game.scores) == ([0, 121], [1874, 0])
    assert within_bounds(game)
