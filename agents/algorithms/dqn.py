"""Double DQN (Mnih and others, 2015; van Hasselt and others, 2016).

The model's outputs are action values. Every seat plays epsilon-greedily by them, and treats the
other seats as part of its environment. A value is regressed on the reward, plus the value of the
seat's next decision. There the online network picks the action and the target network values it,
so that the noise of one network does not bias the maximum.

Unlike in the papers, epsilon is constant, errors are not clipped, and learning begins at once.
"""

import torch
from torch import Tensor
from torch.nn import functional

from uno_agents import Model
from uno_agents.algorithms import (
    Algorithm,
    Decisions,
    ReplayBuffer,
    Transitions,
    epsilon_greedy,
    setting,
)


class DQN(Algorithm):
    """Double DQN with uniform replay, and one network for all seats."""

    acts, temperature = "argmax", 0.02

    class Settings(Algorithm.Settings):
        learning_rate: float = 4e-3
        draw_cost: float = 0.04
        epsilon: float = setting(0.05, 0, 1, "the chance of a random move")
        discount: float = setting(0.995, 0, 1, "the discount, per own decision")
        replay: int = setting(65_536, 8, 10**8, "the latest decisions, which updates sample from")
        updates: int = setting(16, 1, 4096, "updates in one iteration")
        target_every: int = setting(32, 1, 10**6, "updates between copies to the target network")

    def setup(self) -> None:
        self.online = self.online_network()
        self.target = self.copy_model()
        self.optimizer = self.make_optimizer(self.online)
        self.replay = ReplayBuffer(self.settings.replay)
        self.updates = 0

    def online_network(self) -> Model:
        """Return the network that is to learn the action values."""
        return self.model

    def choose(self, decisions: Decisions) -> Tensor:
        values = decisions.logits_of(self.online)
        return epsilon_greedy(values, decisions.masks, self.settings.epsilon, self.rng)

    def learn(self, transitions: Transitions) -> None:
        self.replay.add(transitions)
        for _ in range(self.settings.updates):
            batch = self.replay.sample(self.settings.minibatch, self.rng)
            self.minimize(self.optimizer, {"q": self.q_loss(batch)})
            self.updates += 1
            if self.updates % self.settings.target_every == 0:
                self.copy_weights(self.online, self.target)

    def q_loss(self, batch: Transitions) -> Tensor:
        """Return the mean squared error between the actions' values and their one-step targets."""
        with torch.no_grad():
            best = batch.next_decisions.logits_of(self.online).argmax(1, keepdim=True)
            ahead = batch.next_decisions.logits_of(self.target).gather(1, best)[:, 0]
            targets = batch.rewards + self.settings.discount * ahead * ~batch.dones
        values = batch.decisions.logits_of(self.online).gather(1, batch.actions[:, None])[:, 0]
        return functional.mse_loss(values, targets)
