"""`uno_agents.evaluate`: a tournament, from the flags of `uno evaluate` to the files it writes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from uno_env import Policy, UnoError
from uno_env.rules import RulesLike
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import whole_number
from uno_env.support.files import user_path

from .cores import MAX_THREADS, torch_threads, usable_cores
from .entries import check_seeds, labelled
from .interactive.replay_page import write_replay_page
from .players.faults import Fault
from .players.loader import Player
from .records.file import write_records
from .records.record import Record
from .reports.latex import write_latex
from .reports.page import write_report
from .reports.tables import summary, write_csv
from .storage import write_json
from .tables import table_of
from .terminal import notify
from .tournament.entrants import enter
from .tournament.folder import open_folder
from .tournament.plan import TournamentPlan, games_and_margin
from .tournament.recordings import recorded_games, recording_name
from .tournament.results import compile_results
from .tournament.runner import play_tournament
from .tournament.schedule import Lineup
from .tournament.workers.cluster import check_cluster

RESULTS_FILE, CSV_FILE, REPORT_FILE = "results.json", "results.csv", "report.html"
GROUPS_FILE, GAMES_FOLDER, LATEX_FOLDER = "groups.csv", "games", "latex"


class Results(SimpleNamespace):
    """Each key of `results.json` as an attribute, and its `folder`. It prints as the summary."""

    def __repr__(self) -> str:
        return summary(vars(self))


def evaluate(
    entrants: Mapping[str, Player] | Sequence[Player] = (),
    *,
    rules: RulesLike = "classic",
    players: int | None = None,
    set: Mapping[str, Any] | None = None,
    games: int | None = None,
    precision: float | None = None,
    sprt: bool = False,
    margin: float | None = None,
    mixed: bool = False,
    anchor: str | None = None,
    group: Mapping[str, Any] | Sequence[str] | None = None,
    latex: bool = False,
    record: int = 0,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    ray_address: str | None = None,
    trust_code: bool = False,
) -> Results:
    """Rank players as `uno evaluate` does; each keyword is the flag of that name.

    An entrant is a spec, a path, an object with `act`, or what `train` returned. A group is a
    pattern, or a list of those.
    """
    table = table_of(rules, players, set)
    games, margin = games_and_margin(games, precision, sprt, margin)
    seed = whole_number("--seed", seed, 0, MAX_SEED)
    most = MAX_THREADS if threads is None else whole_number("--threads", threads, 1, MAX_THREADS)
    given, groups = labelled(entrants, group)
    entered, policies = enter(given, table, trust_code)
    plan = TournamentPlan(table, entered, games, seed, bool(mixed), margin, record, anchor, groups)
    for each in groups:
        check_seeds(each, plan.by_label)
    cores = min(most, usable_cores())
    for stuck in (each.label for each in entered if each.is_object and each.pickled is None):
        if ray_address is not None:
            raise UnoError(f"{stuck} cannot be pickled for the cluster. Enter it as FILE.py:NAME.")
        if cores > 1:
            notify(f"{stuck} cannot be pickled for other processes, so one core plays.")
        cores = 1
    folder = plan.default_folder() if out is None else user_path(out)
    # Each core plays its own chunk, and torch's sums differ with the number of its threads.
    with torch_threads(1):
        results = run_tournament(plan, policies, folder, cores, ray_address, latex)
    for fault in results["faults"]:
        notify(
            f"Error: {Fault(**fault)}\nIts matchups are marked failed. Mend it and run this again."
        )
    return Results(**results, folder=folder)


def run_tournament(
    plan: TournamentPlan,
    players: Mapping[str, Policy],
    out: Path,
    cores: int = 1,
    ray_address: str | None = None,
    latex: bool = False,
) -> dict[str, Any]:
    """Play what `out` still lacks, and write and return the results."""
    plan.lineups  # noqa: B018  # too many are refused before the folder is made
    if ray_address is not None:
        check_cluster(ray_address)
    with open_folder(out, plan, notify) as folder:
        plan = folder.plan
        tallies, faults = play_tournament(folder, players, cores, ray_address)
        counts = {lineup: counted for lineup, each in tallies.items() if (counted := each.counts)}
        results = compile_results(plan, counts, faults)
        moves = {lineup: tally.moves for lineup, tally in tallies.items() if tally.moves}
        results["recordings"] = [
            _write_recording(out, lineup, records)
            for lineup, records in recorded_games(plan, players, moves, notify)
        ]
        write_json(out / RESULTS_FILE, results)
        write_csv(out / CSV_FILE, results["matchups"])
        write_csv(out / GROUPS_FILE, results["group_matchups"])
        write_report(out / REPORT_FILE, results, plan)
        if latex or (out / LATEX_FOLDER).is_dir():  # old tables must not outlive their results
            write_latex(out / LATEX_FOLDER, results, plan)
    return results


def _write_recording(out: Path, lineup: Lineup, records: Sequence[Record]) -> dict[str, Any]:
    """Returns its entry in the results."""
    stem = f"{GAMES_FOLDER}/{recording_name(lineup)}"
    (out / GAMES_FOLDER).mkdir(exist_ok=True)
    write_records(out / f"{stem}.jsonl", records)
    write_replay_page(out / f"{stem}.html", records)
    return {
        "table": dict(zip(lineup.sides, lineup.held, strict=True)),
        "games": len(records),
        "records": f"{stem}.jsonl",
        "replay": f"{stem}.html",
    }
