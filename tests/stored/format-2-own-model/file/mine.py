from torch import nn

import uno_agents


class Mine(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions, width=128):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, actions))

    def forward(self, observations, masks):
        return self.layers(observations)
