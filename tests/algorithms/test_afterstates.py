import numpy as np
import pytest
import torch

from tests.runs.helpers import TINY, learner_for, tiny_plan, write_model
from tests.runs.test_algorithm_learner import MIX
from uno_agents.algorithms.actor_critic import ROUND
from uno_agents.algorithms.advantages import Episodes
from uno_agents.algorithms.afterstates import AfterstateBuffer
from uno_agents.algorithms.rollouts import collect_rollouts
from uno_agents.models.architecture import Architecture
from uno_env import Rules

PARTNERS = Rules(players=4, scoring="partners", hand_size=2, target_score=60).to_dict()


def rollout(learner):
    horizon, slots = learner.settings.horizon, learner.settings.afterstates
    return collect_rollouts(learner.driver.algorithm.agent, horizon, slots)[0]


@pytest.mark.parametrize("is_canonical", [False, True])
def test_a_copy_is_valued_as_the_game_is_once_it_has_made_that_move(
    monkeypatch, tmp_path, is_canonical
):
    start = AfterstateBuffer.start

    def try_all(*arguments):
        *first, taken, rng = arguments
        start(*first, np.full_like(taken, -2), rng)

    monkeypatch.setattr(AfterstateBuffer, "start", try_all)
    model = Architecture.of(write_model(tmp_path / "mine.py")) if is_canonical else None
    plan = tiny_plan(mix=[*MIX, PARTNERS], model=model, settings=TINY | {"horizon": 60})
    learner = learner_for(plan)
    with torch.no_grad():
        learner.driver.algorithm.agent.round_head[0].weight.mul_(-30)
    buffer = rollout(learner)
    ended, movers = buffer.ended[-1], buffer.movers[:-1]
    shares = np.where(ended[..., None], buffer.results[-1], buffer.values[1:, :, -1])
    unknown = np.full_like(buffer.values[:, :, ROUND], np.nan)
    values = buffer.afterstates.values(Episodes(unknown, unknown[1:], ended), movers)
    steps, rows, slots = np.nonzero(buffer.afterstates.actions == buffer.actions[..., None])
    expected = shares[steps, rows, movers[steps, rows]]
    assert values[steps, rows, slots] == pytest.approx(expected, abs=1e-5)
    assert ended[steps, rows].sum() > 10
    assert not buffer.ended[0, steps, rows][ended[steps, rows]].all()  # rounds of a match too


def test_wrong_values_do_not_bias_the_gradient():
    """One decision, once for each move that it may take. The last is too rare to be tried."""
    chances, truth = np.array([0.6, 0.3, 0.1]), np.array([0.2, -0.5, 0.3])
    buffer = AfterstateBuffer(1, 3, 3)
    buffer.actions[:], buffer.probabilities[:] = [0, 1, -1], [0.6, 0.3, 0]
    guessed = np.tile([0.9, 0.1, 5.0], (1, 3, 1))
    (left,), (actions, (gains,)) = buffer.split(truth[None], guessed, np.arange(3)[None])
    assert actions[0, :, 2].tolist() == [0, 1, 2]
    by_logits = np.eye(3) - chances
    found = (chances * (left + gains[0])) @ by_logits
    assert found == pytest.approx((chances * truth) @ by_logits)
    right = np.tile(truth, (1, 3, 1))
    assert buffer.split(truth[None], right, np.arange(3)[None])[0][0, :2] == pytest.approx([0, 0])


def test_only_self_play_with_our_critic_tries_moves(tmp_path):
    learner = learner_for(tiny_plan(opponents=("self", "greedy")))
    kinds = learner.driver.trainer.games[0].opponent_ids.copy()
    assert ((rollout(learner).afterstates.actions[0, :, 0] >= 0) == (kinds == 0)).all()
    more = "def critic_inputs(self, *given): return super().critic_inputs(*given)"
    own = Architecture.of(write_model(tmp_path / "mine.py", more))
    assert learner_for(tiny_plan(model=own)).settings.afterstates == 0
