import pytest

from tests.engine.positions import sampled_positions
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
