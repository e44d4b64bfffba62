"""The five algorithms with their defaults, on a user's own model. `reference` has our network."""

from collections.abc import Iterator

from uno_agents.algorithms.built_in import BUILT_IN
from uno_agents.models.architecture import Architecture
from uno_agents.runs.plan import RunPlan
from uno_agents.tournament.duel import WinRate

from .harness import Table, Target, target_table
from .jobs import kept_results, version_of
from .learning import SEEDS, measured, new_learner, train_to
from .own_model import MODEL

GOAL = 65  # percent against `casual`
STEPS, GAMES = 3_000_000, 40_000


def trained(algo: str, seed: int, quick: bool) -> WinRate:
    """Train the example's MLP by self-play, and return its win rate on new deals."""
    steps, tiny = (1, {"minibatch": 8, "horizon": 1}) if quick else (STEPS, {})
    learner = new_learner(
        RunPlan(algo=algo, model=Architecture.of(MODEL), seed=seed, settings=tiny)
    )
    train_to(learner, steps, steps)
    return measured(learner, "casual", 2 if quick else GAMES)


def run(quick: bool) -> Iterator[Table]:
    seeds = SEEDS[:1] if quick else SEEDS
    jobs = [(algo, seed, quick) for algo in BUILT_IN for seed in seeds]
    results, rows, targets = iter(kept_results(trained, jobs, version_of, quick)), [], []
    for algo in BUILT_IN:
        rates = [WinRate(*next(results)) for _ in seeds]
        worst = min(rates, key=lambda each: each.rate)
        rows.append([f"`{algo}`", str(worst), ", ".join(f"{each.rate:.1%}" for each in rates)])
        targets.append(Target(f"`{algo}`: percent against casual", 100 * worst.rate, GOAL))
    title = f"The example's MLP, after {STEPS:,} steps, against `casual`"
    yield Table(title, ["algorithm", "worst seed", "by seed"], rows)
    yield target_table("Targets", targets)
