"""Small tables: what the exact solver costs, and how exploitable our players are."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import uno_env
from uno_agents import exploitability, load, train
from uno_agents.analysis.solver import passes
from uno_agents.analysis.solver.form import Form, SmallGame
from uno_agents.analysis.solver.responses import edges_over
from uno_agents.analysis.solver.solve import solve
from uno_agents.players.player import Player
from uno_env import Rules
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table

CURVE_STEPS = (2**15, 2**17, 2**18, 2**19, 2**20)
_CANDIDATES = 100
_PEAK = """
import psutil, resource, sys, uno_agents
uno_agents.exploitability("champion", sys.argv[1])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if psutil.MACOS else 2**-10 * 1e9))
"""
# A process inherits the peak of the one that starts it, so a small one must stand in between.
_RELAY = "import subprocess, sys; subprocess.run([sys.executable, '-c', *sys.argv[1:]], check=True)"


def average_policy(form: Form, iterations: int) -> Array:
    regrets, sums = np.zeros((2, form.starts[-1]))
    passes.iterate(form, regrets, sums, 0, iterations)
    return passes.policy_of(form, sums)


def needs_randomness(game: SmallGame, iterations: int, tries: int = 2) -> bool:
    """True only with a proof: a decision at which any fixed move costs part of the seat's due."""
    form = game.form
    policy = average_policy(form, iterations)
    dues = [-passes.best_response(form, policy, 1 - seat) for seat in range(2)]  # at the least
    candidates = _most_mixed(form, policy)[:_CANDIDATES]
    for each in sorted(candidates, key=lambda each: -_least_loss(form, policy, each, dues))[:tries]:
        seat, moves = int(form.seats[each]), np.arange(form.starts[each], form.starts[each + 1])
        bounds = []
        for fixed in moves:
            # The other moves are forbidden by a fine that no game could make up for.
            fined = np.zeros((len(moves) - 1, 2), form.endings.dtype)
            fined[:, seat] = moves[moves != fixed]
            bound = form._replace(
                endings=np.concatenate([form.endings, fined]),
                worths=np.concatenate([form.worths, np.full(len(fined), 2 * seat - 1.0)]),
            )
            bounds.append(passes.best_response(bound, average_policy(bound, iterations), seat))
        if max(bounds) < dues[seat]:
            return True
    return False


def _least_loss(form: Form, policy: Array, each: int, dues: list[float]) -> float:
    """From fixing one move there, and changing nothing else."""
    seat, moves = int(form.seats[each]), np.arange(form.starts[each], form.starts[each + 1])
    losses, changed = [], policy.copy()
    for fixed in moves:
        changed[moves] = moves == fixed
        losses.append(dues[seat] + passes.best_response(form, changed, 1 - seat))
    return min(losses)


def _most_mixed(form: Form, policy: Array) -> Array:
    """Information sets, by how much of the play a move other than the likeliest accounts for."""
    reaches, stakes = np.ones((2, len(policy))), np.zeros(len(policy))
    for seat in range(2):
        passes.write_reach(form, policy, seat, reaches[seat])
    played = abs(form.worths) * reaches[0, form.endings[:, 0]] * reaches[1, form.endings[:, 1]]
    for seat in range(2):
        np.add.at(stakes, form.endings[:, seat], played)
    for each in reversed(range(len(form.seats))):
        stakes[form.parents[each]] += stakes[form.starts[each] : form.starts[each + 1]].sum()
    totals, most = (each.reduceat(stakes, form.starts[:-1]) for each in (np.add, np.maximum))
    order: Array = np.argsort(most - totals)
    return order


def _timed(rules: Rules) -> Iterator[Target]:
    started = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _RELAY, _PEAK, rules.preset_name])
    yield Target(f"{rules}: seconds for champion's", time.perf_counter() - started, 60, True)
    yield Target(f"{rules}: its peak GB", float(peak), 2, True)
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        solve(rules, Path(out), 0.001)
    yield Target(f"{rules}: seconds to solve to 0.001", time.perf_counter() - started, 300, True)


def _beside_openspiel(rules: Rules) -> Iterator[Target]:
    from open_spiel.python.algorithms.exploitability import exploitability as theirs

    game, greedy = uno_env.openspiel(rules), load("greedy")
    times, results = [time.perf_counter()], []
    for work in (
        lambda: theirs(game, game.as_policy(greedy)) / 2,
        lambda: exploitability(greedy, rules),
    ):
        results.append(work())
        times.append(time.perf_counter())
    slow, fast = np.diff(times)
    yield Target(f"times as fast as OpenSpiel's {slow:.0f} s", slow / fast, 100)
    yield Target(
        "difference from OpenSpiel's, in millionths", 1e6 * abs(results[0] - results[1]), 1, True
    )


def _exploitabilities(rules: Rules, steps: tuple[int, ...]) -> list[str]:
    game = SmallGame(rules)
    with tempfile.TemporaryDirectory() as out:
        run = train(rules=rules, steps=steps[-1], keep_every=steps[0], out=out, threads=1)
        players = [*map(load, ("greedy", "champion"))]
        players += [load(run.snapshots[each // steps[0] - 1]) for each in steps]
    found = [sum(edges_over(Player(each), game)) / 2 for each in players]
    return [
        rules.preset_name,
        f"{game.histories:,}",
        "proved" if needs_randomness(game, 300) else "",
        *(f"{each:.4f}" for each in found),
    ]


def run(quick: bool) -> Iterator[Table]:
    tables = [Rules.preset(name) for name in ("tiny", "small")[: 1 if quick else 2]]
    steps = CURVE_STEPS[: 1 if quick else None]
    columns = [
        "table",
        "histories",
        "needs randomness",
        "`greedy`",
        "`champion`",
        *(f"PPO, {each:,}" for each in steps),
    ]
    yield Table("Exploitability", columns, [_exploitabilities(each, steps) for each in tables])
    targets = [target for each in tables for target in _timed(each)]
    targets += _beside_openspiel(
        Rules.resolve(tables[0], hand_size=1, max_turns=1) if quick else tables[0]
    )
    yield target_table("Targets", targets)
