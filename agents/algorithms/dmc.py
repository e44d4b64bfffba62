"""Deep Monte Carlo, the method of DouZero (Zha and others, 2021).

The model's outputs are action values. Every seat plays epsilon-greedily by them, and when an
episode ends, each value is regressed on the return that followed its action. Nothing is
bootstrapped.

DouZero uses each return once, undiscounted. Here they are discounted and go through a replay
buffer, since the luck of the cards makes them very noisy.
"""

from torch import Tensor
from torch.nn import functional

from uno_agents.algorithms import (
    Algorithm,
    Decisions,
    ReplayBuffer,
    Transitions,
    epsilon_greedy,
    setting,
)


class DMC(Algorithm):
    """Deep Monte Carlo, with one network for all seats."""

    acts, temperature = "argmax", 0.02
    whole_episodes = True

    class Settings(Algorithm.Settings):
        draw_cost: float = 0.01
        epsilon: float = setting(0.05, 0, 1, "the chance of a random move")
        discount: float = setting(0.98, 0, 1, "the discount, per own decision")
        replay: int = setting(262_144, 8, 10**8, "the latest decisions, which updates sample from")
        updates: int = setting(16, 1, 4096, "updates in one iteration")

    def setup(self) -> None:
        self.optimizer = self.make_optimizer(self.model)
        self.replay = ReplayBuffer(self.settings.replay)

    def choose(self, decisions: Decisions) -> Tensor:
        values = decisions.logits_of(self.model)
        return epsilon_greedy(values, decisions.masks, self.settings.epsilon, self.rng)

    def learn(self, transitions: Transitions) -> None:
        returns = transitions.returns(self.settings.discount)
        self.replay.add(transitions.decisions, transitions.actions, returns)
        for _ in range(self.settings.updates):
            batch = self.replay.sample(self.settings.minibatch, self.rng)
            self.minimize(self.optimizer, {"q": self.q_loss(*batch)})

    def q_loss(self, decisions: Decisions, actions: Tensor, returns: Tensor) -> Tensor:
        """Return the mean squared error between the actions' values and their returns."""
        values = decisions.logits_of(self.model).gather(1, actions[:, None])[:, 0]
        return functional.mse_loss(values, returns)
