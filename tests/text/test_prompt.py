import pytest

from tests.engine.positions import play, position
from tests.referee.mixes import SWITCHES
from uno_env import Game, Rules
from uno_env.text.rulebook import rulebook


def test_a_prompt_holds_the_hand_the_table_the_events_and_the_moves():
    game = position("+4 r1 b1", "y1 y2", "g1 b+2", pile="g2 g3 g4 g5", target_score=200)
    prompt = play(game, "+4 color:yellow challenge").describe(1)
    for part in (
        "The first to 200 wins the match.",
        "- Player 2 showed you red 1, blue 1.",
        "- Player 2 had to draw 4 cards.",
        "The top card is Wild Draw Four. The color is yellow.",
        "Player 2 holds 6 cards, among them red 1, blue 1.",
        "Your hand: yellow 1, yellow 2",
        "Your legal moves:\n- yellow 1\n- yellow 2\n- draw\n",
    ):
        assert part in prompt
    assert "green" not in prompt
    assert game.describe(2).endswith("It is not your move.")


@pytest.mark.parametrize(
    "change",
    [
        *({name: not getattr(Rules(), name)} for name in SWITCHES),
        *({name: 1} for name in ("swap_hands", "shuffle_hands", "played_with_too_much")),
        {"stacking": "any"},
        {"wild_draw_four": "strict"},
        {"uno_penalty": 3},
        {"custom_cards": [[{"effect": "skip"}]]},
    ],
    ids=str,
)
def test_every_rule_that_bears_on_a_choice_is_stated(change):
    assert rulebook(Rules(**change)) != rulebook(Rules())


def test_a_prompt_does_not_grow_with_a_match():
    game = Game("classic", 0, target_score=1000)
    while game.rounds < 3:
        game.step(game.legal_actions()[0])
    assert len(game.describe(game.to_move)) < 2500
