from collections import Counter

import numpy as np
import pytest
import torch

from tests.algorithms.helpers import Lookup, transitions_of
from uno_agents.algorithms import transitions as module
from uno_agents.algorithms.games import TrainingGames
from uno_agents.algorithms.transitions import TransitionStream
from uno_env import Rules, ScriptedPlayer, layout
from uno_env.actions import DRAW, PASS

COST = 0.125
TABLES = [
    Rules(hand_size=3),
    Rules.preset("barbie", players=5, hand_size=2, jump_in=True),
    Rules(players=4, hand_size=2, scoring="partners"),
    Rules(players=3, hand_size=2, target_score=80),
    Rules(hand_size=12, max_turns=6),
]


def play(games, whole_episodes, iterations=12, horizon=7):
    """Return the stream's transitions, and those of a plain loop that follows each seat."""
    stream, player = TransitionStream(games, Lookup(0, 79), COST), ScriptedPlayer("casual")
    rng, found, episodes, trajectories = np.random.default_rng(0), [], [], {}
    step = games.step
    games.step = lambda *given: endings.append(step(*given)) or endings[-1]
    for _ in range(iterations):
        for _ in range(horizon):
            seen, endings = stream.observe(), []
            actions = player.act(*games.batch.observe(), rng)
            stream.act(seen, actions, rng)
            for game, (seat, action) in enumerate(zip(seen.seats, actions, strict=True)):
                assert seen.is_first[game] == ((game, seat) not in trajectories)
                hand = max(1, seen.compact[game, layout.HAND_SIZES] / 10)
                cost = COST * hand**2 if action in (DRAW, PASS) else 0
                row = [game, seat, seen.compact[game].tobytes(), action, -cost]
                trajectories.setdefault((game, seat), []).append(row)
            rounds = endings[0][1]
            for game, seat in [key for key in trajectories if rounds.ended[key[0]]]:
                rows, teams = trajectories.pop((game, seat)), games.teams[game]
                share = rounds.shares[game, seat % teams :: teams].sum()
                rows[-1][-1] += (share * teams - 1) / (teams - 1)
                episodes.append((rows, True, rounds.cut_off[game]))
        found.append(stream.completed(whole_episodes))
    unfinished = [] if whole_episodes else [(rows, False, False) for rows in trajectories.values()]
    expected = [
        (*row, rows[place + 1][2], False, False)
        if row is not rows[-1]
        else (*row, row[2], True, is_cut_off)
        for rows, is_over, is_cut_off in episodes + unfinished
        for place, row in enumerate(rows if is_over else rows[:-1])
    ]
    return found, expected


def rows_of(each):
    seen, ahead = each.decisions, each.next_decisions
    columns = each.actions.tolist(), each.rewards.tolist(), map(bytes, ahead.compact)
    ends = each.dones.tolist(), each.truncated.tolist()
    return zip(seen.games, seen.seats, map(bytes, seen.compact), *columns, *ends, strict=True)


@pytest.mark.parametrize("whole_episodes", [False, True])
@pytest.mark.parametrize("pool", [[[]], [[], [ScriptedPlayer("greedy")]]], ids=["self", "pool"])
def test_each_seat_gets_each_of_its_transitions_once(pool, whole_episodes):
    found, expected = play(TrainingGames(TABLES, 15, 0, pool), whole_episodes)
    ours, theirs = (
        sorted(rows, key=lambda row: (*row[:4], *row[5:], row[4]))
        for rows in ([row for each in found for row in rows_of(each)], expected)
    )
    assert [(*row[:4], *row[5:]) for row in ours] == [(*row[:4], *row[5:]) for row in theirs]
    assert [row[4] for row in ours] == pytest.approx([row[4] for row in theirs], abs=1e-6)
    assert min(Counter(row[-2:] for row in ours).values()) > 10


@pytest.mark.parametrize(
    ("rules", "rewards"),
    [(TABLES[0], {1, -1}), (TABLES[1], {1, -0.25}), (TABLES[2], {1, -1}), (TABLES[4], {0})],
)
def test_an_episode_pays_as_the_environment_does(rules, rewards):
    found, _ = play(TrainingGames([rules], 8, 0), True)
    plays = [(each.actions != DRAW) & (each.actions != PASS) for each in found]
    paid = torch.cat([each.rewards[each.dones & ok] for each, ok in zip(found, plays, strict=True)])
    assert set(paid.round(decimals=5).tolist()) == rewards


def test_an_episode_that_stalls_is_truncated(monkeypatch):
    monkeypatch.setattr(module, "LONGEST_EPISODE", 10)
    found, _ = play(TrainingGames([Rules(hand_size=30)], 4, 0), True, iterations=4, horizon=6)
    assert [len(each) for each in found] == [0, 48, 0, 48]
    assert found[3].truncated.equal(found[3].dones)
    assert (found[3].returns() <= 0).all()


def test_the_returns_of_played_episodes_follow_their_recurrence():
    found, _ = play(TrainingGames([Rules(max_turns=90)], 8, 0), True, iterations=1, horizon=100)
    (whole,) = found
    returns = whole.returns(0.9)
    expected = whole.rewards + 0.9 * returns.roll(-1) * ~whole.dones
    assert returns.numpy() == pytest.approx(expected.numpy(), abs=1e-5)
    assert whole[:].returns(0.9).equal(returns)  # a copy is checked first


def test_returns_by_hand():
    rows = [(0, 0, reward, 0, done) for reward, done in [(1.0, 0), (2, 0), (4, 1), (8, 1), (1, 0)]]
    whole = transitions_of(*((*row[:4], bool(row[4])) for row in [*rows, (0, 0, -2, 0, 1)]))
    assert whole.returns(0.5).tolist() == [3, 4, 4, 8, 0, -2]
    with pytest.raises(ValueError, match="whole_episodes = True"):
        whole[:5].returns()
