"""The benchmark's reference table: it trains every method, and scores every row.

Runs and cards are kept in `results/benchmarks/reference/`, so repeating the command resumes it.
"""

import hashlib
import shutil
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from uno_agents import Algorithm, benchmark, train
from uno_agents.players.published import PUBLISHED
from uno_agents.players.spec import CHAMPION, CHAMPION_2, SHIPPED
from uno_agents.runs.algorithm_flag import MASKABLE_PPO
from uno_agents.tournament.benchmark.protocol import CLASSIC, OTHER, PROTOCOL
from uno_agents.tournament.benchmark.track import SCORE, WIN_RATE
from uno_agents.tournament.matchups import Entry
from uno_env import SCRIPTED_PLAYERS

from .harness import Table, clock
from .jobs import FOLDER, kept_results, version_of
from .own_view import OwnViewPPO

Algo: TypeAlias = str | type[Algorithm]


class Method(NamedTuple):
    """A way to train, by self-play at the classic table for two."""

    algo: Algo
    seeds: int = 5

    @property
    def name(self) -> str:
        return self.algo if isinstance(self.algo, str) else self.algo.__name__

    def folder(self, root: Path) -> Path:
        """Return the folder of its runs and cards. Other code gets another."""
        key = repr((PROTOCOL.steps, version_of(self.algo)))
        return root / f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"

    def runs(self, root: Path) -> list[Path]:
        return [self.folder(root) / f"seed-{seed}" for seed in range(self.seeds)]


METHODS = (
    Method("ppo"),
    Method(OwnViewPPO),
    *map(Method, ("mmd", "dqn", "nfsp", "dmc")),
    Method(MASKABLE_PPO, seeds=3),
)
# Each fixed player, with the share of the deals that it plays.
PLAYERS = dict.fromkeys((*SCRIPTED_PLAYERS, *PUBLISHED, *SHIPPED), 1.0) | {
    f"search:{CHAMPION_2}": 0.005
}
COLUMNS = [
    "player", "seeds", "games", "`games` score", "classic for two", "other tables",
    "wins against `champion`", "`positions` loss", "training seconds",
]  # fmt: skip
QUICK_SHARE = 0.0001


def trained(algo: Algo, seed: int, out: Path, quick: bool) -> float:
    """Train one run on one core, and return the seconds that it took."""
    shutil.rmtree(out, ignore_errors=True)  # a run that was stopped would resume, and seem quicker
    steps, tiny = (1, {"minibatch": 8, "horizon": 1}) if quick else (PROTOCOL.steps, {})
    start = clock()
    train(algo=algo, tune=tiny, seed=seed, steps=steps, out=out, threads=1, device="cpu")
    return clock() - start


def train_all(methods: Sequence[Method], root: Path, quick: bool) -> dict[Path, float]:
    """Train the runs that are missing, seed by seed, and return the seconds of each run."""
    jobs = [
        (method.algo, seed, run, quick)
        for method in methods
        for seed, run in enumerate(method.runs(root))
    ]
    jobs.sort(key=lambda job: job[1])
    seconds = kept_results(trained, jobs, version_of, quick)
    return dict(zip((job[2] for job in jobs), seconds, strict=True))


def scored(players: Sequence[str | Path], track: str, share: float, folder: Path) -> Entry:
    """Return the result on a track of one player, or of several runs as one method."""
    out = folder / track
    if len(players) == 1:
        card = benchmark(players, track=track, share=share, out=out)
    else:
        card = benchmark(group={"method": players}, track=track, share=share, out=out)
    result: Entry = (card.groups or card.players)[0]
    return result


def cells(players: Sequence[str | Path], share: float, folder: Path, quick: bool) -> list[str]:
    """Score the players of one row, and return its cells from "games" to "`positions` loss"."""
    games = scored(players, "games", QUICK_SHARE if quick else share, folder)
    positions = scored(players, "positions", 0.01 if quick else 1, folder)
    (duel,) = (e for e in games["tasks"] if (e["part"], e["opponent"]) == (CLASSIC, CHAMPION))
    return [
        f"{sum(task['games'] for task in games['tasks']):,}",
        *(_with_interval(each, ".1f") for each in (games, games[CLASSIC], games[OTHER])),
        _with_interval(duel, ".1%", WIN_RATE),
        _with_interval(positions, ".2f"),
    ]


def _with_interval(result: Entry, style: str, keys: Sequence[str] = SCORE) -> str:
    return "{} ({} to {})".format(*(format(result[key], style) for key in keys))


def reference_table(
    players: Mapping[str, float], methods: Sequence[Method], root: Path, quick: bool = False
) -> Table:
    """Train and score whatever is missing in `root`, and return the table."""
    seconds, rows = train_all(methods, root, quick), []
    for spec, share in players.items():
        folder = root / spec.replace(":", "-")
        rows.append([f"`{spec}`", "", *cells([spec], share, folder, quick), ""])
    for method in methods:
        runs = method.runs(root)
        scores = cells(runs, 1, method.folder(root), quick)
        usual = statistics.median(seconds[run] for run in runs)
        rows.append([f"`{method.name}`", str(method.seeds), *scores, f"{usual:.0f}"])
    note = (
        f"A run trains for {PROTOCOL.steps:,} steps on one core, at the classic table for two, "
        "with the defaults. `OwnViewPPO` is PPO without its critic of open hands. The seconds are "
        "the median run's, with its progress reports. With several seeds, intervals are over seeds."
    )
    for spec, share in players.items():
        note += (
            f" `{spec}` plays only the first {100 * share:g}% of the deals." if share < 1 else ""
        )
    return Table(f"Reference table, protocol {PROTOCOL.version}", COLUMNS, rows, note)


def run(quick: bool) -> Iterator[Table]:
    if not quick:
        yield reference_table(PLAYERS, METHODS, FOLDER / "reference")
        return
    with tempfile.TemporaryDirectory() as folder:
        yield reference_table({"unoai": 1}, [Method("ppo", seeds=2)], Path(folder), quick)
