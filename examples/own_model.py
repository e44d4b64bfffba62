"""A network of your own for our trainer: uno train --model examples/own_model.py:Mlp"""

from torch import nn

import uno_agents


class Mlp(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions, width=128):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, actions),
        )

    def forward(self, observations, masks):
        return self.layers(observations)
