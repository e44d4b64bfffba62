from pathlib import Path

from torch import nn

import uno_agents
from blocks import squash

GAIN = float((Path(__file__).parent / "gain.txt").read_text())


class Mine(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions):
        super().__init__()
        self.body, self.head = nn.Linear(inputs, 4), nn.Linear(4, actions)
        self.critic = nn.Sequential(nn.Linear(inputs, 1))

    def forward(self, observations, masks):
        return GAIN * self.head(squash(self.body(observations)))
