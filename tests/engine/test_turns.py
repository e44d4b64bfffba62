"""Rules 4 to 8."""

import pytest

from tests.engine.positions import all_cards_but, decision, holds, offers, play, position


def test_rule_4_a_card_matches_by_color_or_number_or_is_wild():
    game = position("r1 rskip b5 b6 gskip wild +4", "y1")
    assert offers(game, "r1 rskip b5 wild +4 draw")


def test_rule_4_an_action_card_matches_by_symbol():
    assert offers(position("bskip brev b+2 b5", "y1", top="rskip"), "bskip draw")


def test_rule_4_one_card_is_played_per_turn():
    game = play(position("r1 r1 r2", "y1"), "r1")
    assert decision(game) == (1, "play")
    assert holds(game, 0, "r1 r2")


def test_rule_4_a_wild_top_card_is_matched_only_by_its_color_or_a_wild_card():
    game = position("r0 b0 b+2 g3 wild", "y1", top="wild", color="green")
    assert offers(game, "g3 wild draw")


def test_rule_5_a_player_may_draw_with_a_playable_card_and_an_unplayable_draw_ends_the_turn():
    game = play(position("r1 r2", "y1", pile="b9"), "draw")
    assert holds(game, 0, "r1 r2 b9")
    assert decision(game) == (1, "play")


@pytest.mark.parametrize(("action", "top", "size"), [("b5", "blue-5", 2), ("pass", "red-5", 3)])
def test_rule_5_a_playable_drawn_card_is_played_or_kept(action, top, size):
    game = play(position("r1 r2", "y1", pile="b5"), "draw")
    assert decision(game) == (0, "drawn")
    assert offers(game, "b5 pass")
    play(game, action)
    assert (game.top, game.hand_sizes[0], decision(game)) == (top, size, (1, "play"))


def test_rule_6_all_discards_but_the_top_one_become_the_draw_pile():
    game = position("b1 b2", "y1", rest="discard")
    assert (game.draw_pile_size, game.discard_pile_size) == (0, 105)
    play(game, "draw")
    assert (game.draw_pile_size, game.discard_pile_size, game.top) == (103, 1, "red-5")


def test_rule_6_the_reshuffle_waits_until_a_card_must_be_drawn():
    game = play(position("b1 b2", "y1", pile="b9", rest="discard"), "draw")
    assert (game.draw_pile_size, game.discard_pile_size) == (0, 104)


def test_rule_6_a_reshuffled_wild_card_has_no_color():
    game = position("b1 b2", all_cards_but("b1 b2 r5 wild"), under="wild")
    play(game, "draw wild")
    assert offers(game, "color:red color:yellow color:green color:blue")


def test_rule_6_a_player_draws_what_there_is():
    game = position("r+2 b1 b2", "y1", all_cards_but("r+2 b1 b2 y1 r5"))
    play(game, "r+2")
    assert holds(game, 1, "y1 r5")
    assert (decision(game), game.top) == ((2, "play"), "red-draw-two")


@pytest.mark.parametrize(("direction", "seat"), [(1, 2), (-1, 3)])
def test_rule_7_a_skip_passes_over_the_next_player(direction, seat):
    game = position("rskip b1 b2", "y1", "y2", "y3", "y4", direction=direction)
    assert decision(play(game, "rskip")) == (seat, "play")


@pytest.mark.parametrize(("direction", "seat"), [(1, 2), (-1, 1)])
def test_rule_7_a_reverse_changes_the_direction(direction, seat):
    game = play(position("rrev b1 b2", "y1", "y2", direction=direction), "rrev")
    assert (decision(game), game.direction) == ((seat, "play"), -direction)


@pytest.mark.parametrize(("skips", "seat"), [(True, 0), (False, 1)])
def test_rule_7_with_two_players_a_reverse_skips_unless_that_is_turned_off(skips, seat):
    game = play(position("rrev b1 b2", "y1", two_player_reverse_skips=skips), "rrev")
    assert (decision(game), game.direction) == ((seat, "play"), -1)


def test_rule_7_a_draw_two_costs_two_cards_and_the_turn_and_cannot_be_answered():
    game = play(position("r+2 b1 b2", "y+2", "y2", pile="r8 r9"), "r+2")
    assert holds(game, 1, "y+2 r8 r9")
    assert decision(game) == (2, "play")


@pytest.mark.parametrize("color", ["red", "yellow", "green", "blue"])
def test_rule_8_any_color_may_be_named_after_a_wild(color):
    game = play(position("wild r1 b2", "y1"), "wild")
    assert decision(game) == (0, "color")
    play(game, f"color:{color}")
    assert (game.color, game.top, decision(game)) == (color, "wild", (1, "play"))


@pytest.mark.parametrize("card", ["+4", "pwtm", "swap", "shuffle", "custom1"])
def test_rule_8_every_wild_card_is_followed_by_a_color(card):
    extras = {"swap_hands": 1, "shuffle_hands": 1, "custom_cards": [[]]}
    game = play(position(f"{card} b1 b2", "y1", top="p5", rules="barbie", **extras), card)
    assert decision(game) == (0, "color")
    assert offers(game, "color:pink color:yellow color:green color:blue")
