"""Playing the games that a tournament still lacks, and saving their counts as they come."""

import contextlib
import dataclasses
import itertools
import time
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from ..players.faults import FaultReport
from ..support.terminal import notify
from .folder import Folder, Tally
from .plan import TournamentPlan
from .play import ChunkRunner, Played
from .progress import ProgressBar
from .schedule import Chunk, Lineup, cut
from .workers.cluster import play_on_cluster
from .workers.cores import play_on_cores

SECONDS_BETWEEN_SAVES = 1.0


class Workers(NamedTuple):
    """Where games are played."""

    runner: ChunkRunner  # plays in this process
    cores: int = 1
    ray_address: str | None = None

    def play(
        self, plan: TournamentPlan, chunks: Iterator[Chunk]
    ) -> Generator[tuple[Chunk, Played | FaultReport], None, None]:
        """Play the chunks, and yield each with its result, in order."""
        if self.ray_address is not None:  # a cluster's nodes share no folder for journals
            chunks = (dataclasses.replace(chunk, journals=()) for chunk in chunks)
            return play_on_cluster(plan, self.ray_address, notify, chunks)
        first = list(itertools.islice(chunks, self.cores))
        return play_on_cores(plan, self.runner, len(first), notify, itertools.chain(first, chunks))


class Outcome(NamedTuple):
    """What `play_tournament` returns: the line-ups' results, and the faults of failed players."""

    tallies: dict[Lineup, Tally]  # of the line-ups without a fault
    reused: dict[Lineup, int]  # how many of their games were in the folder already
    faults: list[FaultReport]


def play_tournament(
    folder: Folder, workers: Workers, check: Callable[[Folder], list[FaultReport]]
) -> Outcome:
    """Play what the folder still lacks. `check` then names the players that changed meanwhile."""
    games = _Games(folder)
    folder.save()
    if next(games.chunks(), None):
        games.play(workers)
        for fault in check(folder):
            games.fail(fault)
    sound = {
        lineup: tally for lineup, tally in folder.tallies.items() if not games.has_failed(lineup)
    }
    reused = {lineup: games.reused_deals[lineup] * lineup.seats for lineup in sound}
    return Outcome(sound, reused, games.faults)


def plays_the_same(folder: Folder, lineup: Lineup, workers: Workers) -> bool:
    """Whether the line-up's stored games, played again, give the same counts."""
    stored, total = folder.tallies[lineup].counts, None
    if stored is None:
        return True
    parts = cut(0, folder.tallies[lineup].deals, folder.plan.chunk_size(lineup))
    chunks = (dataclasses.replace(_chunk(folder, lineup, deals), journals=()) for deals in parts)
    with (
        ProgressBar(0, stored.games) as bar,
        contextlib.closing(workers.play(folder.plan, chunks)) as results,
    ):
        for chunk, result in results:
            if isinstance(result, FaultReport) or folder.take_evidence(result):
                return False
            total = total + result.counts if total else result.counts
            if not total.is_part_of(stored):
                return False
            bar.advance(chunk.games, result.counts.truncated)
    return total is not None and stored.is_part_of(total)


def _chunk(folder: Folder, lineup: Lineup, deals: range, recorded: int = 0) -> Chunk:
    """Return the chunk for these deals, set to collect the evidence that the folder needs."""
    watched = tuple(label for label in dict.fromkeys(lineup.sides) if label in folder.evidence)
    is_sample = any(folder.wants_sample(label, deals) for label in watched)
    journals = folder.journals(lineup, deals.start)
    return Chunk(lineup, folder.plan.seed, deals, recorded, is_sample, watched, journals)


class _Games:
    """The games that are still to play.

    Results are taken in the order of the schedule. So the chunk at which a sequential test stops,
    and the position that a faulty player is named with, do not depend on who played what.
    """

    def __init__(self, folder: Folder):
        self._folder, self._plan, self._tallies = folder, folder.plan, folder.tallies
        self.faults: list[FaultReport] = []
        self.reused_deals = {lineup: tally.deals for lineup, tally in self._tallies.items()}
        self._warned: set[str] = set()

    def has_failed(self, lineup: Lineup) -> bool:
        return any(fault.player in lineup.sides for fault in self.faults)

    def fail(self, fault: FaultReport) -> None:
        self.faults.append(fault)
        self._folder.failed.append(fault.player)
        self._folder.save()

    def chunks(self) -> Iterator[Chunk]:
        """Yield the chunks that are not yet counted, or whose games are still to be recorded."""
        for lineup in self._plan.lineups:
            before = self._tallies[lineup]
            for deals in cut(0, self._goal(lineup), self._plan.chunk_size(lineup)):
                if deals.stop > self._goal(lineup):
                    break
                first, seats = deals.start * lineup.seats, lineup.seats
                recorded = max(0, min(self._plan.record, deals.stop * seats) - first)
                is_counted = deals.stop <= before.deals
                if not is_counted or (recorded and first + recorded > len(before.transcripts)):
                    yield _chunk(self._folder, lineup, deals, recorded)

    def play(self, workers: Workers) -> None:
        left = self._games_left()
        done = sum(tally.deals for tally in self._tallies.values()) * self._plan.rules.players
        at_most = "up to " if self._plan.margin else ""
        earlier = f", after {done:,} that are already in {self._folder.path}" if done else ""
        notify(f"Playing {at_most}{left:,} games ({self._plan.rules}){earlier}.")
        last_save = time.monotonic()
        try:
            with (
                ProgressBar(done, done + left) as bar,
                contextlib.closing(workers.play(self._plan, self.chunks())) as each,
            ):
                for chunk, result in each:
                    self._take(chunk, result, bar)
                    if time.monotonic() >= last_save + SECONDS_BETWEEN_SAVES:
                        self._folder.save()
                        last_save = time.monotonic()
        except KeyboardInterrupt:
            notify(f"Interrupted. The same command goes on from what is in {self._folder.path}.")
            raise
        finally:
            self._folder.save()

    def _take(self, chunk: Chunk, result: Played | FaultReport, bar: ProgressBar) -> None:
        """Add a chunk's result to its line-up's tally, or mark the player at fault as failed."""
        lineup, before = chunk.lineup, self._tallies[chunk.lineup]
        if chunk.deals.stop > self._goal(lineup):  # it was handed out before the line-up ended
            return
        if isinstance(result, Played):
            result = self._folder.take_evidence(result) or result
        if isinstance(result, FaultReport):
            left = self._games_left()
            self.fail(result)
            bar.give_up(left - self._games_left())
        else:
            self._tallies[lineup] = before.after(chunk, result, self._plan.chunk_size(lineup))
            after = self._tallies[lineup]
            if chunk.deals.stop > before.whole_deals:
                self.reused_deals[lineup] = min(self.reused_deals[lineup], chunk.deals.start)
            bar.advance((after.deals - before.deals) * lineup.seats, result.counts.truncated)
            for fault in (each for each in result.faults if each.player not in self._warned):
                self._warned.add(fault.player)
                notify(f"Warning: {fault}\nPlay goes on, and such faults are counted.")

    def _goal(self, lineup: Lineup) -> int:
        """Return the deals that the line-up needs in all, which is 0 if a player in it failed."""
        if self.has_failed(lineup):
            return 0
        return self._plan.goal(self._tallies[lineup].counts if self._plan.margin else None)

    def _games_left(self) -> int:
        left = (max(0, self._goal(lineup) - tally.deals) for lineup, tally in self._tallies.items())
        return sum(left) * self._plan.rules.players
