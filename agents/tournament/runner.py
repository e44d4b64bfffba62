"""Playing the games that a tournament still lacks, and saving their counts as they come."""

import contextlib
import time

from ..players.faults import FaultReport
from ..players.player import Player
from ..support.terminal import notify
from .change_detection import changed_in_play
from .folder import Folder
from .play import Played, Workers
from .progress import ProgressBar

_SECONDS_BETWEEN_SAVES = 1.0


def play_missing_games(
    folder: Folder, players: dict[str, Player], workers: Workers, title: str | None = None
) -> None:
    """Play what the folder lacks, and add to its `tallies` and `failures`.

    `title` names the games in the notice that play begins. By default their rules do.
    """
    folder.save()
    if not next(folder.missing_chunks(), None):
        return
    plan, left = folder.plan, folder.games_left()
    done = sum(tally.deals for tally in folder.tallies.values()) * plan.rules.players
    earlier = f", after {done:,} that are already in {folder.path}" if done else ""
    most = "up to " if plan.margin else ""
    if left:
        notify(f"Playing {most}{left:,} games ({title or plan.rules}){earlier}.")
    else:
        notify("Playing the first games again, to keep their moves.")
    try:
        with ProgressBar(done, done + left) as bar:
            _collect(folder, workers, bar)
        folder.failures += changed_in_play(folder, players)
    except KeyboardInterrupt:
        notify(f"Interrupted. The same command goes on from what is in {folder.path}.")
        raise
    finally:
        folder.save()


def _collect(folder: Folder, workers: Workers, bar: ProgressBar) -> None:
    """Add each chunk's result to its line-up's tally, or mark the player at fault as failed.

    Results come in the order of the schedule. So the chunk at which a sequential test stops, and
    the position that a faulty player is named with, do not depend on which worker played what.
    """
    warned, last_save = set(), time.monotonic()
    with contextlib.closing(workers(folder.missing_chunks())) as results:
        for chunk, result in results:
            lineup, before = chunk.lineup, folder.tallies[chunk.lineup]
            if chunk.deals.stop > folder.goal(lineup):  # it was handed out before the line-up ended
                continue
            if isinstance(result, Played):
                result = folder.add_provenance(result) or result
            if isinstance(result, FaultReport):
                left = folder.games_left()
                folder.failures.append(result)
                folder.save()
                bar.give_up(left - folder.games_left())
                continue
            after = before.after(chunk, result, folder.plan.chunk_size(lineup))
            folder.tallies[lineup] = after
            bar.advance((after.deals - before.deals) * lineup.seats, result.counts.truncated)
            for fault in result.faults:
                if fault.player not in warned:
                    warned.add(fault.player)
                    notify(f"Warning: {fault}\nPlay goes on, and such faults are counted.")
            if time.monotonic() >= last_save + _SECONDS_BETWEEN_SAVES:
                folder.save()
                last_save = time.monotonic()
