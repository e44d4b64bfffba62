"""A tournament from its plan to its files."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from uno_env import Policy

from ..storage import write_json
from .cluster import check_cluster, play_on_cluster
from .cores import play_on_cores
from .faults import Fault
from .folder import Folder, open_folder
from .plan import Plan
from .play import Dealer, Played
from .progress import ProgressBar, notify
from .recordings import write_recordings
from .report import write_csv, write_report
from .results import compile_results
from .schedule import Chunk, Table, cut

RESULTS_FILE, CSV_FILE, REPORT_FILE = "results.json", "results.csv", "report.html"
SECONDS_BETWEEN_SAVES = 1.0

Play: TypeAlias = Callable[[Iterator[Chunk]], Generator[tuple[Chunk, Played | Fault], None, None]]


def run_tournament(
    plan: Plan,
    players: Mapping[str, Policy],
    out: Path,
    cores: int = 1,
    ray_address: str | None = None,
) -> dict[str, Any]:
    """Play what `out` still lacks, and write and return the results."""
    tables = plan.tables  # too many are refused before the folder is made
    if ray_address is not None:
        check_cluster(ray_address)
    with open_folder(out, plan, notify) as folder:
        plan, games = folder.plan, _Games(folder)
        folder.save_plan(failed=[])
        if chunks := len(list(itertools.islice(games.chunks(), cores))):
            if ray_address is None:
                dealer = Dealer(plan.rules, players)
                games.play(functools.partial(play_on_cores, plan, dealer, chunks, notify))
            else:
                games.play(functools.partial(play_on_cluster, plan, ray_address, notify))
        tallies = {table: folder.tallies[table] for table in tables if not games.has_failed(table)}
        counts = {table: counted for table, t in tallies.items() if (counted := t.counts)}
        results = compile_results(plan, counts, games.faults)
        moves = {table: tally.moves for table, tally in tallies.items() if tally.moves}
        results["recordings"] = write_recordings(out, plan, players, moves, notify)
        write_json(out / RESULTS_FILE, results)
        write_csv(out / CSV_FILE, results)
        write_report(out / REPORT_FILE, results, plan)
    return results


class _Games:
    """The games that are still to play.

    Results are taken in the order of the schedule. So the chunk at which a sequential test stops,
    and the position that a faulty player is named with, do not depend on who played what.
    """

    def __init__(self, folder: Folder):
        self._folder, self._plan, self._tallies = folder, folder.plan, folder.tallies
        self.faults: list[Fault] = []

    def has_failed(self, table: Table) -> bool:
        return any(fault.player in table.sides for fault in self.faults)

    def chunks(self) -> Iterator[Chunk]:
        for table in self._plan.tables:
            before = self._tallies[table]
            for deals in cut(0, self._goal(table), self._plan.chunk_size(table)):
                if deals.stop > self._goal(table):
                    break
                first, seats = deals.start * table.seats, table.seats
                recorded = max(0, min(self._plan.record, deals.stop * seats) - first)
                is_counted = deals.stop <= before.deals
                if not is_counted or (recorded and first + recorded > len(before.moves)):
                    yield Chunk(table, self._plan.seed, deals, recorded)

    def play(self, play: Play) -> None:
        left = self._games_left()
        done = sum(tally.deals for tally in self._tallies.values()) * self._plan.rules.players
        at_most = "up to " if self._plan.margin else ""
        earlier = f", after {done:,} that are already in {self._folder.path}" if done else ""
        notify(f"Playing {at_most}{left:,} games ({self._plan.rules}){earlier}.")
        last_save = time.monotonic()
        try:
            with (
                ProgressBar(done, done + left) as bar,
                contextlib.closing(play(self.chunks())) as each,
            ):
                for chunk, result in each:
                    self._take(chunk, result, bar)
                    if time.monotonic() >= last_save + SECONDS_BETWEEN_SAVES:
                        self._folder.save_counts()
                        last_save = time.monotonic()
        except KeyboardInterrupt:
            notify(f"Interrupted. The same command goes on from what is in {self._folder.path}.")
            raise
        finally:
            self._folder.save_counts()

    def _take(self, chunk: Chunk, result: Played | Fault, bar: ProgressBar) -> None:
        table, before = chunk.table, self._tallies[chunk.table]
        if chunk.deals.stop > self._goal(table):  # it was handed out before the table ended
            return
        if isinstance(result, Fault):
            left = self._games_left()
            self.faults.append(result)
            self._folder.save_plan(failed=[fault.player for fault in self.faults])
            bar.give_up(left - self._games_left())
        else:
            self._tallies[table] = before.after(chunk, result, self._plan.chunk_size(table))
            bar.advance((self._tallies[table].deals - before.deals) * table.seats)

    def _goal(self, table: Table) -> int:
        """The deals that the table is to have."""
        if self.has_failed(table):
            return 0
        tally = self._tallies[table]
        test = self._plan.margin and self._plan.sequential_test(tally.counts)
        return tally.deals if test and test.decided else self._plan.deals

    def _games_left(self) -> int:
        left = (max(0, self._goal(table) - tally.deals) for table, tally in self._tallies.items())
        return sum(left) * self._plan.rules.players
