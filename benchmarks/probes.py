"""What `uno exploit` finds: beside the exact answer on `small`, and in classic."""

import tempfile
from collections.abc import Iterator

from uno_agents import exploitability
from uno_agents.players.spec import SHIPPED
from uno_agents.runs import exploit
from uno_agents.runs.config import ExploitConfig
from uno_agents.tournament.duel import win_rate_of
from uno_env import Rules

from .harness import Table, Target, target_table
from .learning import on_each_core

SMALL_TARGETS = ("greedy", "champion")


def probed(spec: str, rules: Rules, steps: int, games: int, searched: int) -> exploit.Findings:
    with tempfile.TemporaryDirectory() as out:
        config = ExploitConfig(rules=rules, steps=steps, out=out, threads=1)
        return exploit.measure(exploit.train_response(spec, config, command=""), games, searched)


def run(quick: bool) -> Iterator[Table]:
    jobs = [(spec, Rules.preset("small"), 2**20, 200_000, 10_000) for spec in SMALL_TARGETS]
    jobs += [(spec, Rules(), 2**23, 200_000, 3000) for spec in SHIPPED]
    if quick:
        jobs = [("greedy", Rules.preset("tiny"), 1, 2, 2)]
    rows, highest = [], []
    for (spec, rules, steps, *_), found in zip(jobs, on_each_core(probed, jobs), strict=True):
        exact, best = ["", ""], found.win_rate.rate
        rates = map(win_rate_of, found.probes.values())
        highest.append(100 * best)
        if rules.has_own_deck:
            edge = exploitability(spec, rules)
            exact = [f"{0.5 + edge:.1%}", f"{(best - 0.5) / edge:.0%}"]
        rows.append([rules.preset_name, f"`{spec}`", f"{steps:,}", *map(str, rates), *exact])
    columns = ["table", "target", "steps", exploit.TRAINED, exploit.LOCAL, "exact", "share found"]
    yield Table("Probes", columns, rows)
    first, second = (highest * 2)[-2:]  # a quick run has one row
    goal = Target("the best probe of champion-2 beside champion's", second, first, at_most=True)
    yield target_table("Targets", [goal])
