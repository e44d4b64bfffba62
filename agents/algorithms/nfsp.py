"""Neural fictitious self-play (Heinrich and Silver, 2016).

It trains two networks. The *best response* is DQN's, and learns from all transitions. The *average
policy* learns to predict the moves of all best responses so far, from a reservoir sample of them.
In each episode, a seat plays the best response with the chance `anticipatory`, and otherwise the
average policy. In a zero-sum game for two that average nears an equilibrium, so it is the player.

Unlike in the paper, the best response is a double DQN and plays most episodes, not one in ten. The
reservoir gets its greedy moves, also where it explored.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uno_agents import DQN, Model
from uno_agents.algorithms import (
    Decisions,
    ReservoirBuffer,
    Transitions,
    epsilon_greedy,
    sample_softmax,
    setting,
)

MOST_SEATS = 10


class NFSP(DQN):
    """NFSP with one pair of networks for all seats. `self.model` is the average policy."""

    acts, temperature = "sample", 1.0

    class Settings(DQN.Settings):
        draw_cost: float = 0.05
        anticipatory: float = setting(0.75, 0.001, 1, "the share of episodes that best-respond")
        reservoir: int = setting(32_768, 8, 10**8, "the best responses' moves that are kept")
        least_chance: float = setting(0.25, 0, 1, "of a new move to be kept; 0 weighs all alike")
        policy_updates: int = setting(8, 1, 4096, "updates of the average policy in one iteration")

    def setup(self) -> None:
        super().setup()
        self.policy_optimizer = self.make_optimizer(self.model)
        self.reservoir = ReservoirBuffer(self.settings.reservoir, self.settings.least_chance)
        self.best_responds = np.zeros((self.settings.minibatch, MOST_SEATS), bool)

    def online_network(self) -> Model:
        return self.copy_model()

    def choose(self, decisions: Decisions) -> Tensor:
        seats = decisions.games, decisions.seats
        drawn = self.rng.random(len(decisions)) < self.settings.anticipatory
        responds = np.where(decisions.is_first, drawn, self.best_responds[seats])
        self.best_responds[seats] = responds

        values = decisions.logits_of(self.online)
        exploring = epsilon_greedy(values, decisions.masks, self.settings.epsilon, self.rng)
        average = sample_softmax(decisions.logits_of(self.model), self.rng)
        self.reservoir.add(decisions[responds], values[responds].argmax(1), rng=self.rng)
        return torch.where(torch.as_tensor(responds, device=self.device), exploring, average)

    def learn(self, transitions: Transitions) -> None:
        super().learn(transitions)
        for _ in range(self.settings.policy_updates if len(self.reservoir) else 0):
            batch = self.reservoir.sample(self.settings.minibatch, self.rng)
            self.minimize(self.policy_optimizer, {"policy": self.policy_loss(*batch)})

    def policy_loss(self, decisions: Decisions, actions: Tensor) -> Tensor:
        """Return the average policy's cross-entropy on moves of the best responses."""
        return functional.cross_entropy(decisions.logits_of(self.model), actions)
