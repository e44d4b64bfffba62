"""A tournament from its plan to the files that people read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uno_env import Policy

from .interactive.replay_page import write_replay_page
from .records.file import write_records
from .records.record import Record
from .reports.page import write_report
from .reports.tables import write_csv
from .storage import write_json
from .terminal import notify
from .tournament.folder import open_folder
from .tournament.plan import TournamentPlan
from .tournament.recordings import recorded_games, recording_name
from .tournament.results import compile_results
from .tournament.runner import play_tournament
from .tournament.schedule import Lineup
from .tournament.workers.cluster import check_cluster

RESULTS_FILE, CSV_FILE, REPORT_FILE = "results.json", "results.csv", "report.html"
GAMES_FOLDER = "games"


def run_tournament(
    plan: TournamentPlan,
    players: Mapping[str, Policy],
    out: Path,
    cores: int = 1,
    ray_address: str | None = None,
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
        write_csv(out / CSV_FILE, results)
        write_report(out / REPORT_FILE, results, plan)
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
