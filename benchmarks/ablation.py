"""What each default of PPO is worth: equal time on one core, with one part left out."""

import statistics
from collections.abc import Iterator, Sequence

from scipy import stats

from uno_agents import load, win_rate
from uno_agents.players.neural import NetworkPlayer
from uno_agents.runs.plan import RunPlan
from uno_env import Policy

from .harness import Table
from .learning import MEASURED_RULES, new_learner, on_each_core, training

SECONDS, GAMES, SEEDS = 120, 100_000, range(5)
STOPPED_AT = 0.25  # of the budget, where the learning rate is still high
DEFAULTS = "the defaults"
VARIANTS: dict[str, dict[str, float]] = {
    DEFAULTS: {},
    "no afterstates": {"afterstates": 0},
    "no beliefs about the next player's hand": {"guess_weight": 0},
    "no log barrier": {"barrier": 0},
    "no weight averaging": {"averaging": 0},
    "plain Adam": {"soap": 0},
}


def trained(name: str, seed: int, quick: bool) -> tuple[int, float]:
    """Train a variant, and return its steps and its win rate against `champion` on new deals."""
    learner = new_learner(RunPlan(seed=seed, settings=VARIANTS[name]))
    list(training(learner, 0.01 if quick else SECONDS))
    return learner.steps, against_champion(learner.player(), seed, quick)


def stopped_early(seed: int, quick: bool) -> tuple[float, float]:
    """Stop a default run early, and return the win rates of its averaged and its latest weights."""
    learner, seconds = new_learner(RunPlan(seed=seed)), 0.01 if quick else SECONDS
    next(spent for spent, _ in training(learner, seconds) if spent >= STOPPED_AT * seconds)
    players = learner.player(), NetworkPlayer(learner.network.eval())
    averaged, latest = (against_champion(each, seed, quick) for each in players)
    return averaged, latest


def against_champion(player: Policy, seed: int, quick: bool) -> float:
    games = 2 if quick else GAMES
    return win_rate(player, load("champion"), MEASURED_RULES, games, 5000 + seed).rate


def difference(rates: Sequence[float], defaults: Sequence[float]) -> str:
    """Describe the mean difference in points, with its 95% t interval, pairing the runs by seed."""
    gaps = [100 * (rate - default) for rate, default in zip(rates, defaults, strict=True)]
    mean, margin = statistics.mean(gaps), stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    return f"{mean:+.2f} ({mean - margin:+.2f} to {mean + margin:+.2f})"


def run(quick: bool) -> Iterator[Table]:
    seeds = SEEDS[:2] if quick else SEEDS
    jobs = [(name, seed, quick) for seed in seeds for name in VARIANTS]
    rates: dict[str, list[float]] = {name: [] for name in VARIANTS}
    steps: dict[str, list[int]] = {name: [] for name in VARIANTS}
    for (name, *_), (taken, rate) in zip(jobs, on_each_core(trained, jobs), strict=True):
        steps[name].append(taken)
        rates[name].append(rate)
    rows = [
        [
            name,
            f"{statistics.mean(steps[name]) / 1e6:.1f}",
            f"{statistics.mean(each):.1%}",
            "" if name == DEFAULTS else difference(each, rates[DEFAULTS]),
            ", ".join(f"{rate:.1%}" for rate in each),
        ]
        for name, each in rates.items()
    ]
    yield Table(
        "Against champion, classic, 2 players",
        ["trained with", "million steps", "mean", "points over the defaults", "by seed"],
        rows,
        f"{SECONDS} seconds of training on one core, then {GAMES:,} games for each seed.",
    )

    averaged, latest = zip(*on_each_core(stopped_early, [(s, quick) for s in seeds]), strict=True)
    yield Table(
        f"The same, stopped after {STOPPED_AT:.0%} of the time",
        ["weights", "mean", "points over the defaults"],
        [
            ["averaged", f"{statistics.mean(averaged):.1%}", ""],
            ["latest", f"{statistics.mean(latest):.1%}", difference(latest, averaged)],
        ],
    )
