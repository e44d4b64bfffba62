import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor

from tests.engine.positions import position
from tests.envs.learning import ID, FirstLegal, make
from uno_agents import MoveScoringPolicy, load, sb3_vec_env, win_rate
from uno_env import Rules, UnoError


@pytest.mark.filterwarnings("ignore:Games are being forfeited")  # the check uses no mask
def test_the_plain_environment_passes_sb3s_check():
    check_env(make())


@pytest.mark.parametrize("changes", [{"reward": "win"}, {"view": "canonical", "reward": "shaped"}])
def test_it_returns_what_sb3s_own_vec_env_returns(changes):
    settings = {"opponents": FirstLegal(), "hand_size": 2, "max_turns": 10} | changes
    batched, dummy = sb3_vec_env(num_envs=4, **settings), make_vec_env(lambda: make(**settings), 4)
    batched.seed(3), dummy.seed(3)
    assert np.array_equal(batched.reset(), dummy.reset())
    endings, kept = set(), []
    for _ in range(30):
        assert np.array_equal(get_action_masks(batched), get_action_masks(dummy))
        actions = get_action_masks(batched).argmax(axis=1)
        (*ours, our_infos), (*theirs, their_infos) = batched.step(actions), dummy.step(actions)
        kept.append((ours, theirs))
        for own, other in zip(our_infos, their_infos, strict=True):
            for key in ("TimeLimit.truncated", "terminal_observation", "is_success"):
                assert np.array_equal(own.get(key), other.get(key))
            if "terminal_observation" in own:
                endings.add(own["TimeLimit.truncated"])
                assert own["episode"] | {"t": 0} == other["episode"] | {"t": 0}
    assert endings == {True, False}
    # Compared only now, so that a reused buffer would show.
    for ours, theirs in kept:
        for own, other in zip(ours, theirs, strict=True):
            assert (own.dtype, own.tolist()) == (other.dtype, other.tolist())


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"rules": "barbie", "players": 3, "target_score": 60, "max_turns": 40},
        {"players": 3, "target_score": 40, "scoring": "lowest", "max_turns": 40},
        {"players": 4, "scoring": "partners", "skip_forced": True},
    ],
)
def test_the_default_reward_is_shaped_and_pays_a_finished_game_what_a_win_does(table):
    def play(**reward):
        settings = {"num_envs": 16, "seed": 0, "hand_size": 3, "max_turns": 20} | table | reward
        env, rng = sb3_vec_env(opponents="casual", **settings), np.random.default_rng(0)
        observations, totals, paid, ended = env.reset(), np.zeros(16), [], []
        for _ in range(150):
            actions = load("greedy").act(observations, env.action_masks(), rng)
            observations, rewards, done, infos = env.step(actions)
            totals += rewards
            paid.append(rewards)
            for row in np.flatnonzero(done):
                assert infos[row]["episode"]["r"] == pytest.approx(totals[row], abs=1e-5)
                ended.append((totals[row], infos[row]["TimeLimit.truncated"]))
            totals[done] = 0
        return (env.observation_space, env.action_space), np.array(paid), *np.array(ended).T

    spaces, paid, totals, cut_off = play()
    plain_spaces, plain_paid, plain_totals, plain_cut_off = play(reward="win")
    assert np.array_equal(paid, play(reward="shaped")[1])
    assert np.count_nonzero(paid) > 2 * np.count_nonzero(plain_paid)
    assert (spaces, cut_off.tolist()) == (plain_spaces, plain_cut_off.tolist())
    assert 0 < cut_off.mean() < 1
    assert totals[cut_off == 0] == pytest.approx(plain_totals[cut_off == 0], abs=1e-5)
    # A game that is cut off keeps its lead, or stalling would be refunded.
    assert totals[cut_off == 1].any()
    assert not plain_totals[cut_off == 1].any()


@pytest.mark.parametrize(("scoring", "loss"), [("winner", -1 / 3), ("partners", -1)])
def test_the_move_scorers_value_of_a_lost_game_is_what_it_pays(scoring, loss):
    env = sb3_vec_env(num_envs=2, players=4, scoring=scoring, seed=0)
    policy = MaskablePPO(MoveScoringPolicy, env).policy
    policy.network.guess.bias.data[0] = -30
    values = policy.predict_values(policy.obs_to_tensor(env.reset())[0])
    assert values.flatten().tolist() == pytest.approx([loss] * 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("error:The learner hardly ever wins")
def test_on_the_default_reward_maskable_ppo_does_not_learn_to_draw_for_ever(tmp_path):
    env = sb3_vec_env("classic", 512, "casual", skip_forced=True)
    settings = {"n_steps": 16, "batch_size": 1024, "n_epochs": 1, "gamma": 1, "gae_lambda": 0.6}
    model = MaskablePPO("MlpPolicy", env, learning_rate=2e-3, seed=0, **settings)
    model.learn(120_000).save(tmp_path / "model.zip")
    rate = win_rate(load(tmp_path / "model.zip"), load("casual"), Rules(max_turns=300), 1000)
    assert rate.low > 0.35


def test_the_monitor_and_the_maskable_helpers_work():
    env = VecMonitor(sb3_vec_env(num_envs=4, opponents=["casual", FirstLegal()], hand_size=1))
    assert is_masking_supported(env)
    assert env.get_attr("render_mode") == [None] * 4
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(64)
    rewards, _ = evaluate_policy(model, env, 4, deterministic=False, return_episode_rewards=True)
    assert [abs(reward) for reward in rewards] == pytest.approx([1] * 4)


def test_the_log_has_the_episodes_reward_and_length(capsys):
    env = sb3_vec_env(num_envs=8, hand_size=1)
    MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, verbose=1).learn(64)
    assert {"ep_rew_mean", "ep_len_mean"} <= set(capsys.readouterr().out.split())


def test_a_learner_or_a_callback_that_drops_the_mask_is_warned():
    with pytest.warns(UserWarning, match="action mask"):
        PPO("MlpPolicy", make(), n_steps=64, n_epochs=1).learn(64)
    model = MaskablePPO("MlpPolicy", make(), n_steps=64, n_epochs=1, seed=0)
    with pytest.warns(UserWarning, match="MaskableEvalCallback"):
        model.learn(64, EvalCallback(Monitor(make()), eval_freq=64, verbose=0))


def test_a_table_starts_from_the_game_in_its_options():
    env, game = sb3_vec_env(num_envs=2, seed=0), position("r1 r2", "b5")
    env.set_options([{}, {"game": game}])
    dealt, started = env.reset()
    assert np.array_equal(dealt, sb3_vec_env(num_envs=2, seed=0).reset()[0])
    assert np.array_equal(started, game.observe(0)[0])


def test_opponents_may_be_any_spec_and_can_be_replaced():
    env, new = sb3_vec_env(num_envs=8, opponents="examples/own_player.py:Thrifty"), FirstLegal()
    env.reset()
    env.env_method("set_opponents", new)
    env.seed(0), env.reset()
    assert new.decisions > 0
    with pytest.raises(UnoError, match="All environments share"):
        env.env_method("set_opponents", "casual", indices=[0])
    with pytest.raises(UnoError, match="set_opponents"):
        env.set_attr("opponents", "casual")


@pytest.mark.slow
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_the_plain_environment_works_in_subproc_vec_env(start_method):
    batched = sb3_vec_env(num_envs=1, seed=0)
    remote = SubprocVecEnv([lambda: gymnasium.make(f"uno_env:{ID}")], start_method)
    try:
        remote.seed(0)
        assert np.array_equal(batched.reset(), remote.reset())
        for _ in range(10):
            actions = get_action_masks(remote).argmax(axis=1)
            assert np.array_equal(batched.step(actions)[0], remote.step(actions)[0])
    finally:
        remote.close()
