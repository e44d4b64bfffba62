"""PPO in one file, on the Gymnasium vector environment.

Usage: python examples/vector_ppo.py [STEPS]
"""

import sys

import gymnasium
import numpy as np
import torch
from torch import nn

import uno_agents
from uno_env import CanonicalPlayer

NUM_ENVS, HORIZON, MINIBATCH = 512, 16, 1024
LEARNING_RATE, CLIP, ENTROPY = 2e-3, 0.2, 0.01
LAMBDA = 0.8  # most of a game's result is luck, so lean on the critic


class Agent(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, actions), nn.Linear(64, 1)

    def forward(self, observations, masks):
        """Return the log-probability of each action, and the value."""
        hidden = self.trunk(torch.as_tensor(observations))
        logits = self.actor(hidden).masked_fill(torch.as_tensor(masks) == 0, -30.0)
        return logits.log_softmax(1), self.critic(hidden)[:, 0]

    @torch.no_grad()
    def act(self, observations, masks, rng):
        """Choose an action for each row, so that `CanonicalPlayer` can wrap this network."""
        return np.where(masks, self(observations, masks)[0].numpy(), -np.inf).argmax(1)


@torch.no_grad()
def collect(agent, envs, observations, rng):
    """Play a rollout from `observations`, and return a flat batch and the state after it."""
    steps = []
    for _ in range(HORIZON):
        masks = envs.action_masks()
        log_policy, values = (each.numpy() for each in agent(observations, masks))
        running = (np.exp(log_policy) * masks).cumsum(1)
        actions = (running <= rng.random((NUM_ENVS, 1)) * running[:, -1:]).sum(1)
        following, rewards, terminated, truncated, _ = envs.step(actions)
        taken = log_policy[np.arange(NUM_ENVS), actions]
        steps.append((observations, masks, actions, taken, values, rewards, terminated | truncated))
        observations = following
    observed, masks, actions, taken, values, rewards, ended = map(
        np.stack, zip(*steps, strict=True)
    )

    advantages, advantage = np.zeros_like(values), 0
    next_values = agent(observations, envs.action_masks())[1].numpy()
    for step in reversed(range(HORIZON)):
        ahead = ~ended[step] * (next_values + LAMBDA * advantage)
        advantages[step] = advantage = rewards[step] + ahead - values[step]
        next_values = values[step]
    batch = (observed, masks, actions, taken, advantages, advantages + values)
    return [torch.as_tensor(each).flatten(0, 1) for each in batch], observations


def update(agent, optimizer, batch):
    for rows in torch.randperm(NUM_ENVS * HORIZON).split(MINIBATCH):
        observed, masks, actions, taken, advantages, returns = (each[rows] for each in batch)
        log_policy, values = agent(observed, masks)
        ratio = (log_policy.gather(1, actions[:, None])[:, 0] - taken).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        entropy = -(log_policy.exp() * log_policy).sum(1)
        loss = (2 * (values - returns) ** 2 - gain - ENTROPY * entropy).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def main(steps):
    torch.manual_seed(0)
    envs = gymnasium.make_vec(
        "uno_env/UnoCanonical-v0", NUM_ENVS, opponents="casual", autoreset_mode="SameStep"
    )
    agent = Agent(envs.single_observation_space.shape[0], envs.single_action_space.n)
    optimizer, rng = torch.optim.Adam(agent.parameters()), np.random.default_rng(0)
    player, casual = CanonicalPlayer(agent), uno_agents.load("casual")
    print("before training:", uno_agents.win_rate(player, casual, games=2000))
    observations, _ = envs.reset(seed=0)
    for done in range(0, steps, NUM_ENVS * HORIZON):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        batch, observations = collect(agent, envs, observations, rng)
        update(agent, optimizer, batch)
        print(f"\r{done:,} of {steps:,} steps", end="", file=sys.stderr)
    print(file=sys.stderr)
    print("against casual:", uno_agents.win_rate(player, casual))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
