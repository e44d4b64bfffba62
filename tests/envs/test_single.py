import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from tests.envs.learning import ID, FirstLegal, make, play_game
from uno_env import Game, IllegalActionError, Rules, UnoError
from uno_env.actions import DRAW, UNO


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rules": "barbie", "players": 10, "seat": 7, "opponents": ["casual", "saver"]},
        {"players": 3, "reward": "points", "target_score": 50, "skip_forced": True},
    ],
)
@pytest.mark.filterwarnings("error")
def test_check_env_passes_without_a_warning(settings):
    check_env(make(**settings))


def test_the_seed_fixes_the_deal_the_seat_and_the_opponents_choices():
    first, second = (make(players=4, opponents=["casual", "random"]) for _ in range(2))
    play_game(second, seed=1)
    assert data_equivalence(play_game(first, seed=5), play_game(second, seed=5), exact=True)
    assert data_equivalence(play_game(first), play_game(second), exact=True)
    assert not data_equivalence(play_game(first, seed=6), play_game(second, seed=5))


def test_a_seed_deals_what_game_deals():
    env, game = make(seat=0, opening="number"), Game(seed=3, opening="number")
    assert np.array_equal(env.reset(seed=3)[0], game.observe(0)[0])


def test_a_fixed_seat_is_the_one_that_is_asked():
    env = make(players=5, seat=3)
    for seed in range(10):
        observation, info = env.reset(seed=seed)
        assert env.game.to_move == info["seat"] == 3
        assert np.array_equal(observation, env.game.observe(3)[0])


def test_the_reward_is_the_learners_own():
    env, results = make(players=3), set()
    for seed in range(12):
        *earlier, (_, reward, terminated, truncated, info) = play_game(env, seed)
        won = env.game.winner == info["seat"]
        assert (reward, terminated, truncated) == (1.0 if won else -0.5, True, False)
        assert info["is_success"] is won
        assert not info["action_mask"].any()
        assert not any(step[1] for step in earlier)
        results.add(won)
    assert results == {True, False}


def test_a_match_pays_every_round_even_one_that_ends_before_the_first_move():
    env = make(seat=1, hand_size=1, target_score=60, reward="points")
    early_rounds = 0
    for seed in range(20):
        env.reset(seed=seed)
        early_rounds += env.game.rounds
        earned = sum(step[1] for step in play_game(env, seed))
        assert earned == pytest.approx((env.game.scores[1] - env.game.scores[0]) / 100, abs=1e-5)
    assert early_rounds > 0


def test_a_game_that_ends_before_the_learner_moves_is_dealt_again():
    env = make(players=4, seat=3, hand_size=1)
    first_deals = 0
    for seed in range(20):
        assert env.reset(seed=seed)[1]["action_mask"].any()
        first_deals += env.game.seed == seed
    assert 0 < first_deals < 20


def test_a_seat_that_can_never_move_is_refused():
    with pytest.raises(UnoError, match="ended before the learner's first move"):
        make(players=10, seat=5, max_turns=1, uno_call="auto").reset(seed=0)


def test_the_turn_cap_truncates():
    assert play_game(make(max_turns=6), seed=0)[-1][1:4] == (0.0, False, True)


@pytest.mark.parametrize("action", [UNO, -1, 10**6])
def test_an_illegal_action_forfeits(action):
    env = make()
    env.reset(seed=0)
    _, reward, terminated, truncated, info = env.step(action)
    assert (reward, terminated, truncated, info["forfeited"]) == (-1.0, True, False, True)
    assert not env.action_masks().any()
    with pytest.raises(UnoError, match="Call reset"):
        env.step(DRAW)


def test_a_refused_action_changes_nothing():
    env, twin = make(on_illegal="raise"), make()
    env.reset(seed=0), twin.reset(seed=0)
    for action in (UNO, 1.5, None, [DRAW, DRAW]):
        with pytest.raises(IllegalActionError):
            env.step(action)
    assert data_equivalence(env.step("draw"), twin.step(np.array(DRAW, np.int32)), exact=True)


def test_masks_are_fresh_arrays_and_agree():
    env = make()
    _, info = env.reset(seed=0)
    legal = info["action_mask"].copy()
    info["action_mask"].fill(0), env.action_masks().fill(0)
    assert legal.any()
    assert np.array_equal(env.action_masks(), legal)


def test_copies_made_in_mid_game_go_on_identically():
    env = make(players=3, opponents="casual")
    env.reset(seed=0)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for _ in range(5):
        action = env.action_masks().argmax()
        step = env.step(action)
        assert all(data_equivalence(step, each.step(action), exact=True) for each in copies)


def test_it_starts_from_a_given_position():
    game = Game.from_position("classic", [["red-1", "red-2"], ["blue-3"]], "blue-1", to_move=1)
    env = make()
    assert env.reset(options={"game": game})[1]["seat"] == 1
    assert env.step("blue-3")[1:3] == (1.0, True)
    assert game.winner is None


def test_replaced_opponents_play_from_the_next_game():
    old, new = FirstLegal(), FirstLegal()
    env = gymnasium.make(ID, opponents=old, seat=0)
    env.reset(seed=0)
    env.get_wrapper_attr("set_opponents")(new)
    while not any(env.step(env.unwrapped.action_masks().argmax())[2:4]):
        pass
    finished_with = old.decisions
    assert (finished_with > 0, new.decisions) == (True, 0)
    play_game(env)
    assert (old.decisions, new.decisions > 0) == (finished_with, True)


def test_an_opponents_illegal_action_is_never_charged_to_the_learner():
    class Cheat:
        def act(self, observations, masks, rng):
            return np.full(len(masks), UNO)

    with pytest.raises(UnoError, match=r"The opponent .* must return one legal action"):
        play_game(make(opponents=Cheat()), seed=0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponents": "gredy"}, "Did you mean 'greedy'"),
        ({"opponents": "runs/first"}, r"uno_agents\.load"),
        ({"opponents": []}, "empty"),
        ({"opponents": FirstLegal}, "an object with act"),
        ({"seat": 2}, "from 0 to 1"),
        ({"on_illegal": "ignore"}, "raise, forfeit"),
        ({"rules": Rules(), "playrs": 3}, "Did you mean 'players'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(UnoError, match=message):
        make(**settings)


def test_use_before_reset_is_refused():
    env = make()
    for use in (lambda: env.step(DRAW), env.action_masks):
        with pytest.raises(UnoError, match="Call reset"):
            use()
