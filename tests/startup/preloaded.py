"""What the fork server of `tests/forking.py` loads once, for all of its children."""

import torch._dynamo  # noqa: F401  (every optimizer imports it)

import uno_agents
import uno_agents.runs.train

uno_agents.win_rate(uno_agents.load("champion"), uno_agents.load("greedy"), games=2)

del __file__  # or it would count among the user's files that a player depends on
