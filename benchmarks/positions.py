"""Whether the `positions` score ranks players as their games against `champion` do.

`python -m benchmarks.positions FILE` makes the protocol's positions again.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

from uno_agents import load, win_rate
from uno_agents.players.faults import STRICT
from uno_agents.players.published import PUBLISHED
from uno_agents.players.spec import CHAMPION, SHIPPED
from uno_agents.players.styles import Styles, play_by_habit
from uno_agents.tournament.benchmark.candidate import Candidate
from uno_agents.tournament.benchmark.position_answers import answer_positions
from uno_agents.tournament.benchmark.position_scores import compare_positions, score_positions
from uno_agents.tournament.benchmark.position_search import BLOCK, COACH, find_positions
from uno_agents.tournament.benchmark.positions import read_positions, write_positions
from uno_agents.tournament.benchmark.protocol import PROTOCOL
from uno_agents.tournament.duel import WinRate
from uno_agents.tournament.schedule import reserved_seed
from uno_env import SCRIPTED_PLAYERS, Policy
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table
from .jobs import FOLDER
from .learning import on_each_core
from .reference import METHODS
from .strength import SEED, STRANGERS

POSITIONS, POSITIONS_SEED = 1000, reserved_seed(100)
GAMES, SEARCH_GAMES = 10_000, 2_000
PAIRS = (("greedy", "casual"), (CHAMPION, "greedy"))  # the stronger first


class Noisy:
    """`champion`, with a share of its moves made at random."""

    takes_compact = True

    def __init__(self, share: float):
        self._share, self._players = share, (load("random"), load(CHAMPION))

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        noise, own = (each.act(observations, masks, rng) for each in self._players)
        return np.where(rng.random(len(masks)) < self._share, noise, own)


class Style:
    """One of the scripted styles that `champion-2` trained against."""

    takes_compact = True

    def __init__(self, number: int):
        self._habits = Styles().habits(np.array([number]))

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        return play_by_habit(self._habits.repeat(len(masks), 0), observations, masks, rng)


Given: TypeAlias = str | Callable[[], Policy]  # a spec, or what makes the player in a worker
PLAYERS: dict[str, Given] = {
    **{f"`{spec}`": spec for spec in (*SCRIPTED_PLAYERS, *PUBLISHED, *SHIPPED)},
    **{f"`{name}`": f"benchmarks.strangers:{name}" for name in STRANGERS},
    **{f"style {number}": partial(Style, number) for number in range(3)},
    **{f"`sample:{spec}`": f"sample:{spec}" for spec in SHIPPED},
    **{f"`{CHAMPION}`, {e:.0%} at random": partial(Noisy, e) for e in (0.05, 0.15, 0.3)},
    f"`search@32:{CHAMPION}`": f"search@32:{CHAMPION}",
}


def measure(given: Given, count: int, quick: bool) -> tuple[dict[str, Any], WinRate]:
    """Return a player's score on the first `count` positions, and its win rate."""
    player = given if isinstance(given, str) else given()
    positions = read_positions(PROTOCOL.positions)[:count]
    candidate = Candidate("The player", player, positions[0].rules, False, STRICT)
    with tempfile.TemporaryDirectory() as folder:
        score = score_positions(positions, answer_positions(candidate, positions, Path(folder)))
    games = 20 if quick else SEARCH_GAMES if str(given).startswith("search") else GAMES
    policy = load(player) if isinstance(player, str) else player
    return score, win_rate(policy, load(CHAMPION), games=games, seed=SEED)


def tables(players: Mapping[str, Given], quick: bool = False) -> Iterator[Table]:
    """Measure these players, among which are those of `PAIRS`."""
    count = 20 if quick else POSITIONS
    jobs = [(each, count, quick) for each in players.values()]
    results = dict(zip(players, on_each_core(measure, jobs), strict=True))
    rows = [
        [label, _with_interval(score, "loss"), f"{score['best_moves']:.1%}", str(wins)]
        for label, (score, wins) in sorted(results.items(), key=lambda each: each[1][0]["loss"])
    ]
    columns = ["player", "mean loss, in points", "best moves", f"wins against `{CHAMPION}`"]
    yield Table(f"The first {count:,} positions", columns, rows)

    positions, rows = read_positions(PROTOCOL.positions)[:count], []
    for pair in PAIRS:
        losses = {spec: results[f"`{spec}`"][0]["losses"] for spec in pair}
        (row,) = compare_positions(positions, losses)
        words = f"`{row['player']}` than `{row['other']}`"
        rows.append([words, _with_interval(row, "difference"), row["verdict"]])
    yield Table("Pairs on the same positions", ["loses less", "by", "verdict"], rows)

    figures = [(-score["loss"], wins.rate) for score, wins in results.values()]
    correlation = float(stats.spearmanr(figures).statistic)
    target = Target(f"rank correlation over {len(figures)} players", correlation, 0.9)
    yield target_table("Mean loss and win rate", [target])


def _with_interval(row: dict[str, Any], key: str) -> str:
    return f"{row[key]:.2f} ({row['low']:.2f} to {row['high']:.2f})"


def run(quick: bool) -> Iterator[Table]:
    if quick:
        yield from tables({f"`{spec}`": spec for pair in PAIRS for spec in pair}, quick)
        return
    # The first seed of each method, if the suite `reference` has trained it.
    runs = {f"`{method.name}`": method.runs(FOLDER / "reference")[0] for method in METHODS}
    yield from tables(PLAYERS | {title: str(run) for title, run in runs.items() if run.exists()})


def make_protocol_file(path: Path) -> None:
    """Write the protocol's positions to `path`, going on from the blocks that it already has."""
    positions = read_positions(path) if path.exists() else []
    for block in range(len(positions) // BLOCK, POSITIONS // BLOCK):
        positions = [*positions, *find_positions(POSITIONS_SEED, block)]
        write_positions(path, positions, f"model-labelled: values by {COACH}")
        print(f"{len(positions):,} of {POSITIONS:,} positions", file=sys.stderr)


if __name__ == "__main__":
    make_protocol_file(Path(sys.argv[1]))
