import dataclasses
import json
import pickle
import shlex

import pytest

from tests.engine.positions import holds, offers, play, position
from uno_agents.cli.options import table_rules
from uno_agents.tournament.plan import rule_flags
from uno_env import Game, Rules, UnoError

DECK = {"red-1": 4, "blue-1": 4, "blue-skip": 2, "wild": 2}
OWN = Rules(hand_size=2, deck=DECK)


def test_the_dict_of_an_earlier_table_has_no_new_key():
    assert not Rules.preset("barbie", deck=None, reshuffle=True).to_dict().keys() & {
        "deck",
        "reshuffle",
    }
    assert Rules(deck=list(Rules().deck)).to_dict() == Rules().to_dict()
    assert sum(dataclasses.replace(Rules(), swap_hands=2).deck) == 110


@pytest.mark.parametrize(
    "rules",
    [
        OWN,
        Rules.preset("tiny"),
        Rules.preset("tiny", deck="none", reshuffle=True),
        Rules.preset("small", swap_hands=1, custom_cards=[[{"effect": "skip"}]]),
        Rules.preset("barbie", hand_size=1, deck={"Pink 1": 3, "custom 2": 2}),
    ],
    ids=str,
)
def test_a_table_comes_back_from_its_dict_its_flags_and_a_pickle(rules):
    assert Rules.resolve(json.loads(json.dumps(rules.to_dict()))) == rules
    assert pickle.loads(pickle.dumps(rules)).to_dict() == rules.to_dict()
    preset, players, *changes = shlex.split(shlex.join(rule_flags(rules)))[1::2]
    assert table_rules(preset, int(players), changes) == rules


def test_a_deck_replaces_the_presets_cards_and_options_add_theirs():
    assert sum(Rules.preset("classic-swap", hand_size=2, deck=DECK).deck) == 12
    assert sum(Rules.resolve(OWN, swap_hands=3).deck) == 15
    assert Rules(hand_size=2, deck=DECK | {"swap": 2}).swap_hands == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deck": DECK | {"red-2": 5}}, "copies of red-2 must be"),
        ({"deck": DECK | {"R1": 1}}, "twice"),
        ({"deck": DECK | {"purple-1": 1}}, "Unknown card"),
        ({"deck": ["red-1"]}, "table of cards"),
        ({"deck": {"wild": 4, "swap": 4}}, "no color"),
        ({"deck": {"red-1": 4, "+4": 4}}, "none might be left"),
        ({"deck": DECK, "players": 4, "opening": "number"}, "none might be left"),
        ({"deck": dict.fromkeys(Rules().actions[:40], 4)}, "at most 123"),
        ({"deck": {"r1": 4, "r+2": 2}, "reshuffle": False}, "opening Draw Two"),
        ({"deck": {"r0": 4, "b0": 4}, "target_score": 9}, "could not end"),
        ({"deck": DECK | {"swap": 2}, "swap_hands": 1}, "different copies"),
        ({"scoring": "partners", "players": 5}, "4, 6, 8 or 10"),
    ],
)
def test_a_table_that_cannot_be_played_is_refused(options, message):
    with pytest.raises(UnoError, match=message):
        Rules(hand_size=2, **options)


def test_only_the_decks_colors_can_be_named():
    game = Game.from_position(OWN, [["wild", "red-1"], ["red-1"]], "blue-1")
    assert offers(play(game, "wild"), "color:red color:blue")


@pytest.mark.parametrize(
    ("hands", "winner"), [(("b1", "y1 y2", "g1 g2"), 0), (("b1", "y1 y2", "g1"), 2)]
)
def test_without_reshuffling_the_smallest_hand_wins_and_a_tie_goes_past_the_drawer(hands, winner):
    game = play(position(*hands, rest="discard", reshuffle=False), "draw")
    assert (game.winner, game.scores[winner]) == (winner, 6 if winner == 0 else 4)
    assert holds(game, 0, "b1")


def test_partners_score_together_and_do_not_catch_each_other():
    hands = "r1 r2", "r9 b9 y3", "wild", "g4 g5"
    game = play(position(*hands, scoring="partners", target_score=100), "r1 pass pass")
    assert (game.to_move, game.phase) == (3, "catch")
    play(game, "pass r9 wild")
    assert game.scores == [21, 0, 21, 0]
    assert "your partner" in game.describe(game.to_move)
