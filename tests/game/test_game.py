"""`Game`: making one, copying one, and bad input."""

import copy
import pickle
import random
import re

import numpy as np
import pytest

from tests.engine.positions import decision, everything, holds, play, position, sampled_positions
from tests.referee.mixes import random_playthrough
from uno_env import Game, IllegalActionError, UnoError
from uno_env.actions import PHASES

POSITION = {"hands": [["red-1"], ["blue-1"]], "top": "red-5"}


def test_a_seed_fixes_the_game_and_no_seed_draws_a_fresh_one():
    first, second = Game(), Game()
    assert first.seed != second.seed
    assert everything(Game(seed=first.seed)) == everything(first)
    assert Game(seed=2**64 - 1).seed == 2**64 - 1


def test_from_deck_stacks_the_named_cards_and_shuffles_the_rest_below():
    cards = ["pink-1", "wild", "blue-2", "blue-9"]
    games = [Game.from_deck("barbie", cards, seed, hand_size=1) for seed in range(5)]
    for game in games:
        assert (game.hand(0), game.hand(1), game.top) == (["pink-1"], ["wild"], "blue-2")
        assert holds(play(game, "draw pass draw"), 0, "p1 b9")
    assert len({tuple(game.hand(1)) for game in games}) > 1


@pytest.mark.parametrize(("rest", "sizes"), [("draw", (102, 2)), ("discard", (2, 102))])
def test_from_position_puts_everything_where_it_is_told(rest, sizes):
    turn = {"to_move": 2, "direction": -1, "scores": [1, 2, 3], "color": "green", "rest": rest}
    game = position("r1", "y1 y1", "b1", top="wild", pile="b8 b9", under="r2", **turn)
    assert (decision(game), game.direction, game.scores) == ((2, "play"), -1, [1, 2, 3])
    assert (game.top, game.color, game.draw_pile_size, game.discard_pile_size) == (
        "wild",
        "green",
        *sizes,
    )
    play(game, "draw draw")
    assert all(holds(game, *each) for each in enumerate(["r1", "y1 y1 b9", "b1 b8"]))


def test_from_position_takes_the_scores_of_a_tie_being_played_off():
    options = {"scoring": "lowest", "target_score": 100, "scores": [10, 10, 120]}
    assert play(position("r1", "y1", "y2", **options), "r1").winner == 0


@pytest.mark.parametrize("action", ["red-1", "Red 1", 1, np.int32(1), np.array(1), np.uint8(1)])
def test_an_action_is_a_name_or_an_id(action):
    game = position("r1 b1 b2", "y1")
    game.step(action)
    assert game.top == "red-1"


def test_observations_are_fresh_float32_and_int8_arrays():
    game = Game(seed=0)
    observation, mask = game.observe(np.int64(game.to_move))
    assert (observation.dtype, mask.dtype) == (np.float32, np.int8)
    assert [game.rules.actions[action] for action in np.flatnonzero(mask)] == game.legal_actions()
    assert not np.shares_memory(observation, game.observe(0)[0])


def test_copies_and_pickles_made_in_any_phase_go_on_identically():
    def ending(game):
        for _ in random_playthrough(random.Random(0), game):
            pass
        return everything(game)

    waiting = set(PHASES) - {"over"}
    for game, _ in sampled_positions(games=30):
        if game.phase in waiting:
            waiting.remove(game.phase)
            before, first = everything(game), game.copy()
            twins = copy.deepcopy(game), pickle.loads(pickle.dumps(game))
            assert {ending(twin) for twin in twins} == {ending(first)}
            assert everything(game) == before
            assert everything(pickle.loads(pickle.dumps(first))) == everything(first)
    assert not waiting


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("blue-1", "blue-1 is not legal. In phase play, seat 0 may choose: red-1, draw."),
        ("drwa", "Did you mean 'draw'?"),
        *((bad, "An action is a name or an id from 0 to 78") for bad in (-1, 79, 2**64 + 1)),
        *((bad, "An action is a name or an id") for bad in (None, 1.0, True, [1], np.array([1]))),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(action, message):
    game = position("r1 b1", "y1")
    before = everything(game)
    with pytest.raises(IllegalActionError, match=re.escape(message)) as caught:
        game.step(action)
    assert isinstance(caught.value, ValueError)
    assert everything(game) == before


def test_a_finished_game_takes_no_action():
    with pytest.raises(IllegalActionError, match="The game is over"):
        play(position("r1", "y1"), "r1 draw")


@pytest.mark.parametrize("seat", [-1, 2, 10, None, 0.5, True])
def test_a_seat_must_be_at_the_table(seat):
    game = Game(seed=0)
    for ask in (game.hand, game.observe, lambda seat: game.known_cards(0, seat)):
        with pytest.raises(UnoError, match="seat must be a whole number from 0 to 1"):
            ask(seat)


@pytest.mark.parametrize("seed", [-1, 2**64, 1.5, "one"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(UnoError, match="seed must be a whole number from 0"):
        Game(seed=seed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hands": [["red-1"]]}, "a list of 2 hands"),
        ({"hands": ["red-1", "blue-1"]}, "Each hand must be a list of card names"),
        ({"hands": [["red-1"], []]}, "Seat 1 has no cards"),
        ({"hands": [["red-5"], ["red-5"]]}, "The deck holds 2 of red-5, but 3 are named"),
        ({"draw_pile": ["red-0"], "discard_pile": ["red-0"]}, "holds 1 of red-0, but 2 are"),
        ({"draw_pile": ["wild"] * 260}, "holds 4 of wild, but 260 are"),
        ({"draw_pile": ["wild-swap-hands"]}, "holds 0 of wild-swap-hands, but 1 is"),
        ({"draw_pile": None}, "draw_pile must be a list"),
        ({"top": "red-55"}, "Did you mean 'red-5'?"),
        ({"top": "wild"}, "The top card is wild, so give a color"),
        ({"top": "wild", "color": "pink"}, "Did you mean 'red'?"),
        ({"color": "blue"}, "The color cannot be blue with red-5 on top"),
        ({"rest": "discards"}, "Did you mean 'discard'?"),
        ({"to_move": 2}, "to_move must be a whole number from 0 to 1"),
        ({"direction": 0}, "direction must be 1 (clockwise) or -1"),
        ({"scores": [0]}, "a list of 2 numbers"),
        ({"scores": [0, -1]}, "A score must be a whole number"),
        ({"scores": [0, 500], "target_score": 500}, "has already ended a match to 500"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(change, message):
    with pytest.raises(UnoError, match=re.escape(message)):
        Game.from_position("classic", **POSITION | change)


@pytest.mark.parametrize(
    ("cards", "message"), [(["wild"] * 5, "holds 4 of wild"), ("wild", "must be a list of card")]
)
def test_an_impossible_deck_is_refused_with_its_cause(cards, message):
    with pytest.raises(UnoError, match=message):
        Game.from_deck("classic", cards)
