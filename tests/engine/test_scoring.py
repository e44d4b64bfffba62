"""Rules 19 to 22."""

import pytest

from tests.engine.positions import decision, holds, play, position, view
from uno_env import Game, Rules

EVERY_CARD = Rules.preset(
    played_with_too_much=1,
    swap_hands=1,
    shuffle_hands=1,
    custom_cards=[[{"effect": "draw", "who": "next", "count": 5}], [], []],
)


@pytest.mark.parametrize("card", ["r1", "rskip", "wild", "swap", "shuffle", "pwtm", "custom1"])
def test_rule_19_the_last_card_wins_at_once(card):
    game = play(position(card, "r2 y3", rules=EVERY_CARD), card)
    assert (game.phase, game.winner, game.truncated, game.legal_actions()) == ("over", 0, False, [])
    assert (game.hand(0), game.scores, game.color) == ([], [5, 0], "red")
    assert holds(game, 1, "r2 y3")


@pytest.mark.parametrize(
    ("card", "sizes", "score"), [("r+2", [0, 1, 3], 33), ("+4", [0, 1, 5], 103)]
)
def test_rule_19_a_last_draw_card_is_drawn_unchallenged_and_counts(card, sizes, score):
    game = play(position(card, "y1", "y3", pile="b9 bskip wild brev", direction=-1), card)
    assert (game.winner, game.hand_sizes, game.scores) == (0, sizes, [score, 0, 0])


def test_rule_20_the_example_makes_228():
    game = position("p1", "y1 g8 b9 y+2", "grev bskip wild +4 pwtm", top="p5", rules="barbie")
    assert play(game, "p1").scores == [228, 0, 0]


@pytest.mark.parametrize(
    ("cards", "points"),
    [
        *((f"r{number} y{number} g{number} b{number}", number) for number in range(10)),
        ("rskip yrev g+2 bskip", 20),
        ("wild +4 pwtm", 50),
        ("swap shuffle custom1 custom2 custom3", 40),
    ],
)
def test_rule_20_the_value_of_each_card(cards, points):
    for card in cards.split():
        assert play(position("wild", card, rules=EVERY_CARD), "wild").scores == [points, 0]


@pytest.mark.parametrize(("before", "winner"), [(490, None), (491, 0), (499, 0)])
def test_rule_21_the_first_to_reach_the_target_wins(before, winner):
    game = play(position("r1", "y9", scores=[before, 499], target_score=500), "r1")
    assert (game.winner, game.scores, game.rounds) == (winner, [before + 9, 499], 1)
    assert (game.phase == "over") == (winner == 0)


def test_rule_21_the_deal_moves_one_seat_clockwise_and_play_starts_clockwise():
    options = {"target_score": 500, "opening": "number", "first_player": 1}
    game = play(position("r1", "y9", "y8", direction=-1, **options), "r1")
    assert (decision(game), game.direction, game.hand_sizes) == ((2, "play"), 1, [7, 7, 7])


def test_rule_21_the_deal_goes_round_the_table():
    game = Game("barbie", 0, players=3, hand_size=1, target_score=10_000)
    starters = {}
    while game.rounds < 5:
        starters.setdefault(game.rounds, game.to_move)
        game.step(game.legal_actions()[0])
    assert list(starters.values()) == [0, 1, 2, 0, 1]


def test_rule_22_a_round_that_would_pass_max_turns_is_cut_off():
    game = play(position("r1 r2 b1 b2", "r3 y1 y2", max_turns=3), "r1 r3")
    assert decision(game) == (0, "play")
    play(game, "r2")
    assert (game.phase, game.truncated, game.winner, game.scores) == ("over", True, None, [0, 0])
    assert view(game, 0).phase == "over"


def test_rule_22_only_play_phases_count():
    game = position("b1", "y1", pile="+4", max_turns=2)
    assert decision(play(game, "draw +4 color:red pass catch accept")) == (0, "play")


def test_rule_22_the_last_turn_may_still_win():
    assert play(position("r1", "y1", max_turns=1), "r1").winner == 0


def test_rule_22_each_round_counts_anew_and_a_truncated_match_keeps_its_scores():
    game = play(position("r1", "y9", max_turns=1, target_score=500, opening="number"), "r1")
    assert game.phase == "play"
    play(game, "draw")
    if game.phase == "drawn":
        play(game, "pass")
    assert (game.truncated, game.scores) == (True, [9, 0])
