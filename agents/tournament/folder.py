"""A tournament's folder: whose work it holds, and the counts so far."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import Rules, UnoError
from uno_env.support.errors import quoted
from uno_env.support.files import write_atomically

from ..storage import Formats, holds_files, locked, read_json, write_json
from .counts import Counts
from .plan import TournamentPlan, short_hash
from .play import Played
from .schedule import Chunk, Lineup

PLAN_FILE = "tournament.json"
COUNTS_FOLDER = "counts"
_ELSEWHERE = "Choose another --out."


@dataclass(frozen=True)
class Tally:
    """A line-up's chunks so far, which are always its first ones.

    A last chunk that is short is kept apart: asked for more games, the line-up plays it again in
    full, and so ends with the counts that it would have had in one go.
    """

    whole: Counts | None = None
    short: Counts | None = None
    moves: tuple[list[int], ...] = ()

    @property
    def counts(self) -> Counts | None:
        return self.whole + self.short if self.whole and self.short else self.whole or self.short

    @property
    def whole_deals(self) -> int:
        return int(self.whole.deals.sum()) if self.whole else 0

    @property
    def deals(self) -> int:
        return self.whole_deals + (int(self.short.deals.sum()) if self.short else 0)

    def after(self, chunk: Chunk, played: Played, chunk_size: int) -> "Tally":
        moves = self.moves
        if chunk.recorded:
            moves = (*moves[: chunk.deals.start * chunk.lineup.seats], *played.moves)
        if chunk.deals.stop <= self.whole_deals:  # played again only to be recorded
            return Tally(self.whole, self.short, moves)
        if len(chunk.deals) < chunk_size:
            return Tally(self.whole, played.counts, moves)
        return Tally(self.whole + played.counts if self.whole else played.counts, None, moves)


class _Entered(NamedTuple):
    """What a folder says of the tournament in it."""

    work: dict[str, Any]  # as `TournamentPlan.work` gives it
    rules: Rules
    record: int
    identities: dict[str, str]  # by label, of the players that have not failed


def _entered_of_format_1(stored: Any) -> _Entered:
    return _Entered(
        work={key: stored[key] for key in ("rules", "seed", "mixed", "sprt_margin")},
        rules=Rules.resolve(dict(stored["rules"])),
        record=int(stored["record"]),
        identities={k: v for k, v in stored["players"].items() if k not in stored["failed"]},
    )


def _tally_of_format_1(stored: Any) -> Tally:
    whole, short = (stored[key] and Counts.from_dict(stored[key]) for key in ("whole", "short"))
    return Tally(whole, short, tuple(stored["moves"]))


PLAN_FORMATS: Formats[Callable[[Any], _Entered]] = Formats({1: _entered_of_format_1})
COUNTS_FORMATS: Formats[Callable[[Any], Tally]] = Formats({1: _tally_of_format_1})


class Folder:
    def __init__(self, path: Path, plan: TournamentPlan, notify: Callable[[str], None]):
        """Reads what is there, and writes nothing."""
        self.path, self.plan = path, plan
        if (path / PLAN_FILE).exists():
            record = self._check_same_work(read_json(path / PLAN_FILE, PLAN_FORMATS))
            self.plan = dataclasses.replace(plan, record=max(plan.record, record))
        self.tallies = {lineup: self._read(lineup, notify) for lineup in plan.lineups}
        self._saved = dict(self.tallies)
        most = max(tally.deals for tally in self.tallies.values())
        if most > plan.deals:
            raise UnoError(
                f"{path} already holds {most * plan.rules.players:,} games of a matchup. "
                "Ask for at least as many, or choose another --out."
            )

    def save_plan(self, failed: list[str]) -> None:
        players = {entrant.label: entrant.identity for entrant in self.plan.entrants}
        entered = {"players": players, "failed": failed, "record": self.plan.record}
        write_json(self.path / PLAN_FILE, PLAN_FORMATS.stamp() | self.plan.work() | entered)

    def save_counts(self) -> None:
        for lineup, tally in self.tallies.items():
            if tally is not self._saved[lineup]:
                document = {
                    **COUNTS_FORMATS.stamp(),
                    **self.plan.work(),
                    "table": dict(zip(lineup.sides, lineup.held, strict=True)),
                    "whole": tally.whole and tally.whole.to_dict(),
                    "short": tally.short and tally.short.to_dict(),
                    "moves": tally.moves,
                }
                (self.path / COUNTS_FOLDER).mkdir(exist_ok=True)
                write_atomically(self._file(lineup), json.dumps(document))
                self._saved[lineup] = tally

    def _file(self, lineup: Lineup) -> Path:
        """Named after all that its counts depend on, so no others can be mistaken for them."""
        players = [(label, self.plan.by_label[label].identity) for label in lineup.sides]
        key = [self.plan.work(), players, lineup.held, self.plan.chunk_size(lineup)]
        return self.path / COUNTS_FOLDER / f"{short_hash(key, 16)}.json"

    def _read(self, lineup: Lineup, notify: Callable[[str], None]) -> Tally:
        file = self._file(lineup)
        if not file.exists():
            return Tally()
        try:
            return read_json(file, COUNTS_FORMATS)
        except UnoError:
            notify(f"{file} is damaged, so {lineup} is played again.")
            return Tally()

    def _check_same_work(self, entered: _Entered) -> int:
        """Returns the number of games that were recorded."""
        work, rules, record, kept = entered
        margin = work["sprt_margin"]
        settings = {
            "rules": f"with other rules ({rules})",
            "seed": f"with --seed {work['seed']}",
            "mixed": "with --mixed" if work["mixed"] else "without --mixed",
            "sprt_margin": f"with --sprt --margin {margin}" if margin else "without --sprt",
        }
        for key, value in self.plan.work().items():
            if work[key] != value:
                raise UnoError(f"{self.path} holds a tournament {settings[key]}. {_ELSEWHERE}")
        for label, identity in kept.items():
            if label not in self.plan.by_label:
                raise UnoError(
                    f"{self.path} holds a tournament with {quoted(label)} in it. To add players, "
                    "name the earlier ones too; otherwise choose another --out."
                )
            if self.plan.by_label[label].identity != identity:
                raise UnoError(
                    f"{quoted(label)} has changed since it played in {self.path}. {_ELSEWHERE}"
                )
        return record


@contextlib.contextmanager
def open_folder(
    path: Path, plan: TournamentPlan, notify: Callable[[str], None]
) -> Iterator[Folder]:
    """The folder, locked. One that holds other work is refused and left as it is."""
    if path.exists() and not path.is_dir():
        raise UnoError(f"{path} is a file, and --out names a folder. {_ELSEWHERE}")
    if holds_files(path) and not (path / PLAN_FILE).exists():
        raise UnoError(f"{path} holds files that are not a tournament's. {_ELSEWHERE}")
    with locked(path):
        yield Folder(path, plan, notify)
