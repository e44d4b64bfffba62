import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

from tests.engine.positions import position
from tests.envs.learning import ID, FirstLegal
from uno_env import IllegalActionError, ScriptedPlayer, UnoError
from uno_env.actions import DRAW, UNO
from uno_env.envs.vector import UnoVectorEnv


def masks_of(envs):
    return envs.unwrapped.action_masks()


def play(envs, steps):
    return [envs.step(masks_of(envs).argmax(axis=1)) for _ in range(steps)]


def test_make_vec_gives_the_native_environment():
    assert isinstance(gymnasium.make_vec(ID, num_envs=3), UnoVectorEnv)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "settings",
    [
        {"players": 3, "hand_size": 2, "max_turns": 12},
        {"hand_size": 2, "skip_forced": True, "reward": "points", "target_score": 30},
        {"players": 3, "hand_size": 2, "view": "canonical", "reward": "shaped"},
        {"hand_size": 2, "max_episode_steps": 3},
    ],
)
@pytest.mark.filterwarnings("ignore:Games are being forfeited")
def test_it_returns_what_sync_vector_env_returns(mode, settings):
    settings = settings | {"opponents": FirstLegal()}
    native = gymnasium.make_vec(ID, 4, autoreset_mode=mode, **settings)
    sync = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, **settings)
    assert data_equivalence(native.reset(seed=7), sync.reset(seed=7), exact=True)
    endings = 0
    for number in range(50):
        actions = masks_of(native).argmax(axis=1)
        actions[0] = -1 if number % 10 == 9 else actions[0]
        step = native.step(actions)
        assert data_equivalence(step, sync.step(actions), exact=True)
        assert np.array_equal(native.call("action_masks"), sync.call("action_masks"))
        ended = step[2] | step[3]
        endings += ended.sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            ours, theirs = (each.reset(options={"reset_mask": ended})[0] for each in (native, sync))
            assert np.array_equal(ours, theirs)
    assert endings > 8


def test_greedy_beats_casual_as_often_as_in_a_tournament():
    envs = gymnasium.make_vec(ID, 8192, opponents="casual")
    observations, infos = envs.reset(seed=0)
    learner, rng = ScriptedPlayer("greedy"), np.random.default_rng(0)
    results = np.zeros(envs.num_envs)
    actions = np.zeros(envs.num_envs, np.int64)
    while (results == 0).mean() > 0.002:
        asked = infos["action_mask"].any(axis=1)
        actions[asked] = learner.act(observations[asked], infos["action_mask"][asked], rng)
        observations, rewards, _, _, infos = envs.step(actions)
        results = np.where(results == 0, rewards, results)
    assert (results > 0).mean() == pytest.approx(0.615, abs=0.02)


def test_random_seats_are_uniform():
    seats = gymnasium.make_vec(ID, 4000, players=4).reset(seed=0)[1]["seat"]
    assert np.bincount(seats) == pytest.approx([1000] * 4, abs=110)


def test_a_pool_is_sampled_per_game_and_each_member_moves_in_batches():
    common, rare = FirstLegal(), FirstLegal()
    envs = gymnasium.make_vec(ID, 2000, opponents=[common, common, common, rare])
    envs.reset(seed=0)
    play(envs, 3)
    assert common.decisions / rare.decisions == pytest.approx(3, rel=0.2)
    assert common.calls < 60


def test_games_in_play_keep_their_opponents_when_the_pool_is_replaced():
    old, new = FirstLegal(), FirstLegal()
    envs = gymnasium.make_vec(ID, 8, opponents=["casual", old])
    envs.reset(seed=0)
    before = old.decisions
    envs.set_opponents([new])
    play(envs, 3)
    assert (old.decisions > before, new.decisions) == (True, 0)
    envs.reset()
    before = old.decisions
    play(envs, 3)
    assert (old.decisions, new.decisions > 0) == (before, True)


def test_skip_forced_asks_only_for_real_choices():
    envs = gymnasium.make_vec(ID, 256, skip_forced=True, autoreset_mode="same-step", hand_size=2)
    assert envs.reset(seed=0)[1]["action_mask"].sum(axis=1).min() > 1
    assert all(step[4]["action_mask"].sum(axis=1).min() > 1 for step in play(envs, 20))


def test_one_refused_action_steps_no_table():
    envs, twin = (gymnasium.make_vec(ID, 2, on_illegal="raise") for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(IllegalActionError, match="Game 1"):
        envs.step([DRAW, UNO])
    for actions in ([DRAW], [1.0, 2.0], [[DRAW, DRAW]]):
        with pytest.raises(UnoError, match="actions must"):
            envs.step(actions)
    assert data_equivalence(play(envs, 3), play(twin, 3), exact=True)


def test_without_autoreset_a_finished_table_must_be_reset():
    envs = gymnasium.make_vec(ID, 2, autoreset_mode="disabled")
    envs.reset(seed=0)
    envs.step([DRAW, UNO])
    with pytest.raises(UnoError, match=r"reset_mask.*in which a game ends"):
        envs.step([DRAW, DRAW])


def test_the_advice_on_resetting_works_under_episode_statistics():
    envs = gymnasium.make_vec(ID, 2, autoreset_mode="disabled", hand_size=2)
    envs = wrappers.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(300):
        _, _, terminated, truncated, _ = envs.step(masks_of(envs).argmax(axis=1))
        if (terminated | truncated).any():
            envs.reset(options={"reset_mask": terminated | truncated})
    assert len(envs.return_queue) > 2


def test_the_tables_that_are_reset_start_from_a_given_game():
    game, envs = position("r1 r2", "b5", to_move=1), gymnasium.make_vec(ID, 3)
    assert (envs.reset(options={"game": game})[0] == game.observe(1)[0]).all()
    dealt, _ = envs.reset(seed=0)
    mixed, _ = envs.reset(options={"game": game, "reset_mask": np.array([False, True, False])})
    assert np.array_equal(mixed, [dealt[0], game.observe(1)[0], dealt[2]])
    assert envs.step([DRAW, game.rules.action_id("b5"), DRAW])[1][1] == 1
    with pytest.raises(UnoError, match="the same rules"):
        envs.reset(options={"game": position("r1", "b5", "g1")})


def test_call_and_get_attr_answer_for_each_table():
    envs, new = gymnasium.make_vec(ID, 2, players=3, seat=2), FirstLegal()
    assert envs.call("set_opponents", new) == (None, None)
    envs.reset(seed=0)
    assert new.decisions > 0
    assert [rules.players for rules in envs.get_attr("rules")] == [3, 3]
    assert [game.seed for game in envs.get_attr("game")] == [0, 1]
    assert envs.get_attr("action_space") == (envs.single_action_space,) * 2
    with pytest.raises(UnoError, match="step together"):
        envs.call("step", 0)


def test_stock_wrappers_work():
    envs = gymnasium.make_vec(ID, 8, hand_size=2)
    envs = statistics = wrappers.RecordEpisodeStatistics(envs)
    envs = wrappers.ClipReward(wrappers.NormalizeReward(envs), -5, 5)
    envs = wrappers.NormalizeObservation(wrappers.FlattenObservation(envs))
    envs = wrappers.DictInfoToList(wrappers.DtypeObservation(envs, np.float64))
    envs.reset(seed=0)
    infos = [info for step in play(envs, 40) for info in step[4]]
    finished = [info for info in infos if "episode" in info]
    assert len(finished) == statistics.episode_count > 8
    assert all(info["episode"]["r"] == (1 if info["is_success"] else -1) for info in finished)


@pytest.mark.slow
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_the_plain_environment_works_in_async_vector_env(context):
    native = gymnasium.make_vec(ID, 1, opponents="casual")
    remote = gymnasium.make_vec(ID, 1, "async", {"context": context}, opponents="casual")
    try:
        assert np.array_equal(native.reset(seed=0)[0], remote.reset(seed=0)[0])
        for _ in range(10):
            actions = np.stack(remote.call("action_masks")).argmax(axis=1)
            assert np.array_equal(native.step(actions)[0], remote.step(actions)[0])
    finally:
        remote.close()


class Asked(ScriptedPlayer):
    """A subclass may play otherwise, so the engine has to ask it."""


@pytest.mark.parametrize(
    "settings",
    [
        {"reward": "shaped", "view": "canonical", "skip_forced": True, "max_turns": 20},
        {"players": 4, "reward": "points", "target_score": 50, "jump_in": True, "seven_zero": True},
    ],
)
def test_scripted_opponents_play_inside_the_engine_as_they_do_when_asked(settings):
    def steps(kind):
        pool = [kind(name) for name in ("greedy", "random", "saver", "casual")]
        envs = gymnasium.make_vec(ID, 16, opponents=pool, hand_size=3, **settings)
        return envs.reset(seed=0), play(envs, 40), envs.np_random.random()

    assert data_equivalence(steps(ScriptedPlayer), steps(Asked), exact=True)
