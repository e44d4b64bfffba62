"""PPO without its critic of open hands, as a fairer peer for the algorithms that have none."""

import numpy as np
import torch
from torch import Tensor

from uno_agents import PPO
from uno_agents.algorithms import Batch, Estimates, Rollout
from uno_agents.models.move_scorer.network import MoveScorer


class OwnViewPPO(PPO):
    """PPO whose values come from the policy's own head, which sees only what the mover sees.

    It is for our default network, in single rounds without partners.
    """

    trains_heads = False

    class Settings(PPO.Settings):
        afterstates: int = 0  # the next mover would value them, and knows the other hand

    def estimate(self, rollout: Rollout) -> Estimates:
        network, seats = self.model, rollout.values.shape[-1]
        assert isinstance(network, MoveScorer)
        inputs = [(each.observations, each.masks) for each in rollout.policy_inputs]
        last = rollout.games.decisions(network)
        inputs.append((network.prepare(last.compact, last.raw_masks, self.device), last.masks))
        with torch.no_grad():
            chances = torch.stack([network.win_chances(*each) for each in inputs])
        own = chances.numpy(force=True)[..., None]
        is_mover = rollout.movers[..., None] == np.arange(seats)
        rollout.values[:, :, 0] = np.where(is_mover, own, (1 - own) / (seats - 1))
        return super().estimate(rollout)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return {name: loss for name, loss in super().losses(batch).items() if name != "value"}
