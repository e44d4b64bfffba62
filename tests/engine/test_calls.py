"""Rules 16 to 18."""

import pytest

from tests.engine.positions import custom, decision, holds, offers, play, position


def callers(game):
    seats = []
    while game.phase == "uno":
        seats.append(game.to_move)
        game.step("uno")
    return seats


def test_rule_16_a_play_that_leaves_one_card_owes_a_call():
    game = play(position("r1 b1", "y1"), "r1")
    assert decision(game) == (0, "uno")
    assert offers(game, "uno pass")
    assert decision(play(game, "uno")) == (1, "play")


def test_rule_16_drawing_and_playing_back_to_one_card_needs_a_new_call():
    assert callers(play(position("b1", "y1", pile="r9"), "draw r9")) == [0]


@pytest.mark.parametrize(
    ("own", "other", "owing"),
    [("b1", "y1 y2", [1]), ("b1 b2", "y1", [0]), ("b1", "y1", [0, 1]), ("b1 b2", "y1 y2", [])],
)
def test_rule_16_after_a_swap_only_those_who_were_handed_one_card_call(own, other, owing):
    game = position(f"swap {own}", other, "g1", rules="classic-swap")
    assert callers(play(game, "swap color:red target:1")) == owing


def test_rule_16_replacing_a_single_card_needs_no_new_call():
    game = position("pwtm b1 b2", "y1", top="p5", rules="barbie", pile="g1")
    assert callers(play(game, "pwtm color:yellow")) == []
    assert holds(game, 1, "g1")


def test_rule_16_a_moved_hand_that_has_grown_again_owes_nothing():
    effects = [{"effect": "rotate-hands"}, {"effect": "draw", "who": "next", "count": 1}]
    assert callers(play(custom(effects, "custom1 b1", "y1", "g1 g2"), "custom1 color:red")) == [2]


def test_rule_17_the_call_comes_after_the_color_and_the_effects():
    game = play(position("pwtm b1", "y1 y2", top="p5", rules="barbie", pile="g1 g2"), "pwtm")
    assert game.phase == "color"
    assert decision(play(game, "color:yellow")) == (0, "uno")
    assert holds(game, 1, "g1 g2")


def test_rule_17_the_call_comes_before_a_draw_two_is_drawn():
    game = play(position("r+2 b1", "y1"), "r+2")
    assert (decision(game), game.hand_sizes) == ((0, "uno"), [1, 1])
    assert play(game, "uno").hand_sizes == [1, 3]


def test_rule_17_the_call_comes_before_a_wild_draw_four_is_answered():
    game = play(position("+4 b1", "y1"), "+4 color:red")
    assert callers(game) == [0]
    assert decision(game) == (1, "challenge")


@pytest.mark.parametrize(("direction", "order"), [(1, [1, 2, 0]), (-1, [1, 0, 2])])
def test_rule_17_several_calls_go_in_turn_order_from_the_player(direction, order):
    turn = {"to_move": 1, "direction": direction}
    game = position("y1", "shuffle b1", "g1", rules="classic-shuffle", **turn)
    assert callers(play(game, "shuffle color:red")) == order


def test_rule_17_each_call_is_settled_before_the_next():
    game = position("swap b1", "y1", "g1 g2", rules="classic-swap")
    play(game, "swap color:red target:1 pass pass catch")
    assert (decision(game), game.hand_sizes) == ((1, "uno"), [3, 1, 2])
    assert decision(play(game, "pass")) == (2, "catch")


@pytest.mark.parametrize(("direction", "order"), [(1, [1, 2, 3]), (-1, [3, 2, 1])])
def test_rule_18_each_other_player_may_catch_once_and_then_the_player_is_safe(direction, order):
    game = play(position("r1 b1", "y1", "y2", "y3", direction=direction), "r1 pass")
    for seat in order:
        assert decision(game) == (seat, "catch")
        assert offers(game, "catch pass")
        play(game, "pass")
    assert (decision(game), game.hand_sizes[0]) == ((order[0], "play"), 1)
    assert offers(game, "y1 draw" if direction == 1 else "draw")


@pytest.mark.parametrize(
    ("options", "size"), [({}, 3), ({"uno_penalty": 0}, 1), ({"uno_penalty": 7}, 8)]
)
def test_rule_18_the_first_catch_costs_the_penalty(options, size):
    game = play(position("r1 b1", "y1", "y2", "y3", **options), "r1 pass pass catch")
    assert (game.hand_sizes, decision(game)) == ([size, 1, 1, 1], (1, "play"))


def test_a_caught_players_card_still_takes_effect():
    game = play(position("rskip b1", "y1", "y2"), "rskip pass catch")
    assert decision(game) == (2, "play")


def test_with_automatic_calls_nobody_is_asked():
    assert decision(play(position("r1 b1", "y1", uno_call="auto"), "r1")) == (1, "play")
