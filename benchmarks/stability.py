"""Whether a plain MLP trains with any seed, on each view and at a table with few live inputs."""

import itertools
from collections.abc import Iterator

from torch import Tensor, nn

from uno_agents import Model
from uno_agents.models.architecture import Architecture
from uno_agents.models.layers import CPU
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_agents.runs.plan import RunPlan
from uno_agents.runs.ranks import Ranks
from uno_env import Rules, UnoError

from .harness import Table, Target, target_table

SEEDS = 20
# These hold the first 64 updates, in which SOAP renews its bases most often, from few gradients.
ROLLOUTS = 2


class RawMlp(Model):
    def __init__(self, inputs: int, actions: int):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, actions))

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        logits: Tensor = self.layers(observations)
        return logits


class CanonicalMlp(RawMlp):
    view = "canonical"


def trains(kind: type[Model], rules: str, seed: int, quick: bool) -> bool:
    plan = RunPlan(
        rules=Rules.preset(rules).to_dict(),
        seed=seed,
        model=Architecture(kind.__name__, given=kind),
        settings={"horizon": 1} if quick else {},
    )
    learner = AlgorithmLearner(plan, CPU, Ranks())
    try:
        for _ in range(ROLLOUTS):
            learner.advance(0.0)
    except (UnoError, RuntimeError):
        return False
    return learner.has_finite_state()


def run(quick: bool) -> Iterator[Table]:
    seeds = 1 if quick else SEEDS
    targets = [
        Target(
            f"the {kind.view} view at `{rules}`",
            sum(trains(kind, rules, seed, quick) for seed in range(seeds)),
            seeds,
        )
        for kind, rules in itertools.product((RawMlp, CanonicalMlp), ("tiny", "classic"))
    ]
    yield target_table(f"Seeds of {seeds} with which a plain MLP trains", targets)
