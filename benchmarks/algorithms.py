"""The five algorithms with their defaults, by the same network and the same number of steps."""

from collections.abc import Iterator, Sequence

from uno_agents.models.architecture import TRAINED_BY_DEFAULT, Architecture
from uno_agents.runs.plan import RunPlan
from uno_agents.tournament.duel import WinRate

from .harness import Table, Target, clock, target_table
from .jobs import kept_results, version_of
from .learning import SEEDS, measured, new_learner, train_to
from .own_model import MODEL

GOALS = {"ppo": 47, "mmd": 46, "dqn": 43, "dmc": 42, "nfsp": 38}  # percent against `champion`
MLP_GOAL = 65  # percent against `casual`
STEPS, MLP_STEPS, GAMES = 5_000_000, 3_000_000, 40_000


def trained(algo: str, model: str, steps: int, opponent: str, seed: int) -> tuple[float, WinRate]:
    """Train by self-play, and return the seconds that it took and the win rate on new deals."""
    is_quick, architecture = steps == 1, Architecture.of(MODEL if model == "mlp" else model)
    tiny = {"minibatch": 8, "horizon": 1} if is_quick else {}
    learner = new_learner(RunPlan(algo=algo, model=architecture, seed=seed, settings=tiny))
    start = clock()
    train_to(learner, steps, steps)
    return clock() - start, measured(learner, opponent, 2 if is_quick else GAMES)


def compare(
    model: str, steps: int, opponent: str, seeds: Sequence[int], quick: bool
) -> tuple[list[list[str]], dict[str, float]]:
    """Return a row for each algorithm, and the percentage that its worst seed wins."""
    jobs = [(algo, model, 1 if quick else steps, opponent, s) for algo in GOALS for s in seeds]
    results, rows, percents = iter(kept_results(trained, jobs, version_of, quick)), [], {}
    for algo in GOALS:
        seconds, stored = zip(*(next(results) for _ in seeds), strict=True)
        rates = [WinRate(*each) for each in stored]
        worst = min(rates, key=lambda each: each.rate)
        by_seed = ", ".join(f"{each.rate:.1%}" for each in rates)
        rows.append([f"`{algo}`", str(worst), by_seed, f"{sum(seconds) / len(seconds):.0f}"])
        percents[algo] = 100 * worst.rate
    return rows, percents


def run(quick: bool) -> Iterator[Table]:
    seeds = SEEDS[:1] if quick else SEEDS
    columns = ["algorithm", "worst seed", "by seed", "seconds on one core"]
    rows, ours = compare(TRAINED_BY_DEFAULT, STEPS, "champion", seeds, quick)
    yield Table(f"Our default network, after {STEPS:,} steps, against `champion`", columns, rows)
    rows, mlp = compare("mlp", MLP_STEPS, "casual", seeds, quick)
    yield Table(f"The example's MLP, after {MLP_STEPS:,} steps, against `casual`", columns, rows)
    targets = [
        Target(f"`{algo}`: percent against champion", ours[algo], GOALS[algo]) for algo in ours
    ]
    targets += [
        Target(f"`{algo}`, MLP: percent against casual", mlp[algo], MLP_GOAL) for algo in mlp
    ]
    yield target_table("Targets", targets)
