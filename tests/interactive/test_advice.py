import re

import pytest

from uno_agents.interactive.advice import described_game, read_cards
from uno_env import Rules, UnoError, decode_observation


def advise(uno, hand="red 5, blue skip, wild", top="blue 7", opponents="3,6", *more):
    position = ["--hand", hand, "--top", top, "--opponents", opponents]
    return uno("advise", *position, "--coach", "greedy", "--deals", "200", *more)


def ranking(output):
    return [
        (move, float(share)) for move, share in re.findall(r"(?m)^. +(.+?) +([\d.]+)% ±", output)
    ]


@pytest.mark.parametrize(
    ("text", "cards"),
    [
        ("R5, blue +2, Wild Draw 4", ["red-5", "blue-draw-two", "wild-draw-four"]),
        (" R5 b7  W;green skip, ", ["red-5", "blue-7", "wild", "green-skip"]),
        ("Wild +4", ["wild-draw-four"]),
    ],
)
def test_cards_are_read_as_people_type_them(text, cards):
    assert read_cards(Rules(), text) == cards


def test_an_ambiguous_list_is_not_guessed_at():
    with pytest.raises(UnoError, match="Put commas between cards"):
        read_cards(Rules(), "R5 Wild +4")


def test_the_position_is_the_one_described():
    rules = Rules(players=3, target_score=200)
    game = described_game(rules, ["red-5"], "wild", "Blue", [3, 6], ["red-0"], [0, 100, 20])
    view = decode_observation(game.observe(0)[0])
    assert (view.hand, view.top, view.color, view.hand_sizes) == (
        ["red-5"],
        "wild",
        "blue",
        [1, 3, 6],
    )
    assert view.fields["unseen"][rules.card_id("red-0")] == 0
    assert game.scores == [0, 100, 20]


def test_every_legal_move_is_ranked_and_the_seed_fixes_the_answer(uno):
    status, output = advise(uno)
    moves, chances = zip(*ranking(output), strict=True)
    assert status == 0
    assert {move.split(",")[0] for move in moves} == {"blue Skip", "Wild", "draw"}
    assert list(chances) == sorted(chances, reverse=True)
    assert ranking(advise(uno)[1]) == ranking(output)


def test_a_sure_win_comes_first(uno):
    _, output = advise(uno, "blue skip, blue 1", "blue 7", "1")
    (best, chance), (_, second), _ = ranking(output)
    assert (best, chance) == ("blue Skip", 100.0)
    assert second < 95


def test_a_wild_card_comes_with_its_color(uno):
    _, output = advise(uno, "wild, green 1, green 2", "blue 7", "4")
    assert "Wild, name green" in dict(ranking(output))


@pytest.mark.parametrize(
    ("position", "message"),
    [
        (["red 0", "red 0"], "The deck holds 1 of red-0, but 2 are named"),
        (["red 5", "wild"], "--color blue"),
        (["red 5", "blue 7", "3", "--color", "red"], "cannot be red"),
        (["pink 5"], "Did you mean 'red-5'"),
        (["wild swap hands"], "The deck holds 0 of wild-swap-hands"),
        ([" , "], "hand is empty"),
        (["red 5", "blue 7", "3,0"], "an opponent's cards must be"),
        (["red 5", "blue 7", "60,60"], "cannot hold 120 cards"),
        (["red 5", "blue 7", "three"], "--opponents takes whole numbers"),
        (["red 5", "blue 7", "1," * 10], "number of opponents must be"),
        (["red 5", "blue 7", "3", "--scores", "1,2"], "only in a match"),
    ],
)
def test_an_impossible_position_is_explained(uno, position, message):
    status, output = advise(uno, *position)
    assert status == 2
    assert message in output
