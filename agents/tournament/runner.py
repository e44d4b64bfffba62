"""Playing the games that a tournament still lacks, and saving their counts as they come."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import TypeAlias

from ..players.faults import Fault
from ..players.guest import Guest
from ..terminal import notify
from .folder import Folder, Tally
from .play import ChunkRunner, Played
from .progress import ProgressBar
from .schedule import Chunk, Lineup, cut
from .workers.cluster import play_on_cluster
from .workers.cores import play_on_cores

SECONDS_BETWEEN_SAVES = 1.0

Play: TypeAlias = Callable[[Iterator[Chunk]], Generator[tuple[Chunk, Played | Fault], None, None]]


def play_tournament(
    folder: Folder, guests: Mapping[str, Guest], cores: int, ray_address: str | None
) -> tuple[dict[Lineup, Tally], list[Fault]]:
    """Play what the folder still lacks. Returns the line-ups without a fault, and the faults."""
    plan, games = folder.plan, _Games(folder)
    folder.save()
    if chunks := len(list(itertools.islice(games.chunks(), cores))):
        if ray_address is None:
            runner = ChunkRunner(plan.rules, guests)
            games.play(functools.partial(play_on_cores, plan, runner, chunks, notify))
        else:
            games.play(functools.partial(play_on_cluster, plan, ray_address, notify))
    sound = {
        lineup: tally for lineup, tally in folder.tallies.items() if not games.has_failed(lineup)
    }
    return sound, games.faults


class _Games:
    """The games that are still to play.

    Results are taken in the order of the schedule. So the chunk at which a sequential test stops,
    and the position that a faulty player is named with, do not depend on who played what.
    """

    def __init__(self, folder: Folder):
        self._folder, self._plan, self._tallies = folder, folder.plan, folder.tallies
        self.faults: list[Fault] = []
        self._warned: set[str] = set()

    def has_failed(self, lineup: Lineup) -> bool:
        return any(fault.player in lineup.sides for fault in self.faults)

    def chunks(self) -> Iterator[Chunk]:
        for lineup in self._plan.lineups:
            before = self._tallies[lineup]
            for deals in cut(0, self._goal(lineup), self._plan.chunk_size(lineup)):
                if deals.stop > self._goal(lineup):
                    break
                first, seats = deals.start * lineup.seats, lineup.seats
                recorded = max(0, min(self._plan.record, deals.stop * seats) - first)
                is_counted = deals.stop <= before.deals
                if not is_counted or (recorded and first + recorded > len(before.transcripts)):
                    yield Chunk(lineup, self._plan.seed, deals, recorded)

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
                        self._folder.save()
                        last_save = time.monotonic()
        except KeyboardInterrupt:
            notify(f"Interrupted. The same command goes on from what is in {self._folder.path}.")
            raise
        finally:
            self._folder.save()

    def _take(self, chunk: Chunk, result: Played | Fault, bar: ProgressBar) -> None:
        lineup, before = chunk.lineup, self._tallies[chunk.lineup]
        if chunk.deals.stop > self._goal(lineup):  # it was handed out before the line-up ended
            return
        if isinstance(result, Fault):
            left = self._games_left()
            self.faults.append(result)
            self._folder.failed.append(result.player)
            self._folder.save()
            bar.give_up(left - self._games_left())
        else:
            self._tallies[lineup] = before.after(chunk, result, self._plan.chunk_size(lineup))
            after = self._tallies[lineup]
            bar.advance((after.deals - before.deals) * lineup.seats, result.counts.truncated)
            for fault in (each for each in result.faults if each.player not in self._warned):
                self._warned.add(fault.player)
                notify(f"Warning: {fault}\nPlay goes on, and such faults are counted.")

    def _goal(self, lineup: Lineup) -> int:
        """The deals that the line-up is to have."""
        if self.has_failed(lineup):
            return 0
        tally = self._tallies[lineup]
        test = self._plan.margin and self._plan.sequential_test(tally.counts)
        return tally.deals if test and test.decided else self._plan.deals

    def _games_left(self) -> int:
        left = (max(0, self._goal(lineup) - tally.deals) for lineup, tally in self._tallies.items())
        return sum(left) * self._plan.rules.players
