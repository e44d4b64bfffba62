import re
from pathlib import Path

import pytest

from tests.engine.positions import sampled_positions
from tests.text.labelled import UNCLEAR, read, readings
from uno_env import UnoError, parse_action

TURN = ["red-5", "red-skip", "red-draw-two", "blue-5", "wild", "wild-draw-four", "draw"]
COLORS = ["color:red", "color:yellow", "color:green", "color:blue"]
CALL, DRAWN, ANSWER = ["pass", "uno"], ["red-5", "pass"], ["accept", "challenge"]


@pytest.mark.parametrize(
    ("reply", "legal", "action"),
    [
        ("**Red 5.**", TURN, "red-5"),
        ("\ufeff RED FIVE\r\n", TURN, "red-5"),
        ("`red-draw-two`", TURN, "red-draw-two"),
        ("red +2", TURN, "red-draw-two"),
        ("Wild Draw 4!", TURN, "wild-draw-four"),
        ("wild", TURN, "wild"),
        ("I'll draw a card.", TURN, "draw"),
        ("Skip", TURN, "red-skip"),
        ('{"move": "blue 5", "reason": "keeps the red 5"}', TURN, "blue-5"),
        ("<think>red 5 or wild? Maybe draw.</think>\nblue 5", TURN, "blue-5"),
        ("Red 5 keeps the color, and a Wild can wait.\n\n**Answer:** blue 5", TURN, "blue-5"),
        ("Answer: red 5\nNo, wait.\nFinal answer: red Skip", TURN, "red-skip"),
        ("I could play red 5 or a Wild. I will play blue 5 to keep the Wild.", TURN, "blue-5"),
        ("The top card is red 7, so I play red 5.", TURN, "red-5"),
        ("I won't play the Wild, I'll play red 5", TURN, "red-5"),
        (r"\boxed{\text{red 5}}", TURN, "red-5"),
        ("blue", COLORS, "color:blue"),
        ("I hold many reds, but they lack green.\nAnswer: Green", COLORS, "color:green"),
        ("UNO!", CALL, "uno"),
        ("I stay silent.", CALL, "pass"),
        ("Keep it", DRAWN, "pass"),
        ("Play it.", DRAWN, "red-5"),
        ("I challenge the Wild Draw Four!", ANSWER, "challenge"),
        ("Don't challenge.", ANSWER, "accept"),
        ("accept and draw 4", ANSWER, "accept"),
        ("Player 2, who has 1 card", ["target:1", "target:2"], "target:2"),
    ],
)
def test_a_reply_is_read_as_models_write_it(reply, legal, action):
    assert parse_action(reply, legal) == action


@pytest.mark.parametrize(
    ("reply", "legal", "problem"),
    [
        ("red 5 or blue 5", TURN, "could mean red-5 or blue-5"),
        ("Answer: red 5 or draw", TURN, "could mean red-5 or draw"),
        ("skip", ["red-skip", "blue-skip", "draw"], "could mean red-skip or blue-skip"),
        ("- red 5\n- blue 5\n- draw", TURN, "could mean"),
        ("red, or perhaps blue", COLORS, "could mean"),
        ("5", TURN, "names no legal move"),
        ("", TURN, "names no legal move"),
        ("I do not play red 5", TURN, "names no legal move"),
        ("<think>red 5 looks best", TURN, "names no legal move"),
        ("green 5", TURN, "green 5 is not a legal move"),
        ("Wild Draw Four", ["wild", "draw"], "Wild Draw Four is not a legal move"),
        ("red Draw Two", ["red-2", "draw"], "not a legal move"),
        (None, TURN, "A reply is text"),
        ("red 5", "red-5", "legal_actions"),
        pytest.param("a" * 1_000_001, TURN, "limit", id="too long"),
    ],
)
def test_a_reply_that_is_not_one_legal_move_is_refused(reply, legal, problem):
    with pytest.raises(UnoError, match=problem):
        parse_action(reply, legal)


def test_the_answer_is_found_at_the_end_of_a_long_reply():
    assert parse_action("Maybe red 5. " * 50_000 + "\nAnswer: draw", TURN) == "draw"


def test_every_action_can_be_given_by_its_name():
    for game, action in sampled_positions(games=40, every=10):
        assert parse_action(action, game.legal_actions(), game.rules) == action


GREENS = ["yellow-2", "green-4", "green-draw-two", "wild", "wild-draw-four", "draw"]


def test_no_labelled_reply_is_misread_and_few_clear_ones_are_refused():
    rows = list(readings("replies.toml"))
    assert len(rows) == 300
    assert [row for row in rows if row[2] not in (row[1], UNCLEAR)] == []
    clear = [move for _, label, move in rows if label != UNCLEAR]
    assert clear.count(UNCLEAR) <= 0.05 * len(clear)


@pytest.mark.parametrize(
    ("file", "count", "refused"),
    [("more_replies.toml", 304, 0.21), ("blind_replies.toml", 300, 0.1)],
)
def test_no_reply_of_another_writer_is_misread(file, count, refused):
    rows = list(readings(file))
    assert len(rows) == count
    assert [row for row in rows if row[2] not in (row[1], UNCLEAR)] == []
    clear = [move for _, label, move in rows if label != UNCLEAR]
    assert clear.count(UNCLEAR) <= refused * len(clear)


@pytest.mark.parametrize("before", ["", "Green is my best color.\n"])
@pytest.mark.parametrize(
    "after",
    [
        "... actually no, yellow 2.",
        ". Actually no.",
        ", hmm, yellow 2 is safer",
        "\nWait, yellow 2 is better.",
        "\nEdit: the Wild wins sooner.",
        "\nBut yellow 2 is better.",
        "\nActually, blue 9.",
        "\nHowever, I will play the Wild.",
        "\nI play the Wild.",
        "\nI play the Wild. Good luck!",
        "\nWait, yellow 2 is safer." + " Fine." * 100,
        "\nPlayer 1's turn. Sorry!\nFinal answer: Wild",
    ],
    ids=lambda after: after[:30],
)
def test_an_answer_that_the_reply_contradicts_is_refused(before, after):
    assert read(f"{before}Answer: green 4{after}", GREENS) == UNCLEAR


@pytest.mark.parametrize(
    ("reply", "legal", "action"),
    [
        ("Answer: 2. red Draw Two", TURN, "red-draw-two"),
        ("Answer: (b) yellow", COLORS, "color:yellow"),
        ("Answer: 2. Player 1, sadly, has more.", ["target:1", "target:2"], "target:2"),
        ("Answer: challenge (rather than accept and draw 4)", ANSWER, "challenge"),
        ("[BEGIN FINAL RESPONSE]\nAnswer: red 5\n[END FINAL RESPONSE]", TURN, "red-5"),
        ("Answer: +4", TURN, "wild-draw-four"),
        ("Answer: challenge (if it fails, I draw 6)", ANSWER, "challenge"),
        ("Answer: red Skip " * 5 + "Answer: red Sk", TURN, "red-skip"),
        ("Answer: call", CALL, "uno"),
        ("Answer: Player 2's hand", ["target:1", "target:2"], "target:2"),
        ("The safest move is to accept.", ANSWER, "accept"),
        ("Recommendation: red 5\nIt keeps the Wild.", TURN, "red-5"),
        ("- Yellow: 3\n- Blue: 1\nI choose yellow.", COLORS, "color:yellow"),
        ("Answer: red 5\nOn reflection, no.\nAnswer: Wild", TURN, "wild"),
        ("Answer: red 5\nAnswer: Wild", TURN, "wild"),
        ("Answer: red 5" + "\nAnswer: Wild" * 100, TURN, "wild"),
        ("Answer: red 5\nFinal answer: Wild", TURN, "wild"),
    ],
)
def test_a_clear_answer_in_an_unusual_form_is_read(reply, legal, action):
    assert parse_action(reply, legal) == action


@pytest.mark.parametrize("before", ["", "Green is my best color.\n"])
@pytest.mark.parametrize(
    "after",
    [
        "\nThis move is safer than the Wild.",
        ", a safer move than the Wild",
        " (the Wild can wait)",
        "\nIt is better than the Wild.",
        "\nI play it instead of the Wild.",
        "\nWait, is that legal? Yes.",
        "\nWild",
        "\nNext move: Wild",
        "\nMy next move is the Wild.",
        "\nAlternative answer: draw",
        "\n" + "move: x " * 600,
    ],
    ids=lambda after: after[:30],
)
def test_an_explicit_answer_stands_through_plain_afterthoughts(before, after):
    assert parse_action(f"{before}Answer: green 4{after}", GREENS) == "green-4"


@pytest.mark.parametrize(
    "reply",
    [
        '{"action": "green-4", "alternative_action": "draw"}',
        '{"action": "green-4", "alternatives": [{"action": "draw"}]}',
        '```json\n{"move": "green 4",\n"why": "Answer: Wild is a waste"}\n```',
        '{"action": "play", "card": {"color": "green", "value": 4}, "last_move": "draw"}',
        "{'action': 'green-4', 'alternative_action': 'draw'}",
    ],
)
def test_only_the_answers_field_of_json_is_read(reply):
    assert parse_action(reply, GREENS) == "green-4"


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("[THINK]", "[/THINK]"),
        ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
        ("<scratchpad>", "</scratchpad>"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|channel|>final<|message|>"),
        ("```thinking\n", "\n```"),
    ],
)
def test_thoughts_are_not_read_under_any_marks_even_if_one_is_missing(opening, closing):
    thought = "Hm.\nAnswer: Wild\nI play the Wild."
    assert parse_action(f"{opening}{thought}{closing}green 4", GREENS) == "green-4"
    assert read(f"{opening}{thought}", GREENS) == UNCLEAR
    assert read(f"{thought}{closing}\ngreen 4", GREENS) in ("green-4", UNCLEAR)


def test_what_stands_between_unknown_tags_is_not_read():
    assert parse_action("<plan>Answer: Wild</plan> green 4", GREENS) == "green-4"


@pytest.mark.parametrize(
    "reply",
    [
        r"Answer: \boxed{\text{green Draw } 2}",
        r"$\boxed{\mathrm{green\ Draw}~2}$",
        r"Answer: \( \textbf{green} \, +2 \)",
        "Answer: **green** *Draw* `2`",
        "Answer: <b>green Draw</b> Two",
        "Answer: ~~draw~~ [green Draw Two]",
        "Answer: green Draw\nTwo",
    ],
)
def test_wrapping_does_not_split_a_name(reply):
    assert parse_action(reply, GREENS) == "green-draw-two"


@pytest.mark.parametrize(
    ("reply", "legal"),
    [
        ("The yellow 2 is worth keeping.\nMove: purple 8", GREENS),
        ("Answer: purple 8\nI play green 4.", GREENS),
        ("Answer: Draw Two (purple)", GREENS),
        ("Answer: green Draw Four", GREENS),
        ("Answer: Wild is bad", GREENS),
        ("Answer: Wild - too risky, so green 4", GREENS),
        ("Answer: Wild\nWait, no. I'll play green 4.", GREENS),
        ("Move: Wild\nMove: draw", GREENS),
        (r"\boxed{Wild} or \boxed{draw}", GREENS),
        ("If they have green, Answer: Wild", GREENS),
        ("Opponent's move: Wild", GREENS),
        ("The Wild is a card that I want to keep.", GREENS),
        ("I'll play the Wild on the next turn.", GREENS),
        ("I would play the Wild, but it is too early.", GREENS),
        ("The worst move:\nWild", GREENS),
        ("Draw? No.", GREENS),
        ("What should I avoid? The Wild.", GREENS),
        ("I draw to a close.", GREENS),
        ("Answer: 1. green 4\n2. Wild", GREENS),
        ("Yellow 2 changes the color.\nGreen 4", GREENS),
        ("Option 1\nMove: Wild\nThat wastes it.", GREENS),
        ("Answer: challenge (if they had red, otherwise accept)", ANSWER),
        ("Challenge: no", ANSWER),
        ("Answer: challenge (no)", ANSWER),
        ('{"challenge": false}', ANSWER),
        ("Answer: Draw Two", ANSWER),
        ("Keep it: no", DRAWN),
        ("Let me think. Wait.", DRAWN),
        ("Current color: red", COLORS),
        ("Let's play UNO!", CALL),
        ("Player 1 holds 3 cards.", ["target:1", "target:2"]),
    ],
)
def test_a_move_that_is_only_spoken_of_is_not_played(reply, legal):
    assert read(reply, legal) == UNCLEAR


@pytest.mark.parametrize("unit", ["move: x ", "Move: x\n", "my move is x. "])
def test_the_text_that_is_searched_for_moves_does_not_grow_with_the_reply(unit, monkeypatch):
    from uno_env.text.phrases import LONGEST_SENTENCE, MoveReader
    from uno_env.text.replies import MAX_READ

    lengths, chosen = [], MoveReader.chosen

    def counted(self, sentence, **options):
        lengths.append(len(sentence))
        return chosen(self, sentence, **options)

    monkeypatch.setattr(MoveReader, "chosen", counted)
    assert parse_action(f"Answer: green 4\n{unit * 2000}", GREENS) == "green-4"
    assert len(lengths) <= 2 * MAX_READ + 1
    assert max(lengths) <= LONGEST_SENTENCE


def test_no_pattern_that_scans_the_whole_reply_can_run_far_and_then_fail():
    from uno_env.text import markup, replies

    patterns = [each for each in vars(markup).values() if isinstance(each, re.Pattern)]
    patterns += [replies._LABEL, *(pattern for pattern, _ in markup._REWRITES)]
    unbounded = {
        each.pattern for each in patterns if re.search(r"(?<!\\)[*+](?![^[]*\])|,}", each.pattern)
    }
    # Each of these matches all that it has run over.
    assert unbounded == {" +", r" ?\n[ \n]*", markup._FENCED_THOUGHT.pattern}


def test_the_manuals_replies_are_read_as_it_says():
    page = (Path(__file__).parents[2] / "docs/language-models.md").read_text("utf-8")
    table = page.partition("| reply | move |")[2].partition("\n\n")[0]
    rows = re.findall(r"\| `(.*)` \| (?:`(.*)`|refused)", table)
    assert [read(reply, GREENS) for reply, _ in rows] == [move or UNCLEAR for _, move in rows] != []
