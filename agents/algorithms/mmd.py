"""Magnetic mirror descent (Sokota and others, 2023), as Rudolph and others (2025) train it.

Each step maximizes the expected advantage, less two KL divergences. One is to the *magnet*, the
uniform policy, and is the same as an entropy bonus. The other is to the policy that played. So it
is PPO with one more term. As the magnet weakens, the latest policy itself nears an equilibrium,
and so the trained player draws its moves.
"""

from torch import Tensor

from uno_agents import PPO
from uno_agents.algorithms import Batch, setting


class MMD(PPO):
    """Magnetic mirror descent, on PPO's rollouts, critic and advantages."""

    acts = "sample"

    class Settings(PPO.Settings):
        kl: float = setting(0.05, 0, 10, "the weight of the KL divergence to the previous policy")
        entropy: float = setting(0.1, 0, 10, "the magnet's weight at the start")
        final_entropy: float = setting(0.005, 0, 10, "the magnet's weight at the end")
        barrier: float = setting(0, 0, 10, "a log barrier on rare moves, as a share of that weight")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        proximity = batch.policy.kl(batch.old_policy).mean()
        return super().losses(batch) | {"kl": self.settings.kl * proximity}
