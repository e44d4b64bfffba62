"""Whether training on a GPU is right, and how fast it is, for every algorithm and model.

Without a GPU, it counts what training would ask of one.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from uno_agents import PPO, Model
from uno_agents.algorithms.built_in import BUILT_IN as ALGORITHMS
from uno_agents.models.architecture import BUILT_IN as MODELS
from uno_agents.models.architecture import TRAINED_BY_DEFAULT, Architecture
from uno_agents.models.layers import CPU
from uno_agents.runs.hardware import gpu_problem, on_device
from uno_agents.runs.learner import Learner
from uno_agents.runs.plan import RunPlan
from uno_agents.support.cores import torch_threads
from uno_env import Rules, UnoError

from . import own_model
from .gpu_counts import UPDATING, count_iteration
from .harness import Table, Target, figure, target_table
from .learning import against, new_learner, training
from .simulated_gpu import GPU, simulated_gpu

SECONDS_A_CASE, SECONDS, GAMES = 3, 10, 10_000
# bfloat16 keeps three digits, and a few moves are drawn otherwise for that.
TOLERANCE = 0.05
MLP = "the example's MLP"
# Each algorithm with each model that it trains. A learned memory needs a rollout.
CASES = [
    (algo, model)
    for algo, cls in ALGORITHMS.items()
    for model in (*MODELS, MLP)
    if issubclass(cls, PPO) or not hasattr(MODELS.get(model), "remember")
]
_QUICK_CASES = [("ppo", TRAINED_BY_DEFAULT), ("dqn", MLP)]
_TINY = {"minibatch": 64, "horizon": 2}
# So that many episodes end in the few steps that are compared.
_SHORT_GAMES = Rules(hand_size=2).to_dict()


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


def plan_of(algo: str, model: str, settings: dict[str, Any], **others: Any) -> RunPlan:
    """Return the plan for one of `CASES`."""
    architecture = Architecture.of(own_model.MODEL if model == MLP else model)
    return RunPlan(algo, model=architecture, settings=settings, **others)


def disagreement(plan: RunPlan, device: torch.device) -> float:
    """Return the largest relative gap between an iteration's losses on the CPU and on `device`.

    Both go on from one state, which has been trained on both.
    """
    state = None
    for place in (CPU, device):
        (learner := new_learner(plan, place, state)).advance(0.0)
        state = {key: each.cpu().clone() for key, each in learner.state_dict().items()}
    here, there = (new_learner(plan, place, state).advance(0.0) for place in (CPU, device))
    # PPO's policy loss is too near zero for a ratio.
    names = ("value_loss", "entropy") if "entropy" in here else ("q_loss", "policy_loss")
    return max(abs(there[name] / here[name] - 1) for name in names if name in here)


def timed(learner: Learner, seconds: float) -> tuple[float, dict[str, float]]:
    """Train for so long, and return the steps a second and the last iteration's metrics."""
    learner.advance(0.0)  # loads the GPU's libraries
    before = learner.steps
    *_, (spent, metrics) = training(learner, seconds)
    return (learner.steps - before) / spent, metrics


def checks(cases: Sequence[tuple[str, str]], device: torch.device, quick: bool) -> list[Target]:
    """Compare each case with the CPU, and then matches against a pool."""
    small = _TINY if quick else {"horizon": 4}
    plans = {", ".join(case): plan_of(*case, small, rules=_SHORT_GAMES) for case in cases}
    plans["ppo, matches of three against a pool"] = RunPlan(
        rules=Rules(players=3, target_score=100).to_dict(),
        settings=small,
        opponents=("self", "past", "greedy"),
    )
    with torch_threads(1):
        gaps = {key: disagreement(plan, device) for key, plan in plans.items()}
    return [Target(key, gap, TOLERANCE, at_most=True) for key, gap in gaps.items()]


def speeds(cases: Sequence[tuple[str, str]], device: torch.device, quick: bool) -> Table:
    """Time each case with its default settings, on the GPU and on one core."""
    rows, seconds = [], 0.01 if quick else SECONDS_A_CASE
    for case in cases:
        plan = plan_of(*case, _TINY if quick else {})
        there, _ = timed(new_learner(plan, device), seconds)
        with torch_threads(1):
            here, _ = timed(new_learner(plan), seconds)
        rows.append([*case, figure(there), figure(here), figure(there / here)])
    columns = ["algorithm", "model", "on the GPU", "on one core", "cores that the GPU is worth"]
    return Table("Steps a second, with the default settings", columns, rows)


def large_batches(device: torch.device, quick: bool) -> Iterator[Table]:
    """Time PPO on minibatches that can keep a GPU busy, and see what it learns meanwhile."""
    plans = {f"ours, minibatch {n:,}": RunPlan(settings={"minibatch": n}) for n in (8192, 32768)}
    plans["13 million weights, minibatch 8,192"] = RunPlan(
        model=Architecture.of(Large), settings={"minibatch": 8192}
    )
    rows, best, parts = [], 0.0, ("environment", "inference", "update")
    for key, plan in ({"ours": RunPlan(settings=_TINY)} if quick else plans).items():
        learner = new_learner(plan, device)
        speed, metrics = timed(learner, 0.01 if quick else SECONDS)
        seconds = [metrics[f"{part}_seconds"] for part in parts]
        shares = [f"{each / sum(seconds):.0%}" for each in seconds]
        rate, best = against("greedy", learner, 2 if quick else GAMES), max(best, speed)
        rows.append([key, figure(speed), *shares, str(rate)])
    columns = ["model", "steps a second", *parts, "against `greedy`"]
    note = "The shares are of the host's time, in which the GPU may still work on an earlier part."
    yield Table(f"{SECONDS} seconds of PPO on the GPU", columns, rows, note)
    yield target_table("Targets", [Target("steps a second", best, 2e6)])


def simulated_counts(cases: Sequence[tuple[str, str]], quick: bool) -> Table:
    """Count what an iteration asks of the simulated GPU, with the default settings."""
    rows = []
    for case in cases:
        with simulated_gpu() as gpu:
            learner = new_learner(plan_of(*case, _TINY if quick else {}, rules=_SHORT_GAMES), GPU)
            for _ in range(2):  # SOAP does more in its first steps
                learner.advance(0.0)
            iteration = count_iteration(learner, gpu)
        events = [iteration.of("operation"), iteration.of("upload"), iteration.of("wait")]
        events.append(iteration.of("wait", UPDATING))
        rows.append([*case, *(f"{len(each):,}" for each in events), str(iteration.kinds_of_update)])
    counted = ["operations", "uploads", "waits", "waits in updates", "shapes of update"]
    note = (
        "There is no GPU here, so nothing was timed. NFSP has an update for each of its networks."
    )
    return Table("One iteration on a simulated GPU", ["algorithm", "model", *counted], rows, note)


def run(quick: bool) -> Iterator[Table]:
    cases = _QUICK_CASES if quick else CASES
    if gpu_problem():
        yield simulated_counts(cases, quick)
        return
    with on_device("cuda") as device:
        name, gaps = torch.cuda.get_device_name(device), checks(cases, device, quick)
        yield target_table(f"{name}: how far an iteration's losses are from the CPU's", gaps)
        if not all(gap.met for gap in gaps):
            raise UnoError("Training on this GPU does not agree with the CPU. Use --device cpu.")
        yield speeds(cases, device, quick)
        yield from large_batches(device, quick)
