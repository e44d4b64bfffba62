import pytest

from tests.ui.questions import asking
from uno_agents.ui.descriptions import question_note, seat_names
from uno_agents.ui.frames import FrameBuilder
from uno_agents.ui.menu import Choice, Menu
from uno_agents.ui.setup_words import rules_words
from uno_env import Game, Rules, UnoError
from uno_env.rules import CHOICES, OPTIONS, PRESETS

NAMES = ["you", "Bob"]


@pytest.mark.parametrize("preset", PRESETS)
def test_every_option_has_words_of_its_own(preset):
    usual, told = Rules.preset(preset), {}
    others = {"first_player": [1, "random"], "custom_cards": [[[]]], "target_score": [500]}
    others |= {"deck": [{"red-1": 4, "blue-2": 4, "green-3": 4, "yellow-4": 4}], **CHOICES}
    for option in OPTIONS:
        value = getattr(usual, option)
        for other in others.get(option) or [not value if type(value) is bool else value + 1]:
            players = {"players": 4} if other == "partners" else {}
            try:
                rules = Rules.resolve(usual, **players | {option: other})
            except UnoError:
                continue
            told[rules] = rules_words(rules)
    assert len(set(told.values())) == len(told) > 20
    assert not [words for words in told.values() if set(words) & set("=_[{")]


def test_prefixes_are_spelled_out_and_names_stay_distinct():
    labels = ["search:champion-2", "search@50:champion-2", "search:sample:runs/a", "mine.py:Bot"]
    assert seat_names(labels) == [
        "champion-2 with search #0",
        "champion-2 with search #1",
        "runs/a sampling its moves with search",
        "mine.py:Bot",
    ]


@pytest.mark.parametrize(
    "rules",
    [
        Rules(players=4, scoring="partners"),
        Rules(players=6, first_player=4, hand_size=12),
        Rules(deck={"red-0": 4, "blue-0": 4}, hand_size=2),
    ],
    ids=str,
)
def test_the_menu_offers_exactly_the_tables_that_can_be_dealt(rules):
    menu = Menu(rules, ["greedy"])
    for place, table in enumerate(menu.view["tables"]):
        for players in range(2, 11):
            for match in (False, True):
                try:
                    is_dealt = bool(Game(menu.chosen(Choice(place, 0, players, match))[0]))
                except UnoError:
                    is_dealt = False
                is_offered = players in table["players"] and not (match and not table["target"])
                assert is_dealt == is_offered


@pytest.mark.parametrize(
    ("kind", "options", "note"),
    [
        ("play", {}, ""),
        ("call", {"uno_penalty": 1}, "Being caught silent costs 1 card."),
        ("catch", {}, "Bob did not call UNO. Being caught costs 2 cards."),
        (
            "challenge",
            {"wilds_block_draw_four": True},
            "It was played on red. A challenge wins if Bob held red or another wild card, and "
            "costs 6 cards if not.",
        ),
        ("stack", {"wild_draw_four": "free"}, "A Wild Draw Four or a blue Draw Two passes it on."),
    ],
)
def test_a_question_comes_with_the_facts_that_bear_on_it(kind, options, note):
    assert question_note(asking(kind, **options), NAMES) == note


def test_a_stacked_draw_four_is_said_to_be_no_bluff_and_the_price_is_the_engines():
    game = asking("stack")
    game.step("wild-draw-four")
    game.step("color:green")
    before = game.hand_sizes[1]
    assert question_note(game, NAMES).startswith(
        "It was stacked, so it is no bluff: a challenge costs 10 cards."
    )
    game.step("challenge")
    assert game.hand_sizes[1] == before + 10


@pytest.mark.parametrize(
    ("actions", "options", "summary"),
    [
        (
            ["wild-played-with-too-much", "color:blue"],
            {"played_with_too_much": 1},
            "9 players replaced 9 blue cards.",
        ),
        (["red-0"], {"seven_zero": True}, "10 players got new hands."),
        (
            ["wild-custom-1", "color:blue"],
            {"custom_cards": [[{"effect": "draw", "who": "others", "count": 2}]]},
            "9 players had to draw 18 cards.",
        ),
    ],
)
def test_what_befalls_every_player_is_summed_up_with_a_line_for_each(actions, options, summary):
    hands = [[actions[0], "red-3", "red-4"], *([f"blue-{n}", f"green-{n}"] for n in range(1, 10))]
    game = Game.from_position("classic", hands, "red-1", seed=0, players=10, **options)
    builder = FrameBuilder(game.rules, list("ABCDEFGHIJ"), 0)
    for action in actions:
        list(builder.frames(game))
        game.step(action)
    (frame,) = builder.frames(game)
    shown = [line.public for line in frame["events"] if line.detail_of is None]
    assert shown[-1] == summary
    assert len(shown) <= 3
    assert {line.detail_of for line in frame["events"]} >= set(range(1, 10))
