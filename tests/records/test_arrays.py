import numpy as np
import pytest

import uno_env
from tests.records.games import EVERYTHING, played
from uno_agents import record_arrays
from uno_agents.records.file import write_records
from uno_env import Rules, UnoError


def episodes_of_the_aec_environment(record, reward):
    """For each seat that moved, a row of observation, mask, action and reward for each decision."""
    env, moves = uno_env.env(record.rules, reward=reward), iter(record.moves)
    env.reset(seed=record.seed)
    rows, early = {agent: [] for agent in env.agents}, {}
    for agent in env.agent_iter():
        seen, paid, terminated, truncated, _ = env.last()
        if rows[agent]:
            rows[agent][-1][-1] += paid + early.pop(agent, 0)
        else:
            early[agent] = paid
        action = None if terminated or truncated else record.rules.action_id(next(moves).action)
        if action is not None:
            rows[agent].append([seen["observation"], seen["action_mask"], action, 0.0])
        env.step(action)
    return [episode for episode in rows.values() if episode]


@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_arrays_hold_what_the_environment_gave_each_seat(reward):
    records = [
        played(Rules.resolve(EVERYTHING, target_score=250), 1),
        played("classic", 2),
        played(Rules(players=10, hand_size=1, target_score=200), 3),
        played(Rules(players=5, max_turns=2), 4),
    ]
    episodes = [e for each in records for e in episodes_of_the_aec_environment(each, reward)]
    observations, masks, actions, rewards = zip(*(r for e in episodes for r in e), strict=True)
    data = record_arrays(records, reward)
    assert np.array_equal(data.observations, observations)
    assert np.array_equal(data.masks, masks)
    assert np.array_equal(data.actions, actions)
    assert data.rewards == pytest.approx(rewards, abs=1e-5)
    ends = np.cumsum([len(episode) for episode in episodes]) - 1
    assert np.array_equal(np.flatnonzero(data.terminated | data.truncated), ends)
    assert set(data.games[data.truncated]) == {3}
    assert set(data.games[data.terminated]) == {0, 1, 2}
    assert data.players.tolist() == [f"P{seat}" for seat in data.seats]


def test_a_file_will_do(tmp_path):
    record = played()
    write_records(tmp_path / "game.jsonl", [record])
    data = record_arrays(tmp_path / "game.jsonl")
    assert len(data.actions) == len(record.moves)
    assert sorted(data.rewards[data.terminated]) == [-1, 1]


@pytest.mark.parametrize("records", [[], ["game.jsonl"], 5])
def test_anything_else_is_refused(records):
    with pytest.raises(UnoError, match="takes a record file"):
        record_arrays(records)
