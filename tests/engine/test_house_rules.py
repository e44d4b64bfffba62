"""The house rules and their fine points. The referee checks their combinations."""

import pytest

from tests.engine.positions import all_cards_but, decision, holds, offers, play, position
from uno_env import Game

ANSWERS = "y+2 g+2 +4 r1"


@pytest.mark.parametrize(
    ("stacking", "attack", "legal"),
    [
        ("same", "r+2", "y+2 g+2 accept"),
        ("same", "+4 color:green", "+4 accept challenge"),
        ("any", "r+2", "y+2 g+2 +4 accept"),
        ("any", "+4 color:green", "g+2 +4 accept challenge"),
    ],
)
def test_stacking_which_cards_answer(stacking, attack, legal):
    game = play(position("r+2 +4 b1", ANSWERS, stacking=stacking), attack)
    assert decision(game) == (1, "challenge")
    assert offers(game, legal)


def test_stacking_passes_the_total_on():
    game = position("r+2 b1 b2", "+4 y1 y2", "g+2 g1 g2", "r1", stacking="any")
    play(game, "r+2 +4 color:green g+2")
    assert (decision(game), game.pending_draw) == ((3, "challenge"), 8)
    play(game, "accept")
    assert (game.hand_sizes, decision(game), game.pending_draw) == ([2, 2, 2, 9], (0, "play"), 0)


@pytest.mark.parametrize("attack", ["r+2", "+4 color:red"])
def test_stacking_asks_also_when_accept_is_the_only_action(attack):
    game = play(position("r+2 +4 b1", "y1", stacking="same", wild_draw_four="free"), attack)
    assert offers(game, "accept")


def test_stacking_judges_only_the_latest_card_and_an_answer_is_never_a_bluff():
    game = position("+4 r1 b1", "+4 g1 g2", "y1", stacking="same")
    play(game, "+4 color:green +4 color:blue challenge")
    assert (game.hand_sizes, decision(game)) == ([2, 2, 11], (0, "play"))


def test_stacking_a_bluffer_still_draws():
    game = play(position("+4 r1 b1", "+4 g1", stacking="same"), "+4 color:green challenge")
    assert (game.hand_sizes, decision(game)) == ([6, 2], (1, "play"))


def test_stacking_strict_does_not_mask_an_answer():
    game = position("r+2 b1 b2", "+4 r1", stacking="any", wild_draw_four="strict")
    assert offers(play(game, "r+2"), "+4 accept")


def test_stacking_a_last_card_passes_the_whole_total_on():
    game = play(position("r+2 b1 b2", "y+2", "y1", stacking="same"), "r+2 y+2")
    assert (game.winner, game.hand_sizes) == (1, [2, 0, 5])


def test_the_opening_card_can_be_neither_answered_nor_jumped_on():
    options = {"hand_size": 1, "stacking": "any", "jump_in": True}
    game = Game.from_deck("classic", ["y+2", "r+2", "r+2"], 0, **options)
    assert (game.hand_sizes, decision(game)) == ([3, 1], (1, "play"))


def test_draw_until_playable_stops_at_the_first_playable_card():
    game = play(position("b1", "y1", pile="b2 g3 g5 r9", draw_until_playable=True), "draw")
    assert holds(game, 0, "b1 b2 g3 g5")
    assert offers(game, "g5 pass")


def test_draw_until_playable_stops_when_no_cards_are_left():
    others = all_cards_but("b1 b2 b3 r5")
    game = play(position("b1", others, pile="b2", under="b3", draw_until_playable=True), "draw")
    assert holds(game, 0, "b1 b2 b3")
    assert decision(game) == (1, "play")


def test_draw_until_playable_goes_past_a_masked_card():
    options = {"draw_until_playable": True, "wild_draw_four": "strict"}
    assert offers(play(position("r1", "y1", pile="+4 r2", **options), "draw"), "r2 pass")


@pytest.mark.parametrize(
    ("hand", "legal"),
    [("r1 b1", "r1"), ("b1", "draw"), ("+4 b1", "+4"), ("+4 r1", "r1 +4"), ("+4 +4", "+4 draw")],
)
def test_forced_play_allows_a_draw_only_without_an_honest_card(hand, legal):
    assert offers(position(hand, "y1", forced_play=True, wilds_block_draw_four=True), legal)


@pytest.mark.parametrize(("drawn", "legal"), [("r9", "r9"), ("+4", "+4 pass")])
def test_forced_play_keeps_a_drawn_card_only_if_it_would_be_a_bluff(drawn, legal):
    game = position("+4 +4", "y1", pile=drawn, forced_play=True, wilds_block_draw_four=True)
    assert offers(play(game, "draw"), legal)


def test_seven_zero_a_seven_swaps_with_a_chosen_opponent():
    game = play(position("r7 b1 b2", "y1 y2", "g1 g2 g3", seven_zero=True), "r7 target:2")
    assert all(holds(game, *each) for each in enumerate(["g1 g2 g3", "y1 y2", "b1 b2"]))
    assert decision(game) == (1, "play")


@pytest.mark.parametrize("direction", [1, -1])
def test_seven_zero_a_zero_moves_every_hand_and_a_moved_single_card_is_called(direction):
    game = position("r0 b1", "y1 y2", "g1 g2", seven_zero=True, direction=direction)
    play(game, "r0")
    for seat, hand in enumerate(["b1", "y1 y2", "g1 g2"]):
        assert holds(game, (seat + direction) % 3, hand)
    assert decision(game) == (direction % 3, "uno")


@pytest.mark.parametrize("card", ["r7", "r0"])
def test_seven_zero_a_last_card_moves_no_hands(card):
    game = play(position(card, "y1 y2", seven_zero=True), card)
    assert (game.winner, game.hand_sizes) == (0, [0, 2])


def jump_table(card, own="b1 b2", **options):
    """Five seats, of which seats 0 and 3 hold `card`."""
    hands = (f"{card} {own}", "y1 y2", "g1 g2", f"{card} b3 b4", "y3 y4")
    return position(*hands, jump_in=True, **options)


@pytest.mark.parametrize(("action", "seat"), [("r1", 4), ("pass", 1)])
def test_jump_in_asks_only_the_holder_and_play_goes_on_from_a_jumper(action, seat):
    game = play(jump_table("r1"), "r1")
    assert decision(game) == (3, "jump")
    assert offers(game, "r1 pass")
    assert decision(play(game, action)) == (seat, "play")


@pytest.mark.parametrize(
    ("actions", "sizes", "seat"),
    [
        ("rskip rskip", [2, 2, 2, 2, 2], 0),
        ("rskip pass", [2, 2, 2, 3, 2], 2),
        ("r+2 r+2", [2, 2, 2, 2, 4], 0),
        ("r+2 pass", [2, 4, 2, 3, 2], 2),
        ("rrev rrev", [2, 2, 2, 2, 2], 4),
    ],
)
def test_jump_in_only_the_later_skip_or_draw_two_acts_but_both_reverses_do(actions, sizes, seat):
    game = play(jump_table(actions.split()[0]), actions)
    assert (game.hand_sizes, decision(game), game.direction) == (sizes, (seat, "play"), 1)


def test_a_reverse_changes_the_direction_before_any_call_or_jump():
    game = play(jump_table("rrev", own="b1"), "rrev")
    assert (decision(game), game.direction) == ((0, "uno"), -1)
    assert decision(play(game, "pass")) == (4, "catch")
    assert decision(play(game, "catch")) == (3, "jump")


def test_jump_in_on_a_draw_two_leaves_a_stacks_total_as_it_was():
    game = position("r+2 b1 b2", "y+2 y1 y2", "g1", "y+2 b3 b4", stacking="same", jump_in=True)
    play(game, "r+2 y+2 y+2")
    assert (decision(game), game.pending_draw) == ((0, "challenge"), 4)


@pytest.mark.parametrize(
    ("own", "other", "actions"),
    [("r1 r1 b1", "y1", "r1"), ("wild b1 b2", "wild", "wild color:red")],
)
def test_jump_in_not_on_ones_own_card_nor_on_a_wild(own, other, actions):
    assert decision(play(position(own, other, jump_in=True), actions)) == (1, "play")


def test_jump_in_can_win():
    assert play(position("r1 b1 b2", "y1", "r1", jump_in=True), "r1 r1").winner == 2


@pytest.mark.parametrize(
    ("hand", "legal"),
    [("r1", "r1 draw"), ("rskip", "draw"), ("wild", "draw"), ("rskip wild", "rskip wild draw")],
)
def test_finish_on_number_masks_any_other_last_card(hand, legal):
    assert offers(position(hand, "y1", finish_on_number=True), legal)


def test_finish_on_number_also_masks_an_answer_and_a_jump():
    options = {"finish_on_number": True, "stacking": "same", "jump_in": True}
    game = play(position("r+2 b1 b2", "r+2", **options), "r+2")
    assert offers(game, "accept")


@pytest.mark.parametrize(
    ("before", "after", "winner"),
    [
        ([0, 0, 0], [0, 9, 20], None),
        ([50, 91, 10], [50, 100, 30], 2),
        ([50, 90, 10], [50, 99, 30], None),
        ([30, 91, 10], [30, 100, 30], None),
        ([99, 90, 80], [99, 99, 100], None),
        ([10, 91, 80], [10, 100, 100], 0),
    ],
)
def test_lowest_scoring_the_lowest_total_wins_and_a_tie_plays_on(before, after, winner):
    game = position("r1", "y9", "yskip", scores=before, scoring="lowest", target_score=100)
    play(game, "r1")
    assert (game.scores, game.winner, game.phase == "over") == (after, winner, winner is not None)


def test_lowest_scoring_a_tie_above_the_lowest_total_does_not_matter():
    game = position(
        "r1", "y9", "y2", "y3", scores=[50, 41, 0, 99], scoring="lowest", target_score=100
    )
    assert play(game, "r1").winner == 2


def test_lowest_scoring_a_single_round_goes_to_the_player_who_went_out():
    game = play(position("y0", "r1", "y9", to_move=1, scoring="lowest"), "r1")
    assert (game.winner, game.scores) == (1, [0, 0, 9])
