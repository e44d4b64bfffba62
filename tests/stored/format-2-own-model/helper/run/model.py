import blocks

import uno_agents


class Helped(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions):
        super().__init__()
        self.layers, self.critic = blocks.stack(inputs, actions), blocks.stack(inputs, 1)

    def forward(self, observations, masks):
        return blocks.sharpened(self.layers(observations))
