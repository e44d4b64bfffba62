"""A tournament's folder: whose work it holds, and the counts so far."""

import dataclasses
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import Rules, UnoError
from uno_env.support.errors import quoted
from uno_env.support.files import write_atomically

from ..players.faults import FALLBACKS, FaultPolicy, FaultReport
from ..records.record import Transcript
from ..support.storage import Formats, read_json, write_json
from ..support.terminal import command_line, notify
from . import evidence
from .counts import Counts
from .evidence import UNKNOWN, Evidence
from .plan import TournamentPlan, short_hash
from .play import Played
from .recordings import records_of
from .schedule import Chunk, Lineup

PLAN_FILE = "tournament.json"
COUNTS_FOLDER, PLAYERS_FOLDER = "counts", "players"
ELSEWHERE = "Choose another --out."


@dataclass(frozen=True)
class Tally:
    """The results of a line-up's chunks (seeded batches of games) so far, always its first ones.

    A last chunk that is short is kept in `short`, apart from the `whole` ones. Asked for more
    games, the line-up plays it again in full, and so ends with the counts that it would have had in
    one go.
    """

    whole: Counts | None = None
    short: Counts | None = None
    transcripts: tuple[Transcript, ...] = ()
    faults: tuple[FaultReport, ...] = ()  # each player's first fault that `--on-fault` played past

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
        """Return this tally with one more chunk's results. `chunk_size` is a full chunk's deals."""
        told, known = self.transcripts, [fault.player for fault in self.faults]
        if chunk.recorded:
            told = (*told[: chunk.deals.start * chunk.lineup.seats], *played.transcripts)
        if chunk.deals.stop <= self.whole_deals:  # played again only to be recorded
            return Tally(self.whole, self.short, told, self.faults)
        faults = (*self.faults, *(each for each in played.faults if each.player not in known))
        if len(chunk.deals) < chunk_size:
            return Tally(self.whole, played.counts, told, faults)
        return Tally(
            self.whole + played.counts if self.whole else played.counts, None, told, faults
        )


class _Entered(NamedTuple):
    """The contents of a folder's `tournament.json`."""

    work: dict[str, Any]  # as `TournamentPlan.work` gives it
    rules: Rules
    record: int
    identities: dict[str, str]  # by label, of the players that may not change unasked
    replaceable: list[str]  # the labels of those that may
    fault_policy: FaultPolicy


def _entered_of_format_1(stored: Any) -> _Entered:
    return _entered_of_format_2(stored | {"replaceable": stored["failed"]})


def _entered_of_format_2(stored: Any) -> _Entered:
    return _Entered(
        work={key: stored[key] for key in ("rules", "seed", "mixed", "sprt_margin")},
        rules=Rules.resolve(dict(stored["rules"])),
        record=int(stored["record"]),
        identities={k: v for k, v in stored["players"].items() if k not in stored["replaceable"]},
        replaceable=list(stored["replaceable"]),
        fault_policy=FaultPolicy().changed(stored),
    )


def _tally_of_format_1(stored: Any) -> Tally:
    lapses = {"lapses": [[0] * len(FALLBACKS)] * len(stored["table"])}
    counts = {key: stored[key] and stored[key] | lapses for key in ("whole", "short")}
    games = [vars(Transcript(actions)) for actions in stored["moves"]]
    return _tally_of_format_2(counts | {"transcripts": games, "faults": []})


def _tally_of_format_2(stored: Any) -> Tally:
    whole, short = (stored[key] and Counts.from_dict(stored[key]) for key in ("whole", "short"))
    transcripts = tuple(map(Transcript.from_dict, stored["transcripts"]))
    return Tally(whole, short, transcripts, tuple(FaultReport(**each) for each in stored["faults"]))


PLAN_FORMATS: Formats[Callable[[Any], _Entered]] = Formats(
    {1: _entered_of_format_1, 2: _entered_of_format_2}
)
COUNTS_FORMATS: Formats[Callable[[Any], Tally]] = Formats(
    {1: _tally_of_format_1, 2: _tally_of_format_2}
)


class Folder:
    """A tournament's stored state, which is held in memory until `save` writes it.

    `tallies` has each line-up's results. `evidence` has the fingerprint of each player that runs a
    user's code. A *journal* is a file of a text player's replies.
    """

    def __init__(self, path: Path, plan: TournamentPlan, released: Collection[str] = ()):
        """Read the folder, and raise `UnoError` if it does not fit the plan. Nothing is written.

        The players in `released` may have changed, or be left out.
        """
        self.path, self.plan = path, plan
        self.fault_policy = (
            plan.fault_policy
        )  # the fault policy that the stored games were played under
        self._replaceable: list[str] = []
        if (path / PLAN_FILE).exists():
            entered = read_json(path / PLAN_FILE, PLAN_FORMATS)
            self._check_same_work(entered, released)
            self.plan = dataclasses.replace(plan, record=max(plan.record, entered.record))
            self.fault_policy = entered.fault_policy
            self._replaceable = entered.replaceable
        self.evidence = {label: self._read_evidence(label) for label in plan.watched}
        self.tallies = {lineup: self._read(lineup) for lineup in plan.lineups}
        self._saved, self._saved_plan = dict(self.tallies), dict[str, Any]()
        self._saved_evidence = dict(self.evidence)
        self.failed: list[str] = []
        most = max(tally.deals for tally in self.tallies.values())
        if most > plan.deals:
            raise UnoError(
                f"{path} already holds {most * plan.rules.players:,} games of a matchup. "
                "Ask for at least as many, or choose another --out."
            )
        if self.fault_policy != plan.fault_policy:
            self._check_fault_policy()

    def is_finished(self) -> bool:
        return all(each.deals >= self.plan.goal(each.counts) for each in self.tallies.values())

    def has_work_of(self, label: str) -> bool:
        """Return whether any games or replies of this player are stored."""
        tallies = (tally for lineup, tally in self.tallies.items() if label in lineup.sides)
        return any(tally.deals for tally in tallies) or bool(self.journals_of(label))

    def journals(self, lineup: Lineup, first_deal: int) -> tuple[Path | None, ...]:
        """Return the path for each side's replies in a chunk, or None if it runs no user's code.

        Only a text player creates its file.
        """
        chunk = f"{short_hash([lineup.sides, lineup.held])}-{first_deal}"
        return tuple(
            self.path / PLAYERS_FOLDER / f"{self._edition_name(label)}-{chunk}-{side}.replies"
            if label in self.evidence
            else None
            for side, label in enumerate(lineup.sides)
        )

    def journals_of(self, label: str) -> list[Path]:
        """The files that hold the player's replies, the fullest first."""
        files = (self.path / PLAYERS_FOLDER).glob(f"{self._edition_name(label)}-*.replies")
        return sorted(files, key=lambda file: (-file.stat().st_size, file))

    def mendable(self) -> list[str]:
        """Return the labels of the code players that may change without `--replace`.

        These have failed, had faults or played no games. A player with stored replies is never
        among them, since those were paid for.
        """
        labels = (label for label in self._replaceable if label in self.evidence)
        return [label for label in labels if not self.journals_of(label)]

    def renew(self, label: str, present: Evidence) -> None:
        """Start the player's games anew. The files of its earlier ones stay as they are."""
        self.evidence[label] = Evidence(inputs=present.inputs, state=present.state)
        for lineup in (each for each in self.plan.lineups if label in each.sides):
            self.tallies[lineup] = self._saved[lineup] = Tally()

    def take_evidence(self, played: Played) -> FaultReport | None:
        """Add a chunk's evidence, or return the fault of a player whose inputs have changed."""
        for label, seen in played.inputs.items():
            if name := self.evidence[label].inputs.conflict_with(seen):
                problem = (
                    f"changed while it played: {name} is not what it was. It must stay the same, "
                    "and be the same on every machine."
                )
                return FaultReport(label, problem, "none.", [], [])
        for label, seen in played.inputs.items():
            seen |= self.evidence[label].inputs
            sample = self.evidence[label].sample
            if played.sample and self.wants_sample(label, played.sample.deals):
                sample = played.sample
            self.evidence[label] = dataclasses.replace(
                self.evidence[label], inputs=seen, sample=sample
            )
        return None

    def wants_sample(self, label: str, deals: range) -> bool:
        """Return whether these deals would be a larger sample of the player's moves than it has."""
        sample = self.evidence[label].sample
        return sample is None or len(sample.deals) < len(deals)

    def save(self) -> None:
        """Write whatever has changed. The plan goes first, since it marks a tournament's folder."""
        self._save_plan()
        for label, known in self.evidence.items():
            if known != self._saved_evidence[label]:
                (self.path / PLAYERS_FOLDER).mkdir(exist_ok=True)
                write_atomically(self._evidence_file(label), json.dumps(known.to_dict()))
                self._saved_evidence[label] = known
        for lineup, tally in self.tallies.items():
            if tally is not self._saved[lineup]:
                document = {
                    **COUNTS_FORMATS.stamp(),
                    **self.plan.work(),
                    "table": lineup.table(),
                    "whole": tally.whole and tally.whole.to_dict(),
                    "short": tally.short and tally.short.to_dict(),
                    "transcripts": [vars(each) for each in tally.transcripts],
                    "faults": [vars(each) for each in tally.faults],
                }
                (self.path / COUNTS_FOLDER).mkdir(exist_ok=True)
                write_atomically(self._file(lineup), json.dumps(document))
                self._saved[lineup] = tally

    def _save_plan(self) -> None:
        """Write `tournament.json` if it has changed.

        A player that has failed, has had faults or has no games yet is listed as replaceable.
        """
        tallies = self.tallies.items()
        sound = {label for lineup, tally in tallies if tally.deals for label in lineup.sides}
        sound -= {*self.failed, *(fault.player for _, each in tallies for fault in each.faults)}
        document = {
            "players": {entrant.label: entrant.identity for entrant in self.plan.entrants},
            "failed": list(self.failed),
            "replaceable": [label for label in self.plan.labels if label not in sound],
            "record": self.plan.record,
            **vars(self.plan.fault_policy),
        }
        if document != self._saved_plan:
            write_json(self.path / PLAN_FILE, PLAN_FORMATS.stamp() | self.plan.work() | document)
            self._saved_plan = document

    def _file(self, lineup: Lineup) -> Path:
        """Return the path of a line-up's counts.

        Its name is a hash of all that the counts depend on, so no others can be mistaken for them.
        """
        players = [(label, self.plan.by_label[label].identity) for label in lineup.sides]
        key: list[Any] = [self.plan.work(), players, lineup.held, self.plan.chunk_size(lineup)]
        editions = (self.evidence.get(label, UNKNOWN).edition for label in lineup.sides)
        key += filter(None, editions)
        return self.path / COUNTS_FOLDER / f"{short_hash(key, 16)}.json"

    def _edition_name(self, label: str) -> str:
        """Return the prefix of the player's journals, which changes when its games start anew."""
        return short_hash(
            [label, self.plan.by_label[label].identity, self.evidence[label].edition], 16
        )

    def _evidence_file(self, label: str) -> Path:
        name = short_hash([label, self.plan.by_label[label].identity], 16)
        return self.path / PLAYERS_FOLDER / f"{name}.json"

    def _read_evidence(self, label: str) -> Evidence:
        file = self._evidence_file(label)
        return read_json(file, evidence.FORMATS) if file.exists() else UNKNOWN

    def _read(self, lineup: Lineup) -> Tally:
        """Return a line-up's stored tally, or an empty one if its file is missing or damaged."""
        file = self._file(lineup)
        if not file.exists():
            return Tally()
        try:
            tally = read_json(file, COUNTS_FORMATS)
            for counts in filter(None, (tally.whole, tally.short)):
                counts.check(len(lineup.sides), lineup.seats)
            records_of(self.plan, lineup, tally.transcripts)
            return tally
        except UnoError:
            notify(f"{file} is damaged, so {lineup} is played again.")
            return Tally()

    def _check_same_work(self, entered: _Entered, released: Collection[str]) -> None:
        """Raise `UnoError` if the settings differ, or a stored player is missing or has changed."""
        work, rules = entered.work, entered.rules
        margin = work["sprt_margin"]
        settings = {
            "rules": f"with other rules ({rules})",
            "seed": f"with --seed {work['seed']}",
            "mixed": "with --mixed" if work["mixed"] else "without --mixed",
            "sprt_margin": f"with --sprt --margin {margin}" if margin else "without --sprt",
        }
        for key, value in self.plan.work().items():
            if work[key] != value:
                raise UnoError(f"{self.path} holds a tournament {settings[key]}. {ELSEWHERE}")
        for label in (each for each in entered.identities if each not in released):
            if label not in self.plan.by_label:
                raise UnoError(
                    f"{self.path} holds a tournament with {quoted(label)} in it. Name it too, "
                    f"leave it out with --drop {command_line([label])}, or choose another --out."
                )
            if self.plan.by_label[label].identity != entered.identities[label]:
                raise UnoError(
                    f"{quoted(label)} has changed since it played in {self.path}. Play its games "
                    f"anew with --replace {command_line([label])}, or choose another --out."
                )

    def _check_fault_policy(self) -> None:
        """Refuse to add to games that had faults under other flags."""
        earlier = self.fault_policy
        flags = f"with {' '.join(earlier.flags())}" if earlier.flags() else "without limits"
        for fault in (fault for tally in self.tallies.values() for fault in tally.faults):
            raise UnoError(
                f"{self.path} holds games {flags}, in which {quoted(fault.player)} had faults. "
                "Give the same flags, mend or leave out that player, or choose another --out."
            )
