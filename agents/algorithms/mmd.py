"""Magnetic mirror descent (Sokota and others, 2023), as Rudolph and others (2025) train it.

Each step maximizes the expected advantage, less two KL divergences. One is to the *magnet*, the
uniform policy, and is the same as an entropy bonus. The other is to the policy that played. So it
is PPO with one more term, and here with a weaker log barrier. In a zero-sum game for two, the
latest policy nears an equilibrium as the magnet weakens. So the trained player samples its moves.
"""

from torch import Tensor

from uno_agents import PPO
from uno_agents.algorithms import Batch, setting


class MMD(PPO):
    """Magnetic mirror descent, on PPO's rollouts, critic and advantages."""

    acts = "sample"

    class Settings(PPO.Settings):
        kl: float = setting(0.05, 0, 10, "the weight of the KL divergence to the previous policy")
        entropy: float = 0.1  # the magnet's weight
        final_entropy: float = 0.0
        barrier: float = 0.05

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        proximity = batch.policy.kl(batch.old_policy).mean()
        return super().losses(batch) | {"proximal_kl": self.settings.kl * proximity}
