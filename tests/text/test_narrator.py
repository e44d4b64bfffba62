import re

import pytest

from tests.records.games import CUSTOM_CARDS, EVERYTHING, played
from uno_agents.ui.frames import may_show
from uno_env import Game, Rules
from uno_env.text.narrator import Narrator
from uno_env.text.words import card_words

NAMES = ["Ann", "Bob", "Cy", "Di"]
SPARE = ["green-8", "green-9"]


def position(*hands, top="red-1", rules="classic", **settings):
    return Game.from_position(rules, hands, top, players=len(hands), seed=0, **settings)


def story(game, *actions, seat):
    """What the seat is told, with a `|` wherever the telling may pause."""
    narrator, told = Narrator(game.rules, NAMES), []
    narrator.news(game.history(seat))
    for action in actions:
        game.step(action)
        told += narrator.news(game.history(seat)) + ["|"] * may_show(game, seat)
    return " ".join(told)


def test_only_the_drawer_is_told_the_card_and_that_it_was_kept():
    def game(drawn):
        return position(SPARE, SPARE, draw_pile=[drawn])

    assert story(game("red-7"), "draw", "pass", seat=0) == "Ann drew red 7. | Ann kept the card. |"
    kept = story(game("red-7"), "draw", "pass", seat=1)
    assert kept == story(game("blue-7"), "draw", seat=1) == "Ann drew a card. |"


def test_a_declined_jump_reads_like_no_jump():
    def game(third):
        hands = (["red-draw-two", *SPARE], SPARE, [third, "blue-1"])
        return position(*hands, draw_pile=["blue-2", "blue-3"], jump_in=True)

    for seat in (0, 1):
        declined = story(game("red-draw-two"), "red-draw-two", "pass", seat=seat)
        assert declined == story(game("red-2"), "red-draw-two", seat=seat)
    assert "Cy chose not to jump in." in story(game("red-draw-two"), "red-draw-two", "pass", seat=2)


def test_the_verdict_waits_for_the_challenge_and_only_the_challenger_sees_the_hand():
    def told(card, answer, seat):
        game = position(["wild-draw-four", card, "blue-4"], SPARE, SPARE)
        return story(game, "wild-draw-four", "color:blue", answer, seat=seat)

    assert told("red-3", "accept", 2) == told("blue-3", "accept", 2)
    assert told("red-3", "challenge", 2) == (
        "Ann played Wild Draw Four. | Ann named blue. | Bob challenged Ann. "
        "Ann showed Bob 2 cards. The Wild Draw Four was a bluff. Ann had to draw 4 cards. |"
    )
    assert told("blue-3", "challenge", 2).endswith(
        "honest. Bob had to draw 6 cards. Bob lost the turn. |"
    )
    assert "showed Bob red 3, blue 4." in told("red-3", "challenge", 1)


@pytest.mark.parametrize(
    ("card", "actions", "settings", "told"),
    [
        ("red-skip", [], {}, "Bob lost the turn."),
        ("red-reverse", [], {}, "Play now runs counterclockwise."),
        (
            "red-0",
            [],
            {"seven_zero": True},
            "Every hand moved one seat clockwise. Ann got 3 cards. Bob got 2 cards. Cy got "
            "green 5, blue 5.",
        ),
        (
            "red-7",
            ["target:2"],
            {"seven_zero": True},
            "| Ann chose Cy. Ann and Cy swapped hands. Ann got 3 cards. Cy got green 8, green 9.",
        ),
        (
            "red-draw-two",
            [],
            {"rest": "discard", "draw_pile": ["red-2"]},
            "Bob had to draw a card. The discards were shuffled into a new draw pile. "
            "Bob had to draw a card. Bob lost the turn.",
        ),
        (
            "wild-shuffle-hands",
            [],
            {"shuffle_hands": 1},
            "All hands were gathered, shuffled and dealt again. Ann got 2 cards. Bob got 3 cards. "
            "Cy got green 5, green 8.",
        ),
        (
            "wild-played-with-too-much",
            ["color:blue"],
            {"played_with_too_much": 1, "draw_pile": ["blue-5"]},
            "| Ann named blue. Bob discarded blue 5. Bob had to draw a card.",
        ),
        (
            "wild-custom-1",
            ["color:blue"],
            {"custom_cards": CUSTOM_CARDS},
            "The card says: the opponent with the fewest cards draws 3; the next player loses the "
            "turn. | Ann named blue. Bob had to draw 3 cards. Bob lost the turn.",
        ),
        (
            "wild-custom-3",
            ["color:blue"],
            {"custom_cards": CUSTOM_CARDS, "draw_pile": ["blue-8"]},
            "The card says: every opponent replaces their cards of the named color; every hand "
            "moves one seat. | Ann named blue. Bob discarded blue 5. Bob had to draw a card. Every "
            "hand moved one seat clockwise. Ann got 3 cards. Bob got 2 cards. "
            "Cy got green 5, blue 8.",
        ),
    ],
)
def test_each_card_is_told_with_its_effect(card, actions, settings, told):
    game = position([card, *SPARE], ["blue-5", "green-5"], ["green-1", *SPARE], **settings)
    assert story(game, card, *actions, seat=2) == f"Ann played {card_words(card)}. {told} |"


def test_a_catch_names_who_was_caught():
    game = position(SPARE, ["red-2", "red-3"], SPARE, to_move=1)
    assert story(game, "red-2", "pass", "pass", "catch", seat=2) == (
        "Bob played red 2. | Bob did not call UNO. | Cy let it go. | "
        "Ann caught Bob! Bob had to draw 2 cards. |"
    )


def test_a_rounds_end_is_told_with_its_points():
    def told(**settings):
        return story(position(["red-2"], SPARE, **settings), "red-2", seat=1)

    assert told() == "Ann played red 2. Ann went out. Ann scored 17 points. Ann won the game! |"
    assert "Ann scored 17 points, making 22. Round 2: " in told(target_score=50, scores=[5, 0])
    assert "Bob took on 17 points, making 17. Ann won the match!" in told(
        target_score=10, scoring="lowest"
    )
    assert "cut off" in story(
        position(SPARE, SPARE, max_turns=1, draw_pile=["blue-7"]), "draw", seat=1
    )


@pytest.mark.parametrize(
    ("card", "told"),
    [
        ("red-skip", "Ann lost the turn."),
        ("red-draw-two", "Ann had to draw 2 cards. Ann lost the turn."),
        ("red-reverse", "Play now runs counterclockwise."),
        ("wild", "Wild was turned up."),
    ],
)
def test_the_opening_card_is_told_with_its_effect(card, told):
    game = Game.from_deck(Rules(players=3, hand_size=1), [*SPARE, "red-1", card], seed=0)
    assert " ".join(Narrator(game.rules, NAMES).news(game.public_history())).endswith(told)


def test_the_draws_that_are_told_add_up_to_the_hands():
    rules = Rules.resolve(
        EVERYTHING, swap_hands=0, shuffle_hands=0, seven_zero=False, custom_cards=CUSTOM_CARDS[:2]
    )
    for seed in range(4):
        positions = list(played(rules, seed).positions())
        text = "\n".join(["", *Narrator(rules, NAMES).news(positions[-1].public_history())])
        for seat, name in enumerate(NAMES):
            drawn = re.findall(rf"\n{name} (?:drew|had to draw) (a|\d+) cards?\.", text)
            gone = re.findall(
                rf"\n{name} (?:played|jumped in with|answered with|discarded) .*", text
            )
            change = sum(int(count.replace("a", "1")) for count in drawn)
            change -= sum(line.count(",") + 1 for line in gone)
            assert rules.hand_size + change == positions[-1].hand_sizes[seat]
