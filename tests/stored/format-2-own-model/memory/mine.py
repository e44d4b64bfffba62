import torch
from torch import nn

import uno_agents


class Pooled(nn.Module):
    def forward(self, observations):
        return observations.unflatten(1, (4, -1)).sum(2)


class Remembering(uno_agents.Model):
    view, state_size = "canonical", 4

    def __init__(self, inputs, actions):
        super().__init__()
        self.kinds, self.cell = nn.Embedding(64, 4), nn.GRU(4, 4, batch_first=True)
        self.body = nn.Sequential(Pooled(), nn.Linear(4, 4, bias=False), nn.LayerNorm(4))
        self.head = nn.Linear(8, actions)
        self.critic = nn.Sequential(Pooled(), nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1))

    def remember(self, state, events):
        return self.cell(self.kinds(events[..., 0]), state[None])[0]

    def forward(self, observations, masks, state):
        return self.head(torch.cat([self.body(observations), state], dim=1))
