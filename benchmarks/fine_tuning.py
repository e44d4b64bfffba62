"""Fine-tuning a clone of `champion-2`, which has a policy and no trained critic."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from uno_agents import Model, dataset
from uno_agents.models.architecture import TRAINED_BY_DEFAULT, Architecture
from uno_agents.runs.plan import RunPlan
from uno_agents.support.user_code import import_name

from .harness import Table, Target, target_table
from .jobs import kept_results, version_of
from .learning import SEEDS, measured, new_learner, train_to
from .own_model import MODEL

MODELS = {"the example's MLP": MODEL, "our default network": TRAINED_BY_DEFAULT}
EXAMPLE = Path(__file__).parents[1] / "examples/clone.py"
DECISIONS = 1_000_000
# Steps of fine-tuning. The policy first moves after 524,288, and any harm shows soon after that.
MARKS = (0, 589_824, 655_360, 786_432, 1_048_576, 2_000_000)
GAMES = 40_000


def cloned(model: str, decisions: int, seed: int) -> Model:
    """Return a network that the example has trained to predict the moves of `champion-2`."""
    network = Architecture.of(model).build(seed)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "expert.npz")
        dataset("champion-2", out, decisions, view=network.view, seed=seed)
        import_name(str(EXAMPLE), "clone")(network, out, seed)
    return network


def fine_tuned(name: str, seed: int, quick: bool) -> list[float]:
    """Fine-tune a new clone with the defaults, and return its win rate at each of `MARKS`."""
    clone = cloned(MODELS[name], 100 if quick else DECISIONS, seed)
    tiny = {"minibatch": 8, "horizon": 1} if quick else {}
    learner, rates = new_learner(RunPlan(init=clone, seed=seed, settings=tiny)), []
    for mark in MARKS:
        train_to(learner, min(mark, 1) if quick else mark, MARKS[-1])
        rates.append(measured(learner, "champion", 2 if quick else GAMES).rate)
    return rates


def run(quick: bool) -> Iterator[Table]:
    jobs = [(name, seed, quick) for name in MODELS for seed in (SEEDS[:1] if quick else SEEDS)]
    curves = kept_results(fine_tuned, jobs, version_of("ppo"), quick)
    yield Table(
        "A clone of `champion-2` against `champion`, by the steps of fine-tuning",
        ["network", "seed", *(f"{mark:,}" for mark in MARKS)],
        [
            [name, str(seed), *(f"{rate:.1%}" for rate in curve)]
            for (name, seed, _), curve in zip(jobs, curves, strict=True)
        ],
        f"A clone learns from {DECISIONS:,} decisions. Each cell is {GAMES:,} games, with "
        "a 95% interval of half a point each way.",
    )
    drop = max(curve[0] - min(curve) for curve in curves)
    gain = min(curve[-1] - curve[0] for curve in curves)
    targets = [
        Target("the deepest drop under the start, in points", 100 * drop, 2, at_most=True),
        Target("the least gain at the end, in points", 100 * gain, 0),
    ]
    yield target_table("Targets", targets)
