"""Events reach every interface whole. `tests/referee` checks what they say."""

import pickle

import gymnasium
import numpy as np
import pytest

import uno_env
from tests.engine.positions import play, position, seen_by
from tests.players.play import TABLES
from uno_agents import sb3_vec_env
from uno_env import Game, GameBatch, Rules, ScriptedPlayer, UnoError, determinize
from uno_env.history import named_events

CASUAL = ScriptedPlayer("casual")


def unpadded(events):
    return events[events[:, 0] > 0].tolist()


def test_two_orders_of_play_with_one_observation_have_two_information_states():
    first, second = (
        play(position("r1 r2 r3 b1 b2", "r4 r6 r7 b3 b4"), order)
        for order in ("r1 r4 r2 r6 r3 r7", "r2 r6 r1 r4 r3 r7")
    )
    assert seen_by(first, 0) == seen_by(second, 0)
    assert first.information_state(0) != second.information_state(0)
    assert str(first.history(0)[-1]) == "play: seat 1, red-7"


@pytest.mark.parametrize("settings", [{}, {"skip_forced": True}, {"threads": 2}])
def test_a_batch_tells_each_seat_what_the_same_game_does(settings):
    batch, rng = GameBatch(TABLES, 8, 0, events=True, **settings), np.random.default_rng(0)
    games = [Game(TABLES[row % len(TABLES)], int(seed)) for row, seed in enumerate(batch.seeds)]
    told, endings = [[] for _ in games], 0
    for step in range(400):
        if step == 200:
            batch = pickle.loads(pickle.dumps(batch))
        for row, news in enumerate(batch.new_events(seats=np.ones(8, int))):
            told[row] += unpadded(news)
            assert told[row] == games[row].events(1).tolist()
        actions = CASUAL.act(*batch.observe(), rng)
        _, ended = batch.step(actions)
        for row, game in enumerate(games):
            game.step(actions[row])
            while "skip_forced" in settings and len(game.legal_actions()) == 1:
                game.step(game.legal_actions()[0])
            if ended[row]:
                last = batch.events([row], [0], finished=True)[0]
                assert unpadded(last) == game.events(0).tolist()
                games[row], told[row] = Game(game.rules, int(batch.seeds[row])), []
                endings += 1
    assert endings > 8
    assert batch.game(3).history(None) == games[3].history(None)


@pytest.mark.parametrize("auto_reset", [True, False])
def test_new_events_add_up_to_the_history_however_seldom_they_are_read(auto_reset):
    batch = GameBatch(TABLES, 8, 0, events=True, auto_reset=auto_reset)
    twin = pickle.loads(pickle.dumps(batch))  # reading whole histories must not help `batch`
    rng, told, seats = np.random.default_rng(0), [[] for _ in range(8)], np.zeros(8, int)
    for _ in range(400):
        rows = np.flatnonzero(rng.random(8) < 0.5 ** np.arange(8))
        for row, news in zip(rows, batch.new_events(rows, seats[rows]), strict=True):
            told[row] += unpadded(news)
            assert told[row] == unpadded(twin.events([row], [0])[0])
        rows = np.flatnonzero(~batch.over)
        actions = CASUAL.act(*batch.observe(rows), rng)
        twin.step(actions, rows)
        for row in rows[batch.step(actions, rows)[1]]:
            if auto_reset:
                told[row] = []
            else:
                assert np.array_equal(batch.events([row], finished=True), twin.events([row]))


def test_threads_change_no_event():
    one, two = (GameBatch(games=5000, seed=0, events=True, threads=n) for n in (1, 2))
    for _ in range(60):
        actions = one.observe(compact=True)[1].argmax(axis=1)
        one.step(actions), two.step(actions)
    assert np.array_equal(one.events(), two.events())


def test_a_long_match_loses_no_event():
    rules, rng = Rules(target_score=10_000), np.random.default_rng(0)
    batch = GameBatch(rules, 2, 0, events=True, auto_reset=False, skip_forced=True)
    while len(rows := np.flatnonzero(~batch.over)):
        batch.step(CASUAL.act(*batch.observe(rows), rng), rows)
    game = batch.game(0)
    history = game.history(0)
    assert len(history) > 20_000
    assert [e.number for e in history if e.kind == "round"] == [*range(1, game.rounds + 1)]
    assert sum(e.number for e in history if e.kind == "score") == sum(game.scores)


def test_a_batch_without_events_says_how_to_get_them():
    batch = GameBatch(games=2)
    for ask in (batch.events, batch.context, lambda: batch.game(0).history(0)):
        with pytest.raises(UnoError, match="events=True"):
            ask()


def test_a_determinized_game_begins_at_its_position():
    game = Game("classic", 0)
    guess = determinize("classic", *(e[None] for e in game.observe(0)), seed=0, events=True).game(0)
    assert guess.history(0)[0].kind == "position"
    assert guess.history(0)[1].cards == tuple(game.hand(0))


def test_pettingzoo_tells_each_agent_its_history_in_parts():
    env = uno_env.env(TABLES[2], events=True)
    env.reset(seed=0)
    told = {agent: [] for agent in env.agents}
    for agent in env.agent_iter():
        observation, _, terminated, truncated, info = env.last()
        told[agent] += info["events"]
        env.step(None if terminated or truncated else observation["action_mask"].argmax())
    assert list(told.values()) == [env.game.history(seat) for seat in range(len(told))]


def test_gymnasium_tells_the_learner_its_history_in_parts():
    env = gymnasium.make("uno_env/Uno-v0", rules=TABLES[1], events=True)
    for seed in range(2):
        _, info = env.reset(seed=seed)
        told, is_over = info["events"], False
        while not is_over:
            _, _, is_over, _, info = env.step(info["action_mask"].argmax())
            told += info["events"]
        assert told == env.unwrapped.game.history(info["seat"])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_environment_tells_whole_games(mode):
    envs = gymnasium.make_vec("uno_env/Uno-v0", 4, events=True, autoreset_mode=mode)
    _, infos = envs.reset(seed=0)
    told = [unpadded(each) for each in infos["events"]]
    for _ in range(150):
        infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
        for row in range(4):
            if "final_info" in infos and infos["_final_info"][row]:
                told[row] += unpadded(infos["final_info"]["events"][row])
            told[row] += unpadded(infos["events"][row])
    for rows in told:
        kinds = [each.kind for each in named_events(np.array(rows), 0, Rules())]
        bounds = [kind for kind in kinds if kind in ("round", "win")]
        assert bounds[:5] == ["round", "win", "round", "win", "round"]


def test_stable_baselines3_gets_events_in_its_infos():
    env = sb3_vec_env(num_envs=2, seed=0, events=True)
    env.reset()
    assert env.reset_infos[1]["events"][0, 0] == uno_env.events.ROUND
    infos = env.step(env.action_masks().argmax(axis=1))[-1]
    assert infos[1]["events"][0, 1] == 0  # its own move
