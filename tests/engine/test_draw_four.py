"""Rules 9 to 11."""

import pytest

from tests.engine.positions import decision, holds, names, offers, play, position, view


def challenge_succeeds(game):
    return play(game, "challenge").to_move == 1


@pytest.mark.parametrize(
    ("rest", "wilds_block", "is_bluff"),
    [
        ("r1 b1", False, True),
        ("rskip b1", False, True),
        ("b5 b1", False, False),
        ("wild b1", False, False),
        ("+4 b1", False, False),
        ("r1 b1", True, True),
        ("b5 b1", True, False),
        ("wild b1", True, True),
        ("custom1 b1", True, True),
        ("+4 b1", True, True),
    ],
)
def test_rule_9_what_makes_a_bluff(rest, wilds_block, is_bluff):
    options = {"wilds_block_draw_four": wilds_block, "rules": "classic-swap"}
    game = play(position(f"+4 {rest}", "y1", "y2", **options), "+4 color:blue")
    assert challenge_succeeds(game) == is_bluff


def test_rule_9_a_matching_symbol_is_no_bluff():
    game = position("+4 bskip b1", "y1", "y2", top="rskip")
    assert not challenge_succeeds(play(game, "+4 color:red"))


@pytest.mark.parametrize(("color", "is_bluff"), [("blue", True), ("green", False)])
def test_rule_9_on_a_wild_card_the_named_color_counts(color, is_bluff):
    game = position("+4 b1 b2", "y1", "y2", top="wild", color=color)
    assert challenge_succeeds(play(game, "+4 color:red")) == is_bluff


@pytest.mark.parametrize(("hand", "is_bluff"), [("r1 b1", True), ("b2 b1", False)])
def test_rule_9_a_card_just_drawn_is_judged_on_the_whole_hand(hand, is_bluff):
    game = play(position(hand, "y1", "y2", pile="+4"), "draw +4 color:green")
    assert challenge_succeeds(game) == is_bluff


@pytest.mark.parametrize(
    ("rest", "answer", "sizes", "seat"),
    [
        ("b1", "accept", [2, 5, 1], 2),
        ("r1", "accept", [2, 5, 1], 2),
        ("b1", "challenge", [2, 7, 1], 2),
        ("r1", "challenge", [6, 1, 1], 1),
    ],
)
def test_rule_10_the_price_of_each_answer_and_the_color_stands(rest, answer, sizes, seat):
    game = play(position(f"+4 b2 {rest}", "y1", "y2"), "+4 color:green")
    assert decision(game) == (1, "challenge")
    assert offers(game, "accept challenge")
    play(game, answer)
    assert (game.hand_sizes, decision(game)) == (sizes, (seat, "play"))
    assert (game.top, game.color, game.pending_draw) == ("wild-draw-four", "green", 0)


@pytest.mark.parametrize("rest", ["r1 b2", "b1 b2"])
def test_rule_11_only_the_challenger_sees_the_hand_and_before_the_penalty(rest):
    game = play(position(f"+4 {rest}", "y1", "y2"), "+4 color:green challenge")
    assert view(game, 1).known[2] == names(game, rest)
    assert view(game, 2).known == {1: [], 2: []}


def test_rule_11_accepting_shows_nothing():
    game = play(position("+4 r1 b2", "y1", "y2"), "+4 color:green accept")
    assert view(game, 1).known == {1: [], 2: []}


@pytest.mark.parametrize("setting", ["strict", "free"])
def test_only_the_setting_challenge_offers_a_challenge(setting):
    game = play(position("+4 b1 b2", "y1", "y2", wild_draw_four=setting), "+4 color:green")
    assert (game.hand_sizes, decision(game)) == ([2, 5, 1], (2, "play"))


@pytest.mark.parametrize(("setting", "legal"), [("strict", "r1 draw"), ("free", "r1 +4 draw")])
def test_strict_masks_a_bluff_out_and_free_does_not(setting, legal):
    assert offers(position("+4 r1", "y1", wild_draw_four=setting), legal)


def test_a_masked_card_is_not_playable_when_just_drawn():
    game = play(position("r1 b1", "y1", pile="+4", wild_draw_four="strict"), "draw")
    assert holds(game, 0, "r1 b1 +4")
    assert decision(game) == (1, "play")


@pytest.mark.parametrize(("hand", "legal"), [("+4 +4 b1", "+4 draw"), ("+4 +4 wild", "wild draw")])
def test_strict_does_not_mask_a_wild_draw_four_merely_for_a_second_one(hand, legal):
    assert offers(position(hand, "y1", wild_draw_four="strict", wilds_block_draw_four=True), legal)
