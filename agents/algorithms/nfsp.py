"""Neural fictitious self-play (Heinrich and Silver, 2016).

It trains two networks. The *best response* is DQN's, and learns from all transitions. The *average
policy* learns to predict the moves of all best responses so far, from a reservoir sample of them.
In each episode, a seat plays the best response with the chance `anticipatory`, and otherwise the
average policy. That average is what nears an equilibrium, so it is the trained player.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uno_agents import DQN, Model
from uno_agents.algorithms import Decisions, ReservoirBuffer, Transitions, sample_softmax, setting

MOST_SEATS = 10


class NFSP(DQN):
    """NFSP with one pair of networks for all seats. `self.model` is the average policy."""

    acts, temperature = "sample", 1.0

    class Settings(DQN.Settings):
        anticipatory: float = setting(0.25, 0.001, 1, "the share of episodes that best-respond")
        reservoir: int = setting(262_144, 8, 10**8, "the best responses' moves that are kept")
        policy_updates: int = setting(4, 1, 4096, "updates of the average policy in one iteration")

    def setup(self) -> None:
        super().setup()
        self.policy_optimizer = self.make_optimizer(self.model)
        self.reservoir = ReservoirBuffer(self.settings.reservoir)
        self.best_responds = np.zeros((self.settings.minibatch, MOST_SEATS), bool)

    def online_network(self) -> Model:
        return self.copy_model()

    def choose(self, decisions: Decisions) -> Tensor:
        seats = decisions.games, decisions.seats
        drawn = self.rng.random(len(decisions)) < self.settings.anticipatory
        responds = np.where(decisions.is_first, drawn, self.best_responds[seats])
        self.best_responds[seats] = responds

        best = super().choose(decisions)
        average = sample_softmax(decisions.logits_of(self.model), self.rng)
        self.reservoir.add(decisions[responds], best[responds], rng=self.rng)
        return torch.where(torch.as_tensor(responds, device=self.device), best, average)

    def learn(self, transitions: Transitions) -> None:
        super().learn(transitions)
        for _ in range(self.settings.policy_updates if len(self.reservoir) else 0):
            batch = self.reservoir.sample(self.settings.minibatch, self.rng)
            self.minimize(self.policy_optimizer, {"policy": self.policy_loss(*batch)})

    def policy_loss(self, decisions: Decisions, actions: Tensor) -> Tensor:
        """Return the average policy's cross-entropy on moves of the best responses."""
        return functional.cross_entropy(decisions.logits_of(self.model), actions)
