"""The five algorithms with their defaults at other tables than classic for two, by the clock."""

from collections.abc import Iterator

from uno_agents.algorithms.built_in import BUILT_IN
from uno_agents.runs.plan import RunPlan
from uno_agents.tournament.duel import WinRate
from uno_env import Rules

from .harness import Table, Target, target_table
from .jobs import kept_results, version_of
from .learning import SEEDS, measured, new_learner, training
from .tables import games_for

TABLES = {
    "four players": Rules(players=4),
    "Barbie": Rules.preset("barbie"),
    "a match to 500": Rules(target_score=500),
}
SECONDS = 45  # on one core, which is far less than a default run's two minutes on all


def trained(algo: str, table: str, seed: int, quick: bool) -> tuple[WinRate, WinRate]:
    """Train by self-play, and return the results against `greedy` and against itself."""
    rules, tiny = TABLES[table], {"minibatch": 8, "horizon": 1} if quick else {}
    learner = new_learner(RunPlan(algo=algo, rules=rules.to_dict(), seed=seed, settings=tiny))
    list(training(learner, 0.001 if quick else SECONDS))
    games = 1 if quick else games_for(rules)
    return measured(learner, "greedy", games), measured(learner, "self", max(1, games // 5))


def run(quick: bool) -> Iterator[Table]:
    seeds = SEEDS[:1] if quick else SEEDS
    pairs = [(algo, table) for algo in BUILT_IN for table in TABLES][: 1 if quick else None]
    jobs = [(*pair, seed, quick) for pair in pairs for seed in seeds]
    results, rows, margins, cut_off = (
        iter(kept_results(trained, jobs, version_of, quick)),
        [],
        [],
        [],
    )
    for algo, table in pairs:
        runs = [[WinRate(*each) for each in next(results)] for _ in seeds]
        worst = min((against_greedy for against_greedy, _ in runs), key=lambda each: each.rate)
        shares = [
            max(each.truncated / each.games for each in side) for side in zip(*runs, strict=True)
        ]
        rows.append([f"`{algo}`", table, str(worst), *(f"{share:.2%}" for share in shares)])
        margins.append(100 * (worst.low - 1 / TABLES[table].players))
        cut_off.append(100 * shares[0])
    yield Table(
        f"Against `greedy`, after {SECONDS} seconds on one core",
        ["algorithm", "table", "worst seed", "most cut off", "most cut off against itself"],
        rows,
    )
    targets = [
        Target("the lowest interval's points over the fair share", min(margins), 0),
        Target("the most games against `greedy` cut off, percent", max(cut_off), 1, at_most=True),
    ]
    yield target_table("Targets", targets)
