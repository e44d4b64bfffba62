import io
import json
import re
from pathlib import Path

import pytest

from tests.records.games import EVERYTHING
from uno_agents import read_records
from uno_agents.ui.terminal_game import read_entry
from uno_env import Game, UnoError
from uno_env.text.words import QUESTIONS, cards_words

FIRST_CHOICES = "1\n" * 3000


class Stubborn:
    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        return masks.argmin(axis=1)


@pytest.mark.slow
def test_every_phase_can_be_played_and_the_hand_shown_is_always_ones_own(uno):
    Path("table.json").write_text(json.dumps(EVERYTHING.to_dict() | {"target_score": 1500}))
    table = ["--rules", "table.json", "--seat", "2", "--seed", "1", "--record", "game.jsonl"]
    status, output = uno("play", "random", "Bo=casual", "greedy", *table, typed=FIRST_CHOICES)
    assert status == 0
    assert [question for question in QUESTIONS.values() if question not in output] == []
    (record,) = read_records("game.jsonl")
    assert record.players == ("Bo", "greedy", "you", "random")
    *positions, end = record.positions()
    hands = [cards_words(game.hand(2)) for game in positions if game.to_move == 2]
    assert re.findall("Your hand: (.*)", output) == hands
    assert re.search(rf"Bo +\d+ cards? +{end.scores[0]:,} points", output.split("won the match")[1])
    assert "known: " in output
    others = "\n".join(
        re.findall(r"(?:random|Bo|greedy) (?:drew|had to draw|kept|chose not).*", output)
    )
    assert re.fullmatch(r"(\w+ (drew|had to draw) (a card|\d+ cards)\.\n?)+", others)


def test_mistakes_and_hints_change_nothing(uno):
    game = ["play", "casual", "--seed", "3", "--coach", "casual", "--record"]
    uno(*game, "plain.jsonl", typed=FIRST_CHOICES)
    slips = "99\n0\n\nfoo\n\x1b[2J\n²\nwild custom 1\nh\n"
    status, output = uno(*game, "slips.jsonl", typed=slips + FIRST_CHOICES)
    assert status == 0
    assert read_records("plain.jsonl") == read_records("slips.jsonl")
    assert output.count("h for a hint") == 8
    assert "chance of winning" in output
    assert "\x1b" not in output


@pytest.mark.slow
def test_a_hint_that_fails_does_not_give_away_the_seed(uno, forked_children):
    table = ["--seed", "8675309", "--coach", f"{__file__}:Stubborn"]
    _, output = uno("play", "casual", *table, typed="h\nq\n")
    assert "Stubborn" in output
    assert "8675309" not in output.partition("h for a hint")[2]


class Interrupted(io.StringIO):
    def readline(self):
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    "typed",
    ["", "q\n", "1\nQUIT\n", Interrupted(), io.TextIOWrapper(io.BytesIO(b"\xff\n"), "utf-8")],
)
def test_leaving_is_clean(uno, typed):
    status, output = uno("play", "greedy", "--seed", "0", "--record", "game.jsonl", typed=typed)
    assert (status, output.splitlines()[-1]) == (0, "You left the table.")
    assert not Path("game.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gredy"], "Did you mean 'greedy'"),
        (["greedy", "casual", "--players", "4"], "2 opponents do not fit a table of 4"),
        (["greedy", "--players", "0"], "players must be"),
        (["greedy", "--seat", "2"], "--seat must be a whole number from 0 to 1"),
        (["greedy", "--record", "."], "already exists"),
        (["greedy", "--pause", "nan"], "--pause"),
        ([f"Stu={__file__}:Stubborn", "--seat", "1"], "Stu chose the illegal action red-0"),
    ],
)
def test_a_mistake_gets_one_message(uno, forked_children, arguments, message):
    status, output = uno("play", *arguments, "--seed", "3")
    assert status == (1 if message.startswith("Stu") else 2)
    assert message in output
    assert "may choose" not in output


def test_entries_are_read_as_people_type_them():
    hands = [["red-5", "blue-2", "wild", "wild-draw-four"], ["green-1"]]
    game = Game.from_position("classic", hands, "red-1", seed=0)

    def read(entry):
        return read_entry(game, entry, ["you", "Bob"])

    entries = ("1", " R5 ", "Wild Draw 4", "w", "d", "DRAW")
    assert list(map(read, entries)) == ["red-5", "red-5", "wild-draw-four", "wild", "draw", "draw"]
    for entry, message in {
        "b2": "cannot play blue 2",
        "g7": "no green 7",
        "red": "not one",
    }.items():
        with pytest.raises(UnoError, match=message):
            read(entry)
    game.step("wild")
    assert [read("b"), read("Green"), read("color:red")] == [
        "color:blue",
        "color:green",
        "color:red",
    ]


def test_a_wild_card_may_be_typed_with_its_color(uno):
    seed = next(n for n in range(99) if "wild" in Game("classic", n).legal_actions())
    _, output = uno("play", "greedy", "--seed", str(seed), typed="g-wild\n")
    assert "You named green." in output
    assert QUESTIONS["color"] not in output
