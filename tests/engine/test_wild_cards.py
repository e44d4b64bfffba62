"""Rules 12 to 15."""

import functools

import pytest

from tests.engine.positions import (
    all_cards_but,
    custom,
    decision,
    holds,
    names,
    offers,
    play,
    position,
    view,
)

barbie = functools.partial(position, rules="barbie", top="p5")
FOUR_HANDS = ("custom1 b1 b2", "y1 y2", "g1 g2 g3", "r1 r2")
SKIP, REVERSE, ROTATE = ({"effect": name} for name in ("skip", "reverse", "rotate-hands"))


def draw(who, count=1):
    return {"effect": "draw", "who": who, "count": count}


def test_rule_12_the_others_replace_the_named_color_and_keep_the_replacements():
    game = barbie("pwtm b1 b2", "b3 b+2 y1", "g1 g2", "brev y2", pile="b9 y8 y9")
    play(game, "pwtm color:blue")
    assert all(holds(game, *each) for each in enumerate(["b1 b2", "y1 b9 y8", "g1 g2", "y2 y9"]))
    assert (game.top, game.discard_pile_size) == ("wild-played-with-too-much", 5)
    assert (decision(game), game.direction) == ((1, "play"), 1)
    assert offers(game, "b9 draw")


def test_rule_12_goes_in_turn_order():
    game = barbie("pwtm b1 b2", "b3 y1", "b4 y2", pile="g8 g9", direction=-1)
    play(game, "pwtm color:blue")
    assert holds(game, 2, "y2 g8")
    assert holds(game, 1, "y1 g9")


def test_rule_12_emptying_a_hand_does_not_win():
    game = play(barbie("pwtm b1 b2", "b3 b4", pile="g8 g9"), "pwtm color:blue")
    assert holds(game, 1, "g8 g9")
    assert (game.winner, decision(game)) == (None, (1, "play"))


def test_rule_12_with_empty_piles_the_discards_come_back():
    game = barbie("pwtm y1 y2", all_cards_but("pwtm y1 y2 p5", "barbie"))
    play(game, "pwtm color:blue")
    assert (game.hand_sizes, game.draw_pile_size, game.discard_pile_size) == ([2, 108], 1, 1)


@pytest.mark.parametrize(("direction", "following"), [(1, 1), (-1, 3)])
def test_rule_13_swaps_whole_hands_and_targets_count_clockwise(direction, following):
    hands = ("swap b1 b2", "y1 y2 y3", "g1 g2", "r1 r2")
    game = play(position(*hands, rules="classic-swap", direction=direction), "swap color:green")
    assert decision(game) == (0, "target")
    assert offers(game, "target:1 target:2 target:3")
    play(game, "target:1")
    assert all(holds(game, *each) for each in enumerate(["y1 y2 y3", "b1 b2", "g1 g2", "r1 r2"]))
    assert (decision(game), game.color) == ((following, "play"), "green")


def test_rule_13_a_single_opponent_is_still_a_decision():
    game = play(position("swap b1 b2", "y1 y2", rules="classic-swap"), "swap color:green")
    assert offers(game, "target:1")


@pytest.mark.parametrize(("direction", "following"), [(1, 2), (-1, 0)])
def test_rule_14_deals_all_hands_clockwise_and_then_asks_the_color(direction, following):
    hands = ("y1 y2 y3 y4", "shuffle b1 b2", "g1")
    game = position(*hands, rules="classic-shuffle", to_move=1, direction=direction)
    pile_before = game.draw_pile_size
    play(game, "shuffle")
    assert (game.hand_sizes, decision(game)) == ([2, 2, 3], (1, "color"))
    cards = [card for seat in range(3) for card in game.hand(seat)]
    assert sorted(cards) == sorted(names(game, "y1 y2 y3 y4 b1 b2 g1"))
    play(game, "color:blue")
    assert (game.to_move, game.direction, game.draw_pile_size) == (
        following,
        direction,
        pile_before,
    )


def test_rule_15_a_blank_card_acts_as_a_wild():
    game = play(custom([], *FOUR_HANDS), "custom1 color:green")
    assert (decision(game), game.hand_sizes, game.color) == ((1, "play"), [2, 2, 3, 2], "green")


@pytest.mark.parametrize(
    ("who", "sizes"),
    [
        ("next", [2, 5, 3, 2]),
        ("others", [2, 5, 6, 5]),
        ("fewest", [2, 5, 3, 5]),
        ("most", [2, 2, 6, 2]),
    ],
)
def test_rule_15_draw_hits_those_meant_and_costs_no_turn(who, sizes):
    game = play(custom([draw(who, 3)], *FOUR_HANDS), "custom1 color:green")
    assert (game.hand_sizes, decision(game)) == (sizes, (1, "play"))


def test_rule_15_each_card_has_its_own_effects():
    cards = [[draw("next")], [], [draw("next", 10)]]
    game = play(position("custom3 b1 b2", "y1", custom_cards=cards), "custom3 color:red")
    assert game.hand_sizes == [2, 11]


def test_rule_15_one_target_is_asked_right_after_the_color_and_serves_the_whole_card():
    effects = [draw("next"), draw("chosen", 2), REVERSE, draw("chosen", 4)]
    game = play(custom(effects, *FOUR_HANDS), "custom1 color:green")
    assert (decision(game), game.hand_sizes) == ((0, "target"), [2, 2, 3, 2])
    assert play(game, "target:3").hand_sizes == [2, 3, 3, 8]


def test_rule_15_those_meant_are_worked_out_when_the_effect_is_reached():
    effects = [REVERSE, draw("next", 5), draw("most"), draw("fewest")]
    assert play(custom(effects, *FOUR_HANDS), "custom1 color:green").hand_sizes == [2, 3, 3, 8]


def test_rule_15_several_players_draw_in_turn_order():
    game = custom([REVERSE, draw("others")], *FOUR_HANDS, pile="b7 b8 b9")
    play(game, "custom1 color:green")
    assert [game.hand(seat)[-1] for seat in (3, 2, 1)] == ["blue-7", "blue-8", "blue-9"]


@pytest.mark.parametrize("effects", [[SKIP, REVERSE], [REVERSE, SKIP, SKIP]])
def test_rule_15_skip_passes_over_the_one_player_who_is_next_in_the_end(effects):
    game = play(custom(effects, *FOUR_HANDS, "r3 r4"), "custom1 color:green")
    assert decision(game) == (3, "play")


def test_rule_15_reverse_does_not_skip_with_two_players():
    game = play(custom([REVERSE], *FOUR_HANDS[:2]), "custom1 color:green")
    assert (decision(game), game.direction) == ((1, "play"), -1)


def test_rule_15_reveal_shows_hands_to_the_whole_table():
    game = play(custom([{"effect": "reveal", "who": "most"}], *FOUR_HANDS), "custom1 color:green")
    assert view(game, 1).known == {1: names(game, "g1 g2 g3"), 3: []}
    assert view(game, 3).known == {1: [], 3: names(game, "g1 g2 g3")}
    assert view(game, 0).fields["known_far"][0].tolist() == [0, 0, 3, 0, 0, 0]


def test_rule_15_replace_color_hits_only_those_meant():
    effects = [{"effect": "replace-color", "who": "next"}]
    game = custom(effects, "custom1 g1 g2", "g3 y1", "g4 y2", pile="b9")
    play(game, "custom1 color:green")
    assert all(holds(game, *each) for each in enumerate(["g1 g2", "b9 y1", "g4 y2"]))


@pytest.mark.parametrize("direction", [1, -1])
def test_rule_15_rotate_hands_moves_every_hand_in_the_direction_of_play(direction):
    game = play(custom([ROTATE], *FOUR_HANDS, direction=direction), "custom1 color:green")
    for seat, hand in enumerate(["b1 b2", *FOUR_HANDS[1:]]):
        assert holds(game, (seat + direction) % 4, hand)
