"""Small training runs, in this process or as a user starts them."""

import contextlib
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
import torch

import uno_agents
from uno_agents.models.checkpoint import read_tensors
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_agents.runs.plan import Budget, RunPlan
from uno_agents.runs.ranks import Ranks
from uno_agents.runs.reporter import Reporter

TRAIN = str(Path(__file__).parents[2] / "train.py")
TINY = {"width": 16, "minibatch": 32, "horizon": 4}
TINY_FLAGS = [flag for key, value in TINY.items() for flag in ("--tune", f"{key}={value}")]
ROLLOUT = 2 * 32 * 4
MLP = """
import torch
from torch import nn
import uno_agents

class Mine(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions, width=24):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self.head = nn.Linear(width, actions)

    def forward(self, observations, masks):
        return self.head(self.body(observations))
"""


def write_model(file, more=""):
    """The spec of `Mine`, with `more` methods in place of its own."""
    file.write_text(MLP + textwrap.indent(textwrap.dedent(more), " " * 4))
    return f"{file}:Mine"


def tiny_run(out, rollouts=1, tune=(), **flags):
    flags = {"steps": rollouts * ROLLOUT, "set": {"max_turns": 60}} | flags
    return uno_agents.train(out=out, tune=TINY | dict(tune), **flags)


@contextlib.contextmanager
def stopping_at(steps):
    """The run inside must reach so many steps, and then gets a Ctrl-C."""

    def show(reporter):
        if reporter._learner.steps >= steps:
            signal.raise_signal(signal.SIGINT)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reporter, "show_progress", show)
        with pytest.raises(KeyboardInterrupt):
            yield


def tiny_plan(rollouts=2, **changes):
    return RunPlan(**{"settings": TINY, "budget": Budget(steps=rollouts * ROLLOUT)} | changes)


def learner_for(plan, saved=None):
    return AlgorithmLearner(plan, torch.device("cpu"), Ranks(), saved)


def weights(folder):
    return read_tensors(folder / "policy.safetensors")[0]


def saved_steps(folder):
    return read_tensors(folder / "resume.safetensors")[1]["steps"]


def same(first, second):
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)


def launch(*arguments, **settings):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **settings)


def wait_for(path, process):
    deadline = time.monotonic() + 240
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)
