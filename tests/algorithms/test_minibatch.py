import pytest
import torch

from tests.algorithms.helpers import algorithm_for
from uno_agents import PPO, load


class Watching(PPO):
    def setup(self):
        super().setup()
        self.first, self.batches = self.copy_model(), []

    def losses(self, batch):
        with torch.no_grad():
            self.log(greediness=batch.log_probs.exp().max(1).values.mean())
        self.batches.append(batch)
        kl = (batch.log_probs.exp() * (batch.log_probs - batch.old_log_probs)).sum(1).mean()
        assert kl.requires_grad
        return super().losses(batch) | {"kl": kl}


@pytest.mark.parametrize("model", ["move-scorer-3", "note-taker", "recurrent"])
def test_a_batch_has_this_policy_and_the_one_that_played(model):
    (ppo := algorithm_for(Watching, model, horizon=4, learning_rate=0.05)).iterate()
    first, last = ppo.batches[0], ppo.batches[-1]
    torch.testing.assert_close(first.log_probs, first.old_log_probs)
    assert last.policy.kl(last.old_policy).mean() > 1e-4
    assert last.old_log_probs.gather(1, last.actions[:, None])[:, 0] == pytest.approx(
        last.old_action_log_probs, abs=1e-5
    )
    assert last.log_probs.exp().sum(1).tolist() == pytest.approx([1] * len(last.actions))
    assert (last.log_probs[~last.masks] == -1e9).all()
    assert last.masks.equal(last.decisions.masks)
    assert (last.log_probs_of(load("champion")) > -1e3).equal(last.masks)
    assert ppo.trainer.metrics()["kl_loss"] > 0
    if model != "recurrent":
        torch.testing.assert_close(last.log_probs_of(ppo.first), last.old_log_probs)
