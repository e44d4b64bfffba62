import pytest
import torch

from benchmarks.own_view import OwnViewPPO
from tests.algorithms.helpers import algorithm_for
from uno_agents import PPO


def policy_after_two_iterations(cls, critic_scale):
    algorithm = algorithm_for(cls, horizon=4)
    with torch.no_grad():
        for weight in algorithm.model.critic.parameters():
            weight *= critic_scale
    algorithm.iterate()
    algorithm.iterate()
    return algorithm.model.move.weight


@pytest.mark.parametrize(("cls", "is_blind"), [(OwnViewPPO, True), (PPO, False)])
def test_the_critic_of_open_hands_has_no_say_in_the_policy(cls, is_blind):
    one, other = (policy_after_two_iterations(cls, scale) for scale in (1, 3))
    assert torch.equal(one, other) == is_blind
