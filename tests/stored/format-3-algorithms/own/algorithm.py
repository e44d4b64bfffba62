import scales

import uno_agents


class Cautious(uno_agents.PPO):
    class Settings(uno_agents.PPO.Settings):
        kl: float = 0.05

    def setup(self):
        super().setup()
        self.updates = 0

    def losses(self, batch):
        self.updates += 1
        kl = (batch.log_probs.exp() * (batch.log_probs - batch.old_log_probs)).sum(1).mean()
        return super().losses(batch) | {"kl": scales.KL * self.settings.kl * kl}
