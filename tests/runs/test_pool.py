import copy

import numpy as np
import pytest
import torch

from tests.runs.helpers import learner_for
from uno_agents.algorithms.actor_critic import CriticInputs
from uno_agents.algorithms.games import TrainingGames
from uno_agents.models import calls
from uno_agents.players.neural import Snapshot
from uno_agents.runs.plan import RunPlan
from uno_agents.runs.pool import PastSelves
from uno_env import Rules, ScriptedPlayer


class Watching:
    def __init__(self):
        self.decisions = 0

    def act(self, observations, masks, rng):
        self.decisions += len(masks)
        return ScriptedPlayer("greedy").act(observations, masks, rng)


def test_each_game_draws_an_entry_and_keeps_it_to_its_end():
    first, second, third = Watching(), Watching(), Watching()
    twice = [first]
    games = TrainingGames([Rules(players=3)], 2000, 0, [[], twice, twice, [second, third]])
    rng, rows, changed = np.random.default_rng(0), np.arange(2000), 0
    for _ in range(30):
        before = games.opponent_ids.copy()
        ended = games.step(ScriptedPlayer("greedy").act(*games.batch.observe(), rng), rng)[0].ended
        assert (games.opponent_ids == before)[~ended].all()
        changed += (games.opponent_ids != before).sum()
        assert (games.batch.to_move == rows % 3)[games.opponent_ids > 0].all()
    assert changed > 500
    assert (games.batch.to_move != rows % 3)[games.opponent_ids == 0].mean() > 0.5
    assert first.decisions / (second.decisions + third.decisions) == pytest.approx(2, rel=0.15)
    assert second.decisions / third.decisions == pytest.approx(1, rel=0.2)


@pytest.mark.slow
def test_the_critic_is_told_whom_it_faces():
    plan = RunPlan(
        init="champion",
        opponents=("random", "champion"),
        settings={"minibatch": 256, "learning_rate": 0.005},
    )
    learner = learner_for(plan)
    for _ in range(8):
        learner.advance(0.0)
    batch, rows = TrainingGames([Rules()], 200, 0).batch, np.arange(200)
    seats = calls.seats_for(
        learner.network, batch, rows, batch.observe(compact=True)[0], torch.device("cpu")
    )
    inputs = (CriticInputs(seats, torch.tensor(roles * 200), 2, None) for roles in ([2, 1], [4, 3]))
    against_random, against_champion = (
        learner.driver.algorithm.agent.value_logits(each).view(200, 2).softmax(1)[:, 0].mean()
        for each in inputs
    )
    assert against_random > against_champion + 0.2


def test_past_selves_are_the_latest_and_an_even_draw_from_all():
    network = torch.nn.Linear(1, 1)
    network.state_size, network.learns_to_catch, network.quick_policy = 0, False, lambda: None
    past = PastSelves(
        RunPlan(opponents=("past",), keep_every=10), lambda: Snapshot(copy.deepcopy(network)), 400
    )
    for steps in range(5, 46, 5):
        network.bias.data.fill_(steps)
        past.update(network, steps - 5, steps)
    latest, *others = (int(player.network.bias.item()) for player in past.players)
    assert latest == 40
    assert [others.count(steps) for steps in (10, 20, 30, 40)] == pytest.approx([100] * 4, abs=30)
