import dataclasses
from math import log

import numpy as np
import pytest
import torch

from tests.algorithms.helpers import Lookup, algorithm_for, decisions_at
from tests.algorithms.test_advantages import MOVERS, SEAT_0_WINS, VALUES, two_seats
from tests.runs.helpers import TINY, learner_for, tiny_plan, write_model
from uno_agents import PPO
from uno_agents.algorithms import Batch, Rollout
from uno_agents.algorithms.distribution import ListedCategorical, MaskedCategorical
from uno_agents.algorithms.games import TrainingGames
from uno_agents.models.architecture import Architecture
from uno_agents.runs.plan import RunPlan
from uno_env import Rules
from uno_env.actions import ACTION_COUNT, DRAW, PASS

LEGAL = [2, 5, 9]


def ppo_with(**settings):
    return algorithm_for(PPO, **settings)


def batch_of(chances, old_chance, advantage, afterstates=None, progress=0.0, old_chances=None):
    """One decision among actions 2, 5 and 9, of which 5 was taken. Also returns the leaves."""
    logits = torch.full((1, ACTION_COUNT), torch.nan)
    logits[0, LEGAL] = torch.tensor(chances).log() + 3
    old_logits = torch.zeros(1, ACTION_COUNT)
    old_logits[0, LEGAL] = torch.tensor(old_chances or chances).log()
    value_logits = torch.tensor([[[0.25, 0.75]]]).log()
    batch = Batch(
        policy=ListedCategorical(logits.requires_grad_(), logits.isfinite()),
        actions=torch.tensor([5]),
        old_action_log_probs=torch.tensor([old_chance]).log(),
        advantages=torch.tensor([advantage]),
        value_logits=value_logits.requires_grad_(),
        returns=torch.tensor([[[0.6, 0.4]]]),
        afterstates=afterstates,
        model_losses={},
        progress=progress,
        _decisions=None,
        _old_logits=lambda: old_logits,
    )
    return batch, logits, value_logits


@pytest.mark.parametrize(
    ("old_chance", "advantage", "loss", "pull"),
    [
        (0.5, 2.0, -2.0, 2.0),  # a ratio of 1
        (0.25, 2.0, -2.4, 0.0),  # 2, clipped to 1.2
        (0.25, -2.0, 4.0, -4.0),  # 2, which is the worse for a bad move, and so not clipped
        (1.0, 2.0, -1.0, 1.0),  # 0.5, likewise for a good move
        (1.0, -2.0, 1.6, 0.0),  # 0.5, clipped to 0.8
    ],
)
def test_the_clipped_loss_by_hand(old_chance, advantage, loss, pull):
    batch, logits, _ = batch_of([0.2, 0.5, 0.3], old_chance, advantage)
    (found := ppo_with().losses(batch)["policy"]).backward()
    assert found.item() == pytest.approx(loss)
    assert logits.grad[0, LEGAL] == pytest.approx(pull * np.array([0.2, -0.5, 0.3]), abs=1e-6)
    assert logits.grad.count_nonzero() <= len(LEGAL)


def test_the_value_loss_by_hand():
    batch, _, value_logits = batch_of([0.2, 0.5, 0.3], 0.5, 1.0)
    (found := ppo_with().losses(batch)["value"]).backward()
    assert found.item() == pytest.approx(0.6 * log(4) + 0.4 * log(4 / 3))
    assert value_logits.grad[0, 0] == pytest.approx([0.25 - 0.6, 0.75 - 0.4])


def test_the_entropy_bonus_by_hand():
    batch, logits, _ = batch_of([0.25, 0.5, 0.25], 0.5, 1.0, progress=0.25)
    ppo = ppo_with(entropy=0.5, final_entropy=0.1, barrier=0.1)
    (found := ppo.losses(batch)["entropy_bonus"]).backward()
    # The bonus is 0.4, the entropy 1.5 log 2, and the sum of the logs -5 log 2.
    assert found.item() == pytest.approx(-0.4 * (1.5 - 0.1 * 5) * log(2))
    of_entropy, of_barrier = np.array([1, -2, 1]) * log(2) / 8, np.array([0.25, -0.5, 0.25])
    assert logits.grad[0, LEGAL] == pytest.approx(-0.4 * (of_entropy + 0.1 * of_barrier), abs=1e-6)


def test_the_afterstate_loss_by_hand():
    afterstates = torch.tensor([[5, 9, 5]]), torch.tensor([[1.0, -1.0, 0.0]])
    batch, logits, _ = batch_of([0.2, 0.5, 0.3], 0.5, 1.0, afterstates)
    (found := ppo_with().losses(batch)["afterstate"]).backward()
    assert found.item() == pytest.approx(-(0.5 - 0.3))
    assert logits.grad[0, LEGAL] == pytest.approx([0.04, -0.4, 0.36])


@pytest.mark.parametrize("form", [MaskedCategorical, ListedCategorical])
def test_the_distribution_is_torchs_own_over_any_legal_actions(form):
    rng = np.random.default_rng(0)
    masks = rng.random((300, ACTION_COUNT)) < rng.random((300, 1)) ** 4
    masks[np.arange(300), actions := rng.integers(ACTION_COUNT, size=300)] = True
    logits = torch.tensor(5 * rng.standard_normal(masks.shape, np.float32), requires_grad=True)
    actions, is_legal = torch.tensor(actions), torch.tensor(masks)
    ours = form(logits, is_legal)
    other = torch.distributions.Categorical(logits=(-logits).masked_fill(~is_legal, -1e4))
    theirs = torch.distributions.Categorical(logits=logits.masked_fill(~is_legal, -1e4))
    for found, expected in [
        (ours.log_prob(actions), theirs.log_prob(actions)),
        (ours.entropy(), theirs.entropy()),
        (ours.log_probs * is_legal / 10, theirs.logits * is_legal / 10),
        (
            ours.kl(form(-logits, is_legal)) / 10,
            (theirs.probs * (theirs.logits - other.logits)).sum(1) / 10,
        ),
        (ours.log_barrier() / 10, (theirs.logits * is_legal).sum(1) / 10),
    ]:
        both = [
            (each, *torch.autograd.grad(each.sum(), logits, retain_graph=True))
            for each in (found, expected)
        ]
        torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)


def test_a_loss_that_a_subclass_adds_is_minimized_and_logged():
    class Timid(PPO):
        def losses(self, batch):
            return super().losses(batch) | {"timid": 10 * batch.policy.entropy().mean()}

    def metrics(cls):
        (algorithm := algorithm_for(cls, minibatch=32)).iterate()
        return algorithm.trainer.metrics()

    timid = metrics(Timid)
    assert timid["timid_loss"] == pytest.approx(10 * timid["entropy"])
    assert timid["entropy"] < 0.9 * metrics(PPO)["entropy"]


def rollout_of(actions, hand_sizes, values=VALUES):
    games = TrainingGames([Rules()], 1, 0)
    rollout = Rollout(games, horizon=3, heads=1)
    rollout.values[:, :, 0], rollout.results[0] = values, SEAT_0_WINS
    rollout.ended[0], rollout.movers[:] = [[False], [False], [True]], MOVERS
    rollout.raw_actions[:, 0], rollout.hand_sizes[:, 0] = actions, hand_sizes
    rollout.discounts[:] = 1
    return rollout


def test_a_draw_costs_more_once_the_hand_is_large():
    sure = two_seats([1, 1, 1, 1])  # so that the costs are all that there is to an advantage
    estimates = ppo_with().estimate(rollout_of([DRAW, PASS, 0], [3, 30, 30], sure))
    assert estimates.advantages[:, 0] / -estimates.advantages[0, 0] == pytest.approx([-1, -9, 0])


def test_explained_variance_by_hand():
    estimates = ppo_with(value_lambda=1).estimate(rollout_of([0, 0, 0], [7, 7, 7]))
    # The movers' returns are 1, 0 and 1, and their values 0.5, 0.4 and 0.8.
    assert estimates.explained_variance == pytest.approx(
        1 - np.var([0.5, -0.4, 0.2]) / np.var([1, 0, 1])
    )


def test_the_clip_fraction_is_zero_until_the_policy_moves():
    def clip_fraction(**settings):
        return learner_for(tiny_plan(settings=TINY | settings)).advance(0.0)["clip_fraction"]

    assert clip_fraction(learning_rate=0) == 0
    assert 0.2 < clip_fraction(clip=0.001) < 1


def test_a_teams_chance_of_winning_is_the_sum_of_its_seats_shares():
    games = TrainingGames([Rules(players=4, scoring="partners")], 1, 0)
    rollout = Rollout(games, horizon=2, heads=1)
    rollout.values[:], rollout.movers[:] = [0.7, 0.1, 0.2, 0.0], [[0], [1], [2]]
    rollout.results[:] = rollout.ended[:] = rollout.raw_actions[:] = 0
    rollout.discounts[:] = rollout.hand_sizes[:] = 1
    assert ppo_with().estimate(rollout).wins[:, 0] == pytest.approx([0.9, 0.1])


def test_the_logged_kl_and_clip_fraction_by_hand():
    (ppo := ppo_with()).update(batch_of([0.2, 0.5, 0.3], old_chance=0.25, advantage=2.0)[0])
    assert ppo.trainer.metrics()["approximate_kl"] == pytest.approx(1 - log(2))
    assert ppo.trainer.metrics()["clip_fraction"] == 1


def test_the_anchor_by_hand():
    ppo = algorithm_for(PPO, Lookup, anchor=2)
    batch, _, _ = batch_of([0.25, 0.5, 0.25], 0.5, 1.0, progress=0.75)
    batch = dataclasses.replace(batch, _decisions=lambda: decisions_at([0], LEGAL))
    # The first policy is uniform.
    assert ppo.losses(batch)["anchor_kl"].item() == pytest.approx(0.5 * (log(3) - 1.5 * log(2)))


SHARED_CRITIC = """
def __init__(self, inputs, actions, width=8):
    super().__init__()
    self.body, self.head = nn.Linear(inputs, width), nn.Linear(width, actions)
    self.critic = nn.Sequential(self.body, nn.Linear(width, 1))
"""


@pytest.mark.parametrize("critic", ["", SHARED_CRITIC], ids=["ours", "shared"])
def test_a_policy_without_a_trained_critic_waits_for_one(tmp_path, critic):
    start = Architecture.of(write_model(tmp_path / "mine.py", critic)).build()
    learner = learner_for(tiny_plan(init=start, settings={"minibatch": 32, "horizon": 4}))

    def changed():
        now = learner.network.state_dict()
        return {
            key.split(".")[0] for key, old in start.state_dict().items() if not old.equal(now[key])
        }

    learner.advance(0.3)
    assert changed() == {"critic"}
    assert "anchor_kl_loss" in learner.advance(0.4)
    assert changed() == {"critic", "body", "head"}
    assert learner_for(RunPlan(init="champion")).settings.warm_up == 0
