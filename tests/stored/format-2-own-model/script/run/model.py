from __future__ import annotations

import torch.nn as nn
import uno_agents

WIDTH = 4


def stack(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.Tanh(), nn.Linear(WIDTH, outputs))


class Sliced(uno_agents.Model):
    def __init__(self, inputs, actions):
        super().__init__()
        self.layers, self.critic = stack(inputs, actions), stack(inputs, 1)

    def forward(self, observations, masks):
        return self.layers(observations)
