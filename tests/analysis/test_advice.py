import json
import re

import pytest

from uno_agents.analysis.described import Description, described_position, read_cards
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
        ("red 5, +4 wild", ["red-5", "wild-draw-four"]),
        ("RED THREE, red plus 2 and blue reverse card", ["red-3", "red-draw-two", "blue-reverse"]),
        (
            "g-wild_draw_4 r-wild y-draw_2 g-4",
            ["wild-draw-four", "wild", "yellow-draw-two", "green-4"],
        ),
        ("wild card, plus four, swap wild", ["wild", "wild-draw-four", "wild-swap-hands"]),
    ],
)
def test_cards_are_read_as_people_type_them(text, cards):
    assert read_cards(Rules(), text) == cards


def test_an_ambiguous_list_is_not_guessed_at():
    with pytest.raises(UnoError, match="Put commas between cards"):
        read_cards(Rules(), "R5 Wild +4")


def test_the_position_is_the_one_described():
    rules = Rules(players=3, target_score=200)
    told = Description(["red-5"], "wild", [3, 6], "blue", ["red-0"], [0, 100, 20])
    game = described_position(rules, told).game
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


@pytest.mark.parametrize(
    ("opponents", "flags", "within"),
    [("7", "", 3), ("7,7,7", "--set scoring=partners", 3), ("7", "--set target_score=500", 4)],
)
def test_unknown_opponents_are_taken_to_be_as_strong_as_the_coach(uno, opponents, flags, within):
    position = "R5 R8 B2 G7 G1 Y3 W", "blue 7", opponents, *flags.split()
    first, second = (
        ranking(advise(uno, *position, "--coach", coach)[1])[0][1]
        for coach in ("champion", "champion-2")
    )
    assert second == pytest.approx(first, abs=within)


def test_a_sure_win_comes_first(uno):
    _, output = advise(uno, "blue skip, blue 1", "blue 7", "1")
    (best, chance), (_, second), _ = ranking(output)
    assert (best, chance) == ("blue Skip", 100.0)
    assert second < 95


def test_advice_gives_its_reason_and_what_the_next_player_is_believed_to_hold(uno):
    _, output = advise(uno, "blue skip, blue 1", "blue 7", "1")
    assert "Play the blue Skip. By playing the blue Skip you go out before an opponent" in output
    assert "What greedy believes the next player holds (opponent 1):" in output
    shares = map(int, re.findall(r"(\d+)%", re.search("chance of any.*", output)[0]))
    assert sum(shares) == pytest.approx(100, abs=3)  # it holds one card


@pytest.mark.slow
def test_a_challenge_that_only_the_coach_gains_by_is_not_advised(uno):
    position = "R5 G2 G7 Y3 B4", "+4", "6", "--color=b", "--facing=4", "--previous-color=red"
    advice = json.loads(advise(uno, *position, "--coach=champion-2", "--deals=500", "--json")[1])
    assert [move["action"] for move in advice["moves"]] == ["challenge", "accept"]
    assert (advice["advised"], advice["words"]) == ("accept", "Accept the 4 cards.")
    assert re.fullmatch(
        r"A bluff is .*% likely, and a failed challenge costs 6 cards.", advice["reason"]
    )
    assert "rests on remembering the hand" in advice["caveat"]


def test_a_wild_card_comes_with_its_color(uno):
    _, output = advise(uno, "wild, green 1, green 2", "blue 7", "4")
    assert "Wild, name green" in dict(ranking(output))


COLORS = {"red", "yellow", "green", "blue"}
SEATS = {"opponent 1", "opponent 2", "opponent 3"}


@pytest.mark.parametrize(
    ("top", "flags", "moves"),
    [
        ("+4", "--color b --facing 4 --previous-color red", {"challenge", "accept and draw 4"}),
        (
            "g-wild_draw_4",
            "--facing 10 --set stacking=any",
            {"challenge", "accept and draw 10", "green Draw Two"},
        ),
        ("red +2", "--facing 6 --set stacking=any", {"accept and draw 6", "green Draw Two"}),
        ("wild", "--played", COLORS),
        ("+4", "--played --set wild_draw_four=strict", COLORS),
        ("shuffle hands", "--played --rules classic-shuffle", COLORS),
        ("swap hands", "--played --color red --rules classic-swap", SEATS),
        ("red 7", "--played --set seven_zero=true", SEATS),
        ("blue 7", "--drawn B1", {"blue 1", "keep it"}),
        ("red 5", "--after 2 --set jump_in=true", {"red 5", "wait"}),
        ("blue reverse", "--after 2", {"catch", "let it go"}),
    ],
)
def test_every_phase_gets_advice(uno, top, flags, moves):
    status, output = advise(uno, "R5, G+2", top, "3,1,6", *flags.split(), "--deals", "8")
    assert (status, set(dict(ranking(output)))) == (0, moves)
    assert ("A bluff is " in output) == ("--previous-color" in flags)


@pytest.mark.parametrize(
    "question", [{"facing": 8}, {"played": True, "top": "red-reverse"}], ids=str
)
def test_the_moves_that_lead_up_to_a_question_leave_the_position_as_described(question):
    told = Description(**{"hand": ["red-5"], "top": "red-draw-two", "opponents": [1, 6]} | question)
    game = described_position(Rules(players=3, stacking="same"), told).game
    assert (game.hand(0), game.hand_sizes, game.top) == (["red-5"], [1, 1, 6], told.top)
    assert (game.to_move, game.direction, game.pending_draw) == (0, 1, told.facing or 0)


def test_the_best_color_and_the_best_swap_are_found(uno):
    assert ranking(advise(uno, "G1, G2", "wild", "2", "--played")[1])[0][0] == "green"
    swap = "--played", "--set", "seven_zero=true"
    assert ranking(advise(uno, "G1 G2 Y3 B4", "R7", "9,1,9", *swap)[1])[0][0] == "opponent 2"


@pytest.mark.parametrize(
    ("top", "flags", "said"),
    [
        ("red +2", ["--set", "stacking=same"], "If it is aimed at you, add --facing 2."),
        ("red +2", [], "If it is aimed at you, you draw 2 and lose the turn."),
        ("g-wild_draw_4", [], "add --facing 4 --previous-color COLOR."),
        ("g-wild", [], "On top: Wild, with green named"),
    ],
)
def test_it_says_what_it_assumed(uno, top, flags, said):
    assert said in advise(uno, "red 5", top, "3", *flags, "--deals", "2")[1]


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
        (["red 5", "g-wild", "3", "--color", "red"], "The top card names green, not red"),
        (["red 5", "g-wild_draw_4", "3", "--facing", "4"], "as in --previous-color red"),
        (["red 5", "g-wild_draw_4", "3", "--previous-color", "red"], "Add --facing 4"),
        (["red 5", "red +2", "3", "--facing", "2"], "add --set stacking"),
        (["red 5", "red +2", "3", "--facing", "4"], "Without stacking"),
        (["red 5", "red +2", "3", "--facing", "5", "--set", "stacking=any"], "no stack"),
        (["red 5", "red 2", "3", "--facing", "2"], "makes nobody draw"),
        (["red 5", "red 2", "3", "--drawn", "B3"], "cannot be played now"),
        (["red 5", "red 2", "3", "--drawn", "R3", "--played"], "different questions"),
        (["R5 R6", "red 2", "3", "--played"], "leaves you nothing to decide"),
        (["R5 R6", "red 2", "3", "--after", "1"], "nothing to decide out of turn"),
    ],
)
def test_an_impossible_position_is_explained(uno, position, message):
    status, output = advise(uno, *position)
    assert status == 2
    assert message in output
