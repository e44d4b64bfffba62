import torch
from torch import nn

import uno_agents

WIDTH = 4
DEVICE = torch.device("cpu")


def stack(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.Tanh(), nn.Linear(WIDTH, outputs))


class Sliced(uno_agents.Model):
    def __init__(self, inputs, actions):
        super().__init__()
        self.layers, self.critic = stack(inputs, actions), stack(inputs, 1)

    def forward(self, observations, masks):
        return self.layers(observations)


class Unkept(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions):
        super().__init__()
        self.layers, self.critic = stack(inputs, actions).to(DEVICE), stack(inputs, 1)

    def forward(self, observations, masks):
        return self.layers(observations)


if __name__ == "__main__":
    tune = {"minibatch": 32, "horizon": 4, "soap": 0}
    for model, out in ((Sliced, "run"), (Unkept, "unkept")):
        uno_agents.train(model=model, steps=256, set={"max_turns": 20}, tune=tune, out=out)
