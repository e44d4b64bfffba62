"""What the native trainer learns from scratch with its defaults, table by table, on one core."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from uno_agents import load, win_rate
from uno_agents.runs import session
from uno_agents.runs.plan import Budget, RunPlan
from uno_agents.tournament.duel import WinRate
from uno_env import Policy, Rules
from uno_env.rules import FULL_PRESETS

from .harness import Table, Target, target_table
from .learning import SEEDS, on_each_core
from .strength import HOUSE_RULES

DEALS_SEED = 2028
# Games are measured with this cap, and one that is cut off counts as not won.
MAX_TURNS = 1000
HARD_TABLES = {Rules(target_score=500): 85, Rules(draw_until_playable=True): 75}
TABLES = [
    *(Rules.preset(name, players=size) for size in (2, 4, 10) for name in FULL_PRESETS),
    *HOUSE_RULES,
    *(Rules(players=4, target_score=500, scoring=each) for each in ("winner", "lowest")),
]


def train(rules: Rules, seed: int, seconds: float, folder: Path) -> str | None:
    """Runs as the command does, progress reports included. Returns its last warning."""
    plan = RunPlan(rules=rules.to_dict(), seed=seed, budget=Budget(seconds=seconds))
    warning: str | None = session.start(plan, folder, "cpu", threads=1).warning
    return warning


def measure(player: Policy, opponent: Policy, rules: Rules, games: int) -> WinRate:
    return win_rate(player, opponent, Rules.resolve(rules, max_turns=MAX_TURNS), games, DEALS_SEED)


def games_for(rules: Rules) -> int:
    """Skill counts for less at a large table, and for more in a match."""
    return 2000 if rules.target_score else {2: 10_000, 4: 20_000, 10: 40_000}[rules.players]


def train_and_measure(
    rules: Rules, seeds: Sequence[int], seconds: float, games: int
) -> tuple[list[WinRate], list[WinRate], int]:
    """Each run against `greedy`; each two runs, or one and itself; and how many were warned."""
    with tempfile.TemporaryDirectory() as parent:
        folders = [Path(parent, str(seed)) for seed in seeds]
        warnings = [train(rules, *each) for each in zip(seeds, itertools.repeat(seconds), folders)]
        players = [load(folder, rules) for folder in folders]
    pairs = list(itertools.combinations(players, 2)) or [(players[0], players[0])]
    return (
        [measure(player, load("greedy"), rules, games) for player in players],
        [measure(*pair, rules, min(games, 1000 if rules.target_score else 4000)) for pair in pairs],
        sum(warning is not None for warning in warnings),
    )


def run(quick: bool) -> Iterator[Table]:
    jobs = [(rules, SEEDS, 120.0, games_for(rules)) for rules in HARD_TABLES]
    jobs += [(rules, SEEDS[:1], 60.0, games_for(rules)) for rules in TABLES]
    jobs.append((Rules(), SEEDS[1:], 60.0, games_for(Rules())))
    if quick:
        jobs = [(Rules(hand_size=1, max_turns=9), SEEDS[:1], 0.01, 2)]
    rows, targets, margins, cut_off = [], [], [], []
    for (rules, seeds, seconds, _), (rates, duels, warned) in zip(
        jobs, on_each_core(train_and_measure, jobs), strict=True
    ):
        worst = min(rates, key=lambda each: each.rate)
        longest = max(duels, key=lambda each: each.truncated)
        rows.append(
            [
                str(rules), f"{seconds:.0f}", str(len(seeds)), str(worst),
                f"{longest.truncated} of {longest.games:,}", str(warned),
            ]
        )  # fmt: skip
        margins.append(100 * (worst.low - 1 / rules.players))
        cut_off.append(100 * longest.truncated / longest.games)
        if len(seeds) == len(SEEDS):
            targets.append(Target(f"{rules}: percent won", 100 * worst.rate, HARD_TABLES[rules]))
    columns = ["table", "seconds", "seeds", "the worst wins", "cut off among them", "warned"]
    yield Table("From scratch, against greedy", columns, rows)
    targets += [
        Target("the lowest interval's points over the fair share", min(margins), 0),
        Target("the most games cut off among trained players, percent", max(cut_off), 0.5, True),
    ]
    yield target_table("Targets", targets)
