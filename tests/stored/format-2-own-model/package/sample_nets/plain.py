import torch
from torch import nn

import uno_agents

DEVICE = torch.device("cpu")


class Packaged(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, actions))
        self.critic = nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, 1))
        self.to(DEVICE)

    def forward(self, observations, masks):
        return self.layers(observations)
