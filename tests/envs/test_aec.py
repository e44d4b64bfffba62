"""The PettingZoo environment."""

import copy
import functools
import pickle
import re

import numpy as np
import pytest
from pettingzoo import test as pettingzoo_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import uno_env
from tests.engine.positions import everything, position
from uno_env import Game, IllegalActionError, UnoError, layout
from uno_env.rules import FULL_PRESETS, Rules


def started_at(game, **settings):
    env = uno_env.env(game.rules, **settings)
    env.reset(options={"game": game})
    return env


def leave(env):
    """Each agent's last reward and flags."""
    told = {}
    for agent in env.agent_iter():
        observation, *told[agent], _ = env.last()
        assert not observation["action_mask"].any()
        env.step(None)
    return [tuple(told[agent]) for agent in env.possible_agents]


# The suite advises against dict observations, which are its own way to carry a mask.
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Observation space for each agent", "ignore:Observation is not")
@pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros")
@pytest.mark.parametrize(
    "rules",
    [
        *(Rules.preset(name, players=players) for name in FULL_PRESETS for players in (2, 4, 10)),
        Rules.preset("tiny"),
        Rules(players=4, scoring="partners"),
    ],
    ids=str,
)
def test_pettingzoos_own_tests_pass(rules):
    make = functools.partial(uno_env.env, rules)
    lenient = functools.partial(make, on_illegal="forfeit")
    pettingzoo_test.api_test(make(), num_cycles=30)
    pettingzoo_test.seed_test(make, num_cycles=30)
    pettingzoo_test.render_test(lenient)
    pettingzoo_test.state_test(lenient(), turn_based_aec_to_parallel(make()))


@pytest.mark.parametrize(
    ("reward", "paid"), [("win", [-0.5, 1.0, -0.5]), ("points", [-0.09, 0.59, -0.5])]
)
def test_every_seat_is_paid_on_the_step_that_ends_the_game(reward, paid):
    env = started_at(position("y9", "r1", "wild", to_move=1), reward=reward)
    assert env.agent_selection == "player_1"
    env.step(np.array(1, np.int32))
    assert list(env.rewards.values()) == paid
    told = leave(env)
    assert told == [(each, True, False) for each in paid]
    assert {tuple(map(type, each)) for each in told} == {(float, bool, bool)}
    assert env.agents == []


@pytest.mark.parametrize("reward", ["win", "points"])
def test_over_a_match_last_reports_each_reward_exactly_once(reward):
    env = uno_env.env(players=3, target_score=300, reward=reward)
    env.reset(seed=1)
    from_last, from_steps, paying_steps = dict.fromkeys(env.agents, 0.0), np.zeros(3), 0
    for agent in env.agent_iter():
        observation, earned, terminated, _, _ = env.last()
        from_last[agent] += earned
        env.step(None if terminated else observation["action_mask"].argmax())
        if not terminated:
            from_steps += list(env.rewards.values())
            paying_steps += any(env.rewards.values())
    assert list(from_last.values()) == pytest.approx(from_steps)
    assert env.game.rounds > 1
    assert paying_steps == (env.game.rounds if reward == "points" else 1)


@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_turn_limit_truncates_without_a_reward(reward):
    env = started_at(position("r1 b1 b2", "y1", max_turns=1), reward=reward)
    env.step("red-1")
    assert leave(env) == [(0.0, False, True)] * 2


def test_max_cycles_truncates_after_that_many_decisions_a_seat():
    env = uno_env.env(players=3, max_cycles=2)
    for _ in range(2):
        env.reset(seed=0)
        for _ in range(6):
            env.step(env.last()[0]["action_mask"].argmax())
        assert leave(env) == [(0.0, False, True)] * 3


def test_dicts_that_a_caller_keeps_never_change():
    env = uno_env.env(hand_size=2)
    env.reset(seed=0)
    kept = []
    for _ in env.agent_iter():
        told = env.rewards, env.terminations, env.truncations, env.infos
        kept.append((told, copy.deepcopy(told)))
        env.step(None if env.last()[2] else env.last()[0]["action_mask"].argmax())
    assert all(told == then for told, then in kept)


def test_kept_infos_of_the_parallel_wrapper_name_the_agent_of_their_own_step():
    env, kept, movers = turn_based_aec_to_parallel(uno_env.env(players=3)), [], []
    seen, _ = env.reset(seed=0)
    for _ in range(8):
        seen, *_, infos = env.step({agent: seen[agent]["action_mask"].argmax() for agent in seen})
        kept.append(infos), movers.append(env.aec_env.agent_selection)
    assert [infos["player_0"]["active_agent"] for infos in kept] == movers
    assert len(set(movers)) > 1


def test_an_illegal_action_raises_and_changes_nothing():
    env = started_at(position("r1 b1", "y1"))
    before = everything(env.game)
    with pytest.raises(IllegalActionError, match="blue-1 is not legal"):
        env.step("blue-1")
    assert (env.agent_selection, everything(env.game)) == ("player_0", before)
    assert env.last()[1:] == (0.0, False, False, {})


@pytest.mark.parametrize("action", ["blue-1", 500, None])
def test_a_forfeit_costs_the_offender_one_and_the_others_nothing(action):
    env = started_at(position("y1", "r1 b1", "y2", to_move=1), on_illegal="forfeit")
    env.step(action)
    assert leave(env) == [(0.0, True, False), (-1.0, True, False), (0.0, True, False)]
    env.reset()
    assert env.last()[0]["action_mask"].any()


def test_a_seed_deals_what_game_deals_and_fixes_the_games_after_it():
    def deals(seed):
        env, hands = uno_env.env("barbie", players=4), []
        for each in (seed, None, None):
            env.reset(each, options={"unknown": 1})
            hands.append(tuple(env.game.hand(3)))
        return hands

    assert deals(5) == deals(5)
    assert len({*deals(5), *deals(6)}) == 6
    assert list(deals(5)[0]) == Game("barbie", 5, players=4).hand(3)


def test_a_reset_from_a_game_plays_a_copy():
    game = position("r1 b1", "y1")
    started_at(game).step("red-1")
    assert game.top == "red-5"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_game_goes_on_identically_also_after_a_reset(duplicate):
    def go_on(env):
        states = []
        for _ in range(2):
            while not env.last()[2]:
                env.step(env.last()[0]["action_mask"].argmax())
                states.append(env.state().tobytes())
            env.reset()
        return states

    env = uno_env.env()
    env.reset(0, options={"game": position("wild r1 b1", "y1")})
    env.step("wild")
    twin = duplicate(env)
    assert go_on(env) == go_on(twin)


def test_the_spaces_are_the_same_at_every_table_and_on_every_call():
    small, large = uno_env.env(), uno_env.env("barbie", players=10, jump_in=True)
    assert small.observation_space("player_0") == large.observation_space("player_9")
    assert (small.action_space("player_0"), small.state_space) == (
        large.action_space("player_9"),
        large.state_space,
    )
    assert small.observation_space("player_1") is small.observation_space("player_1")


def test_the_state_holds_what_is_hidden():
    env = started_at(position("+4 r1 b1", "y1 y1", pile="b8 b9"))
    env.step("+4")
    parts = np.split(env.state(), np.cumsum([layout.OBSERVATION_SIZE, 600, 123, 10, 9]))
    observation, hands, pile, to_move, phase, bluff = parts
    assert np.array_equal(observation, env.observe("player_0")["observation"])
    assert (hands.sum(), hands[60 + 14]) == (4, 2)
    assert (np.rint(pile[:2] * 60).tolist(), np.count_nonzero(pile)) == ([48, 49], 102)
    assert (to_move.argmax(), phase.argmax(), bluff.tolist()) == (0, 2, [1])


def test_text_rendering_shows_the_table_and_the_choices():
    text = started_at(position("r1 b1", "y1"), render_mode="ansi").render()
    for part in ("top: red-5", "> player_0", "red-1 blue-1", "yellow-1", "play: red-1, draw"):
        assert part in text


def finished():
    env = started_at(position("r1", "y1"))
    env.step("red-1")
    return env


def deserted():
    leave(env := finished())
    return env


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uno_env.env(player=4), "Did you mean 'players'?"),
        (lambda: uno_env.env(reward="wins"), "Did you mean 'win'?"),
        (lambda: uno_env.env(max_cycles=0), "max_cycles must be a whole number"),
        (lambda: uno_env.env(on_illegal="forfit"), "Did you mean 'forfeit'?"),
        (lambda: uno_env.env(render_mode="ascii"), "Unknown render_mode 'ascii'"),
        (lambda: uno_env.env().step(0), "Call reset()"),
        (lambda: uno_env.env().last(), "Call reset()"),
        (lambda: uno_env.env().agent_iter(), "Call reset()"),
        (lambda: uno_env.env().state(), "Call reset()"),
        (lambda: uno_env.env().observe("player_0"), "Call reset()"),
        (lambda: uno_env.env().reset(-1), "seed must be a whole number"),
        (lambda: uno_env.env().reset(options={"game": "mine"}), "must be a Game"),
        (lambda: uno_env.env().reset(options={"game": Game("barbie")}), "the same rules"),
        (lambda: uno_env.env().reset(options={"game": finished().game}), "That game is over"),
        (lambda: finished().observe("player_2"), "Unknown agent 'player_2'"),
        (lambda: finished().step(0), "step each agent with None"),
        (lambda: deserted().step(None), "every agent has left"),
    ],
)
def test_misuse_is_refused_with_its_cause(call, message):
    with pytest.raises(UnoError, match=re.escape(message)):
        call()


@pytest.mark.parametrize("method", ["observe", "observation_space", "action_space"])
@pytest.mark.parametrize("agent", [0, "dealer", ["player_0"]])
def test_an_unknown_agent_is_refused_with_the_names_of_the_agents(method, agent):
    env = uno_env.env()
    env.reset(seed=0)
    with pytest.raises(UnoError, match="Choose from: player_0, player_1"):
        getattr(env, method)(agent)
