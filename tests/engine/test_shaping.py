"""`reward="shaped"` pays as the game goes, and in all what `"win"` pays."""

import numpy as np
import pytest

import uno_env
from tests.engine.positions import position
from tests.envs.learning import make, play_game
from tests.players.play import TABLES
from uno_env import GameBatch, Rules, ScriptedPlayer
from uno_env.actions import DRAW, UNO

MATCHES = [
    Rules(target_score=300),
    Rules(players=4, target_score=70, scoring="lowest", hand_size=1),
]


def rewards_of(game, *actions, **settings):
    env = uno_env.env(game.rules, reward="shaped", **settings)
    env.reset(options={"game": game})
    return [env.step(action) or list(env.rewards.values()) for action in actions]


def test_a_card_is_worth_a_sixteenth_and_the_last_step_takes_it_all_back():
    game = position("r1 r2", "y3 y4", pile="b9 b8", uno_call="auto")
    assert rewards_of(game, "red-1", "draw", "red-2") == [
        [1 / 16, -1 / 16],
        [1 / 16, -1 / 16],
        [14 / 16, -14 / 16],
    ]


@pytest.mark.parametrize("scoring", ["winner", "lowest"])
def test_a_round_of_a_match_pays_its_points_as_a_share_of_the_target(scoring):
    game = position("r1", "wild", target_score=500, scoring=scoring, opening="number")
    assert rewards_of(game, "red-1") == [pytest.approx([0.1, -0.1], abs=1e-4)]


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("rules", [*TABLES, *MATCHES], ids=str)
def test_every_game_of_a_batch_sums_to_what_win_pays(rules, skip_forced):
    shaped, plain = (
        GameBatch(rules, 32, 0, reward=reward, skip_forced=skip_forced)
        for reward in ("shaped", "win")
    )
    player, rng = ScriptedPlayer("casual"), np.random.default_rng(0)
    totals, paying, games = np.zeros((32, rules.players), np.float32), [], 0
    while games < 64:
        actions = player.act(*shaped.observe(), rng)
        (rewards, done), (expected, _) = shaped.step(actions), plain.step(actions)
        assert (rewards[~done].sum(axis=1) == 0).all()
        totals += rewards
        # A loser's share at a table of four or ten has no exact float.
        assert totals[done] == pytest.approx(expected[done], abs=2e-7 * (rules.players > 3))
        totals[done], games = 0, games + done.sum()
        paying.append(rewards.any(axis=1).mean())
    assert np.mean(paying) > 0.5


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3, hand_size=1), *MATCHES], ids=str)
def test_a_learners_episode_sums_to_what_win_pays(rules):
    shaped, plain = (make(rules=rules, reward=reward) for reward in ("shaped", "win"))
    for seed in range(8):
        totals = [sum(step[1] for step in play_game(env, seed)) for env in (shaped, plain)]
        assert totals[0] == pytest.approx(totals[1], abs=2e-7)


def test_pettingzoos_last_reports_it_all_game_after_game():
    env = uno_env.env(players=3, reward="shaped")
    for seed in range(3):
        env.reset(seed)
        env.step(env.last()[0]["action_mask"].argmax())  # an abandoned game leaves no debt
        env.reset(seed)
        totals = dict.fromkeys(env.agents, 0.0)
        for agent in env.agent_iter():
            seen, reward, terminated, _, _ = env.last()
            totals[agent] += reward
            env.step(None if terminated else seen["action_mask"].argmax())
        assert list(totals.values()) == [1 if s == env.game.winner else -0.5 for s in range(3)]


def test_a_forfeit_costs_one_in_all():
    game = position("r1 r2 r3", "y3 y4 y5", pile="b9")
    assert np.sum(rewards_of(game, "red-1", UNO, on_illegal="forfeit"), 0).tolist() == [0, -1]
    env = make(reward="shaped")
    env.reset(options={"game": game})
    first, last = env.step("red-1")[1], env.step(UNO)[1]
    assert (first, first + last) == (2 / 16, -1)


def test_stalling_until_the_cut_off_is_not_refunded():
    game = position("r1", "y3", pile="b9 b8 b7", max_turns=2)
    assert rewards_of(game, DRAW, DRAW) == [[-1 / 16, 1 / 16], [0, 0]]
