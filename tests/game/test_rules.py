"""Presets, options and names."""

import dataclasses
import json
import pickle
import re

import numpy as np
import pytest

from uno_env import Game, Rules, UnoError

SKIP = {"effect": "skip"}


@pytest.mark.parametrize(
    ("preset", "extras", "first_color", "opening"),
    [
        ("classic", {}, "red", "act"),
        ("classic-swap", {"swap": 1, "custom1": 1, "custom2": 1, "custom3": 1}, "red", "act"),
        ("classic-shuffle", {"shuffle": 1, "custom1": 1, "custom2": 1, "custom3": 1}, "red", "act"),
        ("barbie", {"pwtm": 4}, "pink", "number"),
    ],
)
def test_each_preset_has_its_deck(preset, extras, first_color, opening):
    rules = Rules.preset(preset)
    assert rules.deck[:54] == (1, *[2] * 12) * 4 + (4, 4)
    assert {name: rules.deck[rules.card_id(name)] for name in extras} == extras
    assert sum(rules.deck) == 108 + sum(extras.values())
    assert (rules.colors[0], rules.opening) == (first_color, opening)
    assert rules.wilds_block_draw_four == (preset == "barbie")


def test_the_defaults():
    assert Rules.preset("classic").to_dict() == {
        "preset": "classic", "players": 2, "hand_size": 7, "first_player": 0, "swap_hands": 0,
        "shuffle_hands": 0, "played_with_too_much": 0, "custom_cards": [], "opening": "act",
        "opening_wild": "choose", "wild_draw_four": "challenge", "wilds_block_draw_four": False,
        "two_player_reverse_skips": True, "uno_call": "explicit", "uno_penalty": 2,
        "target_score": None, "max_turns": 5000, "stacking": "off", "draw_until_playable": False,
        "forced_play": False, "seven_zero": False, "jump_in": False, "finish_on_number": False,
        "scoring": "winner",
    }  # fmt: skip


def test_pink_takes_reds_place_and_only_its_name_differs():
    barbie = Rules.preset("barbie")
    red = Rules.resolve(barbie.to_dict() | {"preset": "classic"})
    assert barbie.actions == tuple(name.replace("red", "pink") for name in red.actions)
    assert np.array_equal(Game(barbie, 3).observe(0)[0], Game(red, 3).observe(0)[0])


def test_rules_are_frozen_values_that_survive_json_and_pickle():
    rules = Rules.preset("barbie", players=np.int64(4), target_score=700, custom_cards=[[SKIP], []])
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 3
    copies = (
        Rules.resolve(json.loads(json.dumps(rules.to_dict()))),
        pickle.loads(pickle.dumps(rules)),
    )
    assert {rules, *copies} == {rules}


def test_options_may_follow_any_source_of_rules():
    wanted = Rules.preset("barbie", players=3, jump_in=True)
    for source in ("barbie", Rules.preset("barbie"), {"preset": "barbie", "players": 9}):
        assert Rules.resolve(source, players=3, jump_in=True) == wanted
    assert str(wanted) == "barbie, 3 players, jump_in=True"


@pytest.mark.parametrize(("preset", "players", "most"), [("classic", 2, 44), ("barbie", 10, 9)])
def test_the_deal_must_leave_twenty_cards(preset, players, most):
    assert Game(preset, 0, players=players, hand_size=most).hand_sizes[-1] == most
    with pytest.raises(UnoError, match=f"hand_size is at most {most}, not {most + 1}"):
        Rules.preset(preset, players=players, hand_size=most + 1)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Red Draw Two", "red-draw-two"),
        ("red_draw_two", "red-draw-two"),
        ("B+2", "blue-draw-two"),
        ("5 green", "green-5"),
        ("WILD DRAW 4", "wild-draw-four"),
        ("Swap Hands", "wild-swap-hands"),
        ("Color: Blue", "color:blue"),
        ("UNO", "uno"),
    ],
)
def test_names_are_read_as_people_type_them(typed, name):
    assert Rules().action_id(typed) == Rules().actions.index(name)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "barby"}, "Unknown preset 'barby'. Did you mean 'barbie'?"),
        ({"preset": 7}, "Choose from: classic, classic-swap, classic-shuffle, barbie, tiny"),
        ({"player": 3}, "Unknown option 'player'. Did you mean 'players'?"),
        ({"jump_in": True, "Jump In": False}, "jump_in is given twice"),
        ({"players": 1}, "players must be a whole number from 2 to 10, not 1."),
        ({"players": 11}, "from 2 to 10, not 11."),
        ({"players": 2.5}, "from 2 to 10, not 2.5."),
        ({"players": 4.5}, "must be a whole number"),
        ({"players": "four"}, "must be a whole number"),
        ({"players": 10**5000}, "not a huge number"),
        ({"hand_size": True}, "hand_size must be a whole number"),
        ({"hand_size": 0}, "hand_size must be a whole number from 1"),
        ({"first_player": 2}, 'first_player, unless "random", must be a whole number from 0 to 1'),
        ({"swap_hands": 5}, "swap_hands must be a whole number from 0 to 4"),
        ({"shuffle_hands": -1}, "shuffle_hands must be a whole number from 0 to 4"),
        ({"played_with_too_much": 5}, "played_with_too_much must be a whole number from 0 to 4"),
        ({"uno_penalty": -1}, "uno_penalty must be a whole number from 0"),
        ({"target_score": 0}, "target_score must be a whole number from 1"),
        ({"max_turns": 0}, "max_turns must be a whole number from 1"),
        ({"wild_draw_four": "strikt"}, "Did you mean 'strict'?"),
        ({"stacking": True}, "Choose from: off, same, any."),
        ({"jump_in": "false"}, "jump_in must be true or false, not 'false'."),
        ({"opening": "\x1b[2J"}, r"'\x1b[2J'"),
        ({"custom_cards": 3}, "a list of cards, each a list of effects"),
        ({"custom_cards": [SKIP]}, "a list of cards, each a list of effects"),
        ({"custom_cards": [[]] * 4}, "at most 3 cards, not 4"),
        ({"custom_cards": [[SKIP] * 5]}, "at most 4 effects, not 5"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(settings, message):
    with pytest.raises(UnoError, match=re.escape(message)):
        Rules.resolve(settings)


@pytest.mark.parametrize(
    ("effect", "message"),
    [
        ("skip", "Write an effect as a table"),
        ({}, "needs the field 'effect'"),
        ({"effect": "skipp"}, "Did you mean 'skip'?"),
        ({"efect": "skip"}, "Did you mean 'effect'?"),
        ({"effect": "skip", "Effect": "skip"}, "gives a field twice"),
        ({"effect": "skip", "who": "next"}, "takes no other field; it has who"),
        ({"effect": "draw", "who": "next"}, "takes who and count; it has who"),
        ({"effect": "draw", "who": "next", "count": 11}, "from 1 to 10, not 11"),
        ({"effect": "reveal", "who": "other"}, "Did you mean 'others'?"),
    ],
)
def test_a_bad_effect_is_refused_with_its_cause(effect, message):
    with pytest.raises(UnoError, match=re.escape(message)):
        Rules.preset(custom_cards=[[effect]])


def test_a_keyword_that_is_no_option_is_refused_whatever_its_name():
    with pytest.raises(UnoError, match="Unknown option 'name'"):
        Game("classic", name="mine")


@pytest.mark.parametrize(
    ("preset", "card", "message"),
    [
        ("classic", "blue-skpi", "Did you mean 'blue-skip'?"),
        ("classic", "pink-5", "Did you mean 'red-5'?"),
        ("barbie", "red-5", "Did you mean 'pink-5'?"),
        ("classic", 5, "Names look like red-0"),
    ],
)
def test_an_unknown_card_gets_the_nearest_name(preset, card, message):
    with pytest.raises(UnoError, match=re.escape(message)):
        Rules.preset(preset).card_id(card)


@pytest.mark.parametrize(
    ("typed", "guess"),
    [
        ("stackDrawFour", "stacking"),
        ("allow_stacking", "stacking"),
        ("num_players", "players"),
        ("force_play", "forced_play"),
        ("block_draw_four", "wilds_block_draw_four"),
        ("target", "target_score"),
        ("max_score", None),
        ("first_card", None),
        ("challenge_draw_four", None),
        ("shuffle_discards", None),
    ],
)
def test_an_unknown_option_gets_the_right_guess_or_none(typed, guess):
    with pytest.raises(UnoError, match=f"Did you mean '{guess}'" if guess else "Choose from"):
        Rules.resolve({typed: True})


@pytest.mark.parametrize("typed", ["red eleven", "purple 5", "yellow 12", "wild draw three"])
def test_a_card_that_does_not_exist_is_not_taken_for_another(typed):
    with pytest.raises(UnoError, match="Names look like"):
        Rules().card_id(typed)


def test_a_wild_card_with_its_color_is_a_card_but_not_one_action():
    assert Rules().card_id("g-wild_draw_4") == Rules().card_id("+4")
    with pytest.raises(UnoError, match="play wild-draw-four, and then color:green"):
        Rules().action_id("g-wild_draw_4")


def test_a_negative_target_is_not_read_as_a_positive_one():
    with pytest.raises(UnoError, match="Unknown action 'target:-1'"):
        Rules().action_id("target:-1")


@pytest.mark.parametrize("kind", ["action", "card"])
@pytest.mark.parametrize("name", [5, None, b"draw", ["draw"], np.array([1, 2])])
def test_a_name_that_is_not_text_is_refused_with_examples(kind, name):
    with pytest.raises(UnoError, match=f"Unknown {kind} .* Names look like red-0"):
        getattr(Rules(), f"{kind}_id")(name)


@pytest.mark.parametrize("option", ["first_player", "target_score", "stacking"])
def test_an_array_in_place_of_an_option_is_refused_by_name(option):
    with pytest.raises(UnoError, match=option):
        Rules.preset(**{option: np.array([1, 2])})
