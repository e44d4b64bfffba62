"""Whether training on a GPU is right, and how fast it is, with our model and with a large one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from uno_agents import Model
from uno_agents.models.architecture import Architecture
from uno_agents.models.layers import CPU
from uno_agents.runs.hardware import on_device
from uno_agents.runs.plan import RunPlan
from uno_agents.support.cores import torch_threads
from uno_env import Rules, UnoError

from .harness import Table, Target, figure, target_table
from .learning import against, new_learner, training

SECONDS, GAMES = 10, 10_000
# bfloat16 keeps three digits, and a few moves are drawn otherwise for that.
TOLERANCE = 0.05
_COMPARED = ("value_loss", "entropy")
_SMALL = {"minibatch": 256, "horizon": 4}


class Large(Model):
    view = "canonical"

    def __init__(self, inputs: int, actions: int, width: int = 2048, depth: int = 4):
        super().__init__()
        self.learning_rate_scale = 64 / width
        layers: list[nn.Module] = []
        for size in [inputs] + [width] * (depth - 1):
            layers += [nn.Linear(size, width), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(width, actions))

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        logits: Tensor = self.layers(observations)
        return logits


CHECKED: dict[str, dict[str, Any]] = {
    "our model": {"settings": _SMALL},
    "a memory": {"model": Architecture.of("recurrent")},
    "another model": {"model": Architecture.of(Large), "settings": _SMALL | {"model.width": 64}},
    "matches of three, against a pool": {
        "rules": Rules(players=3, target_score=100).to_dict(),
        "opponents": ("self", "past", "greedy"),
    },
}
TIMED: dict[str, dict[str, Any]] = {
    **{f"ours, minibatch {n:,}": {"settings": {"minibatch": n}} for n in (1024, 8192, 32768)},
    "13 million weights, minibatch 8,192": {
        "model": Architecture.of(Large),
        "settings": {"minibatch": 8192},
    },
}


def disagreement(plan: RunPlan, device: torch.device) -> float:
    """Both go on for a rollout from a state that has been on both. The largest relative gap."""
    state = None
    for place in (CPU, device):
        (learner := new_learner(plan, place, state)).advance(0.0)
        state = {key: each.cpu().clone() for key, each in learner.state_dict().items()}
    here, there = (new_learner(plan, place, state).advance(0.0) for place in (CPU, device))
    return max(abs(there[name] / here[name] - 1) for name in _COMPARED)


def timed(plan: RunPlan, device: torch.device, quick: bool) -> tuple[float, list[str]]:
    learner = new_learner(plan, device)
    learner.advance(0.0)  # loads the GPU's libraries
    before = learner.steps
    *_, (spent, numbers) = training(learner, 0.01 if quick else SECONDS)
    parts = [numbers[f"{part}_seconds"] for part in ("environment", "inference", "update")]
    speed, rate = (
        (learner.steps - before) / spent,
        against("greedy", learner, 2 if quick else GAMES),
    )
    return speed, [figure(speed), *(f"{each / sum(parts):.0%}" for each in parts), str(rate)]


def run(quick: bool) -> Iterator[Table]:
    """A quick run checks the suite itself, which needs no GPU."""
    if not (quick or torch.cuda.is_available()):
        raise UnoError("This torch sees no CUDA device. Run it where there is one, or add --quick.")
    with on_device("auto") as device:
        name = torch.cuda.get_device_name(device) if device != CPU else "No GPU"
        plans = {key: replace(RunPlan(settings=_SMALL), **each) for key, each in CHECKED.items()}
        with torch_threads(1):
            gaps = {key: disagreement(plan, device) for key, plan in plans.items()}
        checks = [Target(key, gap, TOLERANCE, at_most=True) for key, gap in gaps.items()]
        yield target_table(f"{name}: how far a rollout's losses are from the CPU's", checks)
        if not all(check.met for check in checks):
            raise UnoError("Training on this GPU does not agree with the CPU. Use --device cpu.")

        cases = {"ours": CHECKED["our model"]} if quick else TIMED
        results = {key: timed(RunPlan(**each), device, quick) for key, each in cases.items()}
    columns = ["steps a second", "environment", "inference", "update", "against `greedy`"]
    rows = [[key, *row] for key, (_, row) in results.items()]
    yield Table(f"{name}: {SECONDS} seconds of training", ["model", *columns], rows)
    best = max(speed for speed, _ in results.values())
    yield target_table("Targets", [Target("steps a second", best, 1e6)])
