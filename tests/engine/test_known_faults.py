"""Faults that other UNO programs have shipped."""

import copy
import pickle
import random

import numpy as np
import pytest

import uno_env
from tests.engine.positions import (
    all_cards_but,
    decision,
    everything,
    holds,
    offers,
    play,
    position,
    seen_by,
)


def test_an_honest_wild_draw_four_stays_honest_when_the_challenge_forces_a_reshuffle():
    game = position("+4 b1 b2", "y1", "y2", pile="g1", rest="discard")
    play(game, "+4 color:blue challenge")
    assert (game.hand_sizes, decision(game), game.discard_pile_size) == ([2, 7, 1], (2, "play"), 1)


def test_penalty_cards_of_the_old_color_do_not_make_a_bluff():
    game = play(position("+4 b1", "y1", "y2", pile="r1 r2"), "+4 color:blue pass catch")
    assert holds(game, 0, "b1 r1 r2")
    assert play(game, "challenge").hand_sizes == [3, 7, 1]


def test_the_named_color_survives_a_reshuffle():
    game = play(position("b1", "y1", top="wild", color="green", rest="discard"), "draw")
    assert (game.top, game.color, game.discard_pile_size) == ("wild", "green", 1)


def test_a_wild_draw_four_drawn_and_played_at_once_has_its_full_effect():
    game = play(position("b1 b2", "y1", "y2", pile="+4"), "draw +4 color:blue accept")
    assert (game.hand_sizes, decision(game), game.color) == ([2, 5, 1], (2, "play"), "blue")


def test_a_player_who_called_and_drew_owes_a_new_call():
    game = position("r1 b1", "r2 y1 y2 b2", pile="g9")
    play(game, "r1 uno r2 draw b2 b1")
    assert decision(game) == (0, "uno")


def test_with_both_piles_empty_a_player_may_still_draw():
    game = position("b1", all_cards_but("b1 r5"), draw_until_playable=True)
    assert offers(game, "draw")
    assert (decision(play(game, "draw")), game.hand_sizes) == ((1, "play"), [1, 106])


@pytest.mark.parametrize("action", ["draw", "r1"])
def test_a_player_who_has_drawn_cannot_draw_again_or_play_an_older_card(action):
    game = play(position("r1 b1", "y1", pile="r9"), "draw")
    with pytest.raises(uno_env.IllegalActionError):
        game.step(action)


def test_a_refused_action_leaves_the_same_seat_to_move_in_the_same_state():
    game = position("r1 b1", "r2")
    before = everything(game)
    for action in set(game.rules.actions) - {"red-1", "draw"}:
        with pytest.raises(uno_env.IllegalActionError):
            game.step(action)
        assert everything(game) == before


@pytest.mark.parametrize(
    "duplicate",
    [uno_env.Game.copy, copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))],
)
def test_copies_made_between_a_wild_card_and_its_color_go_on_alike_and_apart(duplicate):
    game = play(position("+4 r1 b1", "y1", rest="discard"), "+4")
    twin = duplicate(game)
    play(game, "color:blue challenge")
    assert (twin.phase, twin.hand_sizes) == ("color", [2, 1])
    assert everything(play(twin, "color:blue challenge")) == everything(game)


def test_a_waiting_seat_learns_nothing_of_the_movers_legal_actions():
    rich, poor = position("r1 wild", "y1"), position("b1 b2", "y1")
    assert seen_by(rich, 1) == seen_by(poor, 1)
    assert not rich.observe(1)[1].any()


def test_environments_touch_neither_each_others_randomness_nor_the_global_one():
    def deals(*others):
        env, hands = uno_env.env(), []
        for seed in (0, None, None):
            env.reset(seed)
            for other in others:
                other.reset()
                other.step(other.game.legal_actions()[0])
            hands.append(env.game.hand(0))
        return hands

    def global_state():
        return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    before = global_state()
    assert deals() == deals(uno_env.env())
    uno_env.GameBatch(games=4)
    assert global_state() == before
