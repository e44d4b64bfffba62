"""Rules 1 to 3."""

from collections import Counter

import pytest

from tests.engine.positions import decision, holds, offers, play
from uno_env import Game, Rules

SIX_CARDS = ["y1", "y2", "y3", "g1", "g2", "g3"]
SEEDS = range(40)


def opened_on(cards, rules="classic", seed=0, **options):
    """Three players with two cards each, and `cards` next in the deck."""
    return Game.from_deck(rules, SIX_CARDS + cards.split(), seed, players=3, hand_size=2, **options)


def test_rule_1_deals_one_card_at_a_time_clockwise_from_the_first_player():
    game = opened_on("r5", first_player=1)
    assert [game.hand(seat) for seat in (1, 2, 0)] == [
        [f"yellow-{number}", f"green-{number}"] for number in (1, 2, 3)
    ]
    assert (game.top, game.color, game.direction, decision(game)) == (
        "red-5",
        "red",
        1,
        (1, "play"),
    )
    assert (game.draw_pile_size, game.discard_pile_size) == (101, 1)


@pytest.mark.parametrize("players", range(2, 11))
def test_rule_1_deals_seven_cards_to_each_seat(players):
    assert Game("barbie", 0, players=players).hand_sizes == [7] * players


def test_a_random_first_player_is_each_seat_about_as_often():
    rules = Rules.preset("barbie", players=4, first_player="random")
    firsts = Counter(Game(rules, seed).to_move for seed in range(800))
    assert all(160 < firsts[seat] < 240 for seat in range(4))


def test_rule_2_turns_up_cards_until_a_number_and_the_ignored_ones_do_nothing():
    game = opened_on("b+2 +4 brev bskip wild g7", "barbie")
    assert (game.top, game.color, game.direction) == ("green-7", "green", 1)
    assert (decision(game), game.hand_sizes, game.discard_pile_size) == ((0, "play"), [2] * 3, 6)


def test_rule_2_deals_again_when_the_pile_holds_no_number():
    rules = Rules.preset("barbie", hand_size=38)
    deck = [rules.actions[card] for card, n in enumerate(rules.deck) for _ in range(n)]
    game = Game.from_deck(rules, [card for card in deck if card[-1].isdigit()], seed=0)
    assert game.top[-1].isdigit()
    assert game.hand_sizes == [38, 38]
    assert not all(card[-1].isdigit() for card in game.hand(0))
    assert game.draw_pile_size + game.discard_pile_size == 36


def test_rule_3_an_opening_skip_costs_the_first_player_the_turn():
    assert decision(opened_on("rskip")) == (1, "play")


def test_rule_3_an_opening_draw_two_costs_the_first_player_two_cards_and_the_turn():
    game = opened_on("r+2 b8 b9")
    assert decision(game) == (1, "play")
    assert holds(game, 0, "y1 g1 b8 b9")


@pytest.mark.parametrize(("first", "dealer"), [(0, 2), (1, 0)])
def test_rule_3_after_an_opening_reverse_the_dealer_plays_counterclockwise(first, dealer):
    game = opened_on("rrev", first_player=first)
    assert (decision(game), game.direction) == ((dealer, "play"), -1)


def test_rule_3_after_an_opening_reverse_the_dealer_of_two_plays_first():
    assert decision(Game.from_deck("classic", ["y1", "y2", "rrev"], 0, hand_size=1)) == (1, "play")


def test_rule_3_an_opening_wild_draw_four_is_shuffled_back():
    games = [opened_on("+4 b8", seed=seed) for seed in SEEDS]
    assert len({game.top for game in games}) > 10
    for game in games:
        assert game.top != "wild-draw-four"
        assert game.discard_pile_size == 1
        assert game.draw_pile_size + sum(game.hand_sizes) == 107


@pytest.mark.parametrize("card", ["wild", "shuffle", "pwtm", "custom1"])
def test_rule_3_on_an_opening_wild_card_the_first_player_names_the_color_and_plays(card):
    effects = [{"effect": "draw", "who": "others", "count": 2}, {"effect": "skip"}]
    game = opened_on(card, "classic-shuffle", played_with_too_much=1, custom_cards=[effects])
    assert (decision(game), game.color) == ((0, "color"), None)
    play(game, "color:green")
    assert (decision(game), game.color) == ((0, "play"), "green")
    assert all(holds(game, seat, f"y{seat + 1} g{seat + 1}") for seat in range(3))


def test_rule_3_with_reshuffle_an_opening_wild_goes_back_too():
    tops = {opened_on("wild", seed=seed, opening_wild="reshuffle").top for seed in SEEDS}
    assert len(tops) > 10
    assert not tops & {"wild", "wild-draw-four"}


def test_rule_3_reshuffle_spares_the_other_wild_cards():
    assert opened_on("custom1", "classic-swap", opening_wild="reshuffle").top == "wild-custom-1"


def test_rule_3_an_opening_swap_hands_swaps_and_ends_the_first_turn():
    game = play(opened_on("swap", "classic-swap"), "color:blue")
    assert offers(game, "target:1 target:2")
    play(game, "target:2")
    assert holds(game, 0, "y3 g3")
    assert holds(game, 2, "y1 g1")
    assert (decision(game), game.color) == ((1, "play"), "blue")
