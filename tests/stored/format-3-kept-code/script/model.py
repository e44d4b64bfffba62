# Scripted is kept in code/__model__.pickle, which only the Python that trained it can load.
# For another version of Python, define Scripted in this file. Its definitions were:

# @dataclasses.dataclass
# class Settings:
#     width: int = 4


# class Scripted(uno_agents.Model):
#     view = "canonical"

#     def __init__(self, inputs, actions):
#         super().__init__()
#         self.body = nn.Linear(inputs, SETTINGS.width, device=DEVICE)
#         self.head = nn.Linear(SETTINGS.width, actions)
#         self.critic = nn.Sequential(nn.Linear(inputs, 1))

#     def forward(self, observations, masks):
#         return self.head(squash(self.body(observations)))
