"""A tournament's folder: whose games it holds, their counts so far, and which are still missing."""

import dataclasses
import json
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import Rules, UnoError
from uno_env.support.errors import quoted
from uno_env.support.files import write_atomically

from ..players.faults import FALLBACKS, FaultPolicy, FaultReport
from ..players.journal import USAGE
from ..records.record import Transcript
from ..support.storage import Formats, read_json, write_json
from ..support.terminal import command_line, notify
from .counts import Counts
from .plan import TournamentPlan, short_hash
from .play import Played
from .provenance import PROVENANCE_FORMATS, Provenance
from .recordings import records_of
from .schedule import Chunk, Lineup, cut

PLAN_FILE = "tournament.json"
COUNTS_FOLDER, PLAYERS_FOLDER, GRADES_FOLDER = "counts", "players", "grades"
ELSEWHERE = "Choose another --out."


class Tally(NamedTuple):
    """The results of a line-up's chunks (seeded batches of games) so far, always its first ones.

    A last chunk that is short is kept in `short`, apart from the `whole` ones. Asked for more
    games, the line-up plays it again in full, and so ends with the counts that it would have had in
    one go.
    """

    whole: Counts | None = None
    short: Counts | None = None
    transcripts: tuple[Transcript, ...] = ()
    faults: tuple[FaultReport, ...] = ()  # each player's first fault that `--on-fault` played past
    reused_deals: int = 0  # those that an earlier command played

    @property
    def counts(self) -> Counts | None:
        return self.whole + self.short if self.whole and self.short else self.whole or self.short

    @property
    def deals(self) -> int:
        return sum(each.total_deals for each in (self.whole, self.short) if each)

    def after(self, chunk: Chunk, played: Played, chunk_size: int) -> "Tally":
        """Return this tally with one more chunk's results. `chunk_size` is a full chunk's deals."""
        transcripts, first_game = self.transcripts, chunk.deals.start * chunk.lineup.seats
        if len(transcripts) >= first_game:  # they are always those of the first games
            transcripts = (*transcripts[:first_game], *played.transcripts)
        if self.whole and chunk.deals.stop <= self.whole.total_deals:  # played only to be recorded
            return self._replace(transcripts=transcripts)
        known = {fault.player for fault in self.faults}
        faults = (*self.faults, *(each for each in played.faults if each.player not in known))
        reused = min(self.reused_deals, chunk.deals.start)
        if len(chunk.deals) < chunk_size:
            return Tally(self.whole, played.counts, transcripts, faults, reused)
        whole = self.whole + played.counts if self.whole else played.counts
        return Tally(whole, None, transcripts, faults, reused)


class _StoredPlan(NamedTuple):
    """The contents of a folder's `tournament.json`."""

    settings: dict[str, Any]  # as `TournamentPlan.fixed_settings` gives them
    rules: Rules
    record: int
    identities: dict[str, str]  # by label
    replaceable: list[str]  # the labels of the players that had faults or no games
    fault_policy: FaultPolicy


def _plan_of_format_1(stored: Any) -> _StoredPlan:
    return _plan_of_format_2(stored | {"replaceable": stored["failed"]})


def _plan_of_format_2(stored: Any) -> _StoredPlan:
    return _StoredPlan(
        settings={key: stored[key] for key in ("rules", "seed", "mixed", "sprt_margin")},
        rules=Rules.resolve(dict(stored["rules"])),
        record=int(stored["record"]),
        identities=dict(stored["players"]),
        replaceable=list(stored["replaceable"]),
        fault_policy=FaultPolicy().changed(stored),
    )


def _tally_of_format_1(stored: Any) -> Tally:
    games = [vars(Transcript(actions)) for actions in stored["moves"]]
    stored = _with_zeros(stored, "lapses", len(FALLBACKS))
    return _tally_of_format_2(stored | {"transcripts": games, "faults": []})


def _tally_of_format_2(stored: Any) -> Tally:
    return _tally_of_format_3(_with_zeros(stored, "usage", len(USAGE)))


def _with_zeros(stored: Any, field: str, columns: int) -> Any:
    """Return a stored tally whose counts have zeros in a field that its format lacks."""
    return stored | {
        key: stored[key] and stored[key] | {field: [[0] * columns] * len(stored[key]["points"])}
        for key in ("whole", "short")
    }


def _tally_of_format_3(stored: Any) -> Tally:
    whole, short = (stored[key] and Counts.from_dict(stored[key]) for key in ("whole", "short"))
    transcripts = tuple(map(Transcript.from_dict, stored["transcripts"]))
    return Tally(whole, short, transcripts, tuple(FaultReport(**each) for each in stored["faults"]))


PLAN_FORMATS: Formats[Callable[[Any], _StoredPlan]] = Formats(
    {1: _plan_of_format_1, 2: _plan_of_format_2}
)
COUNTS_FORMATS: Formats[Callable[[Any], Tally]] = Formats(
    {1: _tally_of_format_1, 2: _tally_of_format_2, 3: _tally_of_format_3}
)


class Folder:
    """A tournament's state, which is read from `path` and held in memory until `save`.

    A folder that does not fit `plan` raises `UnoError`, but the players in `released` may have
    changed or be left out, and an object in `reused` counts as the stored one. A *journal* is a
    file of a text player's replies.

    Attributes:
        tallies: Each line-up's results.
        provenance: What is known of each code player, by label.
        failures: The faults that ended a player's games in this command.
        fault_policy: The one that the stored games were played under.
        replaceable: The code players that may change without `--replace`, since they failed, had
            faults or played no games. One with journals never may, since those were paid for.
    """

    def __init__(
        self,
        path: Path,
        plan: TournamentPlan,
        released: Collection[str] = (),
        reused: Collection[str] = (),
    ):
        self.path, self.plan, self.fault_policy = path, plan, plan.fault_policy
        replaceable: list[str] = []
        if (path / PLAN_FILE).exists():
            stored = read_json(path / PLAN_FILE, PLAN_FORMATS)
            entrants = tuple(
                each.known_as(stored.identities.get(each.label)) if each.label in reused else each
                for each in plan.entrants
            )
            record = max(plan.record, stored.record)
            self.plan = dataclasses.replace(plan, entrants=entrants, record=record)
            self._check_plan(stored, released)
            self.fault_policy, replaceable = stored.fault_policy, stored.replaceable
        self.provenance = {
            label: self._read_provenance(label, self.plan.by_label[label].identity)
            for label in plan.code_players
        }
        self.replaceable = {
            label for label in self.provenance if label in replaceable and not self.journals(label)
        }
        self.tallies = {lineup: self._read_tally(lineup) for lineup in self.plan.lineups}
        self.failures: list[FaultReport] = []
        self._saved_tallies, self._saved_provenance = dict(self.tallies), dict(self.provenance)
        self._check_tallies()

    def has_failed(self, lineup: Lineup) -> bool:
        return any(fault.player in lineup.sides for fault in self.failures)

    def tolerated_faults(self) -> list[FaultReport]:
        """Return the faults that `--on-fault` played past: each player's first in each line-up."""
        return [fault for tally in self.tallies.values() for fault in tally.faults]

    def faulty_players(self) -> set[str]:
        return {fault.player for fault in [*self.failures, *self.tolerated_faults()]}

    def deals_of(self, label: str) -> int:
        """Return the number of deals that the player has played, over all its line-ups."""
        return sum(each.deals for lineup, each in self.tallies.items() if label in lineup.sides)

    def goal(self, lineup: Lineup) -> int:
        """Return the deals that a line-up needs in all.

        That is 0 if one of its players has failed, and no more once a sequential test has decided.
        """
        if self.has_failed(lineup):
            return 0
        tally = self.tallies[lineup]
        test = self.plan.sequential_test(tally.counts) if self.plan.margin else None
        return tally.deals if test and test.decided else self.plan.deals

    def games_left(self) -> int:
        left = (max(0, self.goal(lineup) - tally.deals) for lineup, tally in self.tallies.items())
        return sum(left) * self.plan.rules.players

    def missing_chunks(self) -> Iterator[Chunk]:
        """Yield the chunks that are not yet counted, or whose moves are needed and not kept."""
        for lineup in self.plan.lineups:
            before, (needed, kept) = self.tallies[lineup], self.plan.games_with_moves(lineup)
            for deals in cut(0, self.goal(lineup), self.plan.chunk_size(lineup)):
                if deals.stop > self.goal(lineup):  # the results since then have ended the line-up
                    break
                first, stop = deals.start * lineup.seats, deals.stop * lineup.seats
                lacks_moves = min(needed, stop) > max(first, len(before.transcripts))
                if deals.stop > before.deals or lacks_moves:
                    yield self.chunk(lineup, deals, max(0, min(kept, stop) - first))

    def chunk(self, lineup: Lineup, deals: range, recorded: int = 0) -> Chunk:
        """Return the chunk for these deals, set to collect the provenance of its code players."""
        code = {side: label for side, label in enumerate(lineup.sides) if label in self.provenance}
        is_sample = any(self.provenance[label].wants_sample(deals) for label in code.values())
        name = f"{short_hash([lineup.sides, lineup.held])}-{deals.start}"
        journals = {
            side: self.path / PLAYERS_FOLDER / f"{self._prefix(label)}-{name}-{side}.replies"
            for side, label in code.items()
        }
        return Chunk(
            lineup, self.plan.seed, deals, recorded, is_sample, (*code.values(),), journals
        )

    def journals(self, label: str) -> list[Path]:
        """Return the files that hold a code player's replies."""
        return self._journals_of(self._prefix(label))

    def start_anew(self, label: str) -> None:
        """Start a code player's games anew. The files of its earlier ones stay as they are."""
        entrant = self.plan.by_label[label]
        self.provenance[label] = Provenance(uuid.uuid4().hex, entrant.inputs, entrant.state)
        for lineup in self.plan.lineups:
            if label in lineup.sides:
                self.tallies[lineup] = self._saved_tallies[lineup] = Tally()

    def add_provenance(self, played: Played) -> FaultReport | None:
        """Add a chunk's inputs and sample, or return the fault of a player whose inputs changed."""
        for label, inputs in played.inputs.items():
            if name := self.provenance[label].inputs.conflict_with(inputs):
                return FaultReport(
                    label,
                    f"changed while it played: {name} is not what it was. It must stay the same, "
                    "and be the same on every machine.",
                )
        for label, inputs in played.inputs.items():
            known = self.provenance[label]
            if played.sample and known.wants_sample(played.sample.deals):
                known = known._replace(sample=played.sample)
            self.provenance[label] = known._replace(inputs=inputs | known.inputs)
        return None

    def save(self) -> None:
        """Write the plan, which marks a tournament's folder, and then whatever has changed."""
        plan, faulty = self.plan, self.faulty_players()
        document = {
            "players": {entrant.label: entrant.identity for entrant in plan.entrants},
            "failed": [fault.player for fault in self.failures],
            "replaceable": [e for e in plan.labels if e in faulty or not self.deals_of(e)],
            "record": plan.record,
            **vars(plan.fault_policy),
        }
        write_json(self.path / PLAN_FILE, PLAN_FORMATS.stamp() | plan.fixed_settings() | document)
        for label, known in self.provenance.items():
            if known != self._saved_provenance[label]:
                file = self._provenance_file(label, plan.by_label[label].identity)
                write_compactly(file, known.to_dict())
                self._saved_provenance[label] = known
        for lineup, tally in self.tallies.items():
            if tally is not self._saved_tallies[lineup]:
                document = {
                    **COUNTS_FORMATS.stamp(),
                    **plan.fixed_settings(),
                    "table": lineup.table(),
                    "whole": tally.whole and tally.whole.to_dict(),
                    "short": tally.short and tally.short.to_dict(),
                    "transcripts": [vars(each) for each in tally.transcripts],
                    "faults": [vars(each) for each in tally.faults],
                }
                write_compactly(self._counts_file(lineup), document)
                self._saved_tallies[lineup] = tally

    def _counts_file(self, lineup: Lineup) -> Path:
        """Return the path of a line-up's counts, named by a hash of all that they depend on."""
        plan = self.plan
        players = [(label, plan.by_label[label].identity) for label in lineup.sides]
        editions = (self.provenance.get(label, Provenance()).edition for label in lineup.sides)
        key = [plan.fixed_settings(), players, lineup.held, plan.chunk_size(lineup)]
        return self.path / COUNTS_FOLDER / f"{short_hash([*key, *filter(None, editions)], 16)}.json"

    def _provenance_file(self, label: str, identity: str) -> Path:
        return self.path / PLAYERS_FOLDER / f"{short_hash([label, identity], 16)}.json"

    def _prefix(self, label: str) -> str:
        identity = self.plan.by_label[label].identity
        return _journal_prefix(label, identity, self.provenance[label].edition)

    def _journals_of(self, prefix: str) -> list[Path]:
        return sorted((self.path / PLAYERS_FOLDER).glob(f"{prefix}-*.replies"))

    def _read_provenance(self, label: str, identity: str) -> Provenance:
        file = self._provenance_file(label, identity)
        return read_json(file, PROVENANCE_FORMATS) if file.exists() else Provenance()

    def _read_tally(self, lineup: Lineup) -> Tally:
        """Return a line-up's stored tally, or an empty one if its file is missing or damaged."""
        file = self._counts_file(lineup)
        if not file.exists():
            return Tally()
        try:
            tally = read_json(file, COUNTS_FORMATS)
            for counts in filter(None, (tally.whole, tally.short)):
                counts.check(len(lineup.sides), lineup.seats)
            recorded = tally.transcripts[: self.plan.record]
            records_of(self.plan, lineup, recorded)  # raises unless they replay
            return tally._replace(reused_deals=tally.deals)
        except UnoError:
            notify(f"{file} is damaged, so {lineup} is played again.")
            return Tally()

    def _check_plan(self, stored: _StoredPlan, released: Collection[str]) -> None:
        """Raise `UnoError` if the settings differ, or a stored player is missing or has changed."""
        margin = stored.settings["sprt_margin"]
        words = {
            "rules": f"with other rules ({stored.rules})",
            "seed": f"with --seed {stored.settings['seed']}",
            "mixed": "with --mixed" if stored.settings["mixed"] else "without --mixed",
            "sprt_margin": f"with --sprt --margin {margin}" if margin else "without --sprt",
        }
        for key, value in self.plan.fixed_settings().items():
            if stored.settings[key] != value:
                raise UnoError(f"{self.path} holds a tournament {words[key]}. {ELSEWHERE}")
        for label, identity in stored.identities.items():
            if label in released:
                continue
            if label in stored.replaceable and not self._has_reusable_replies(label, identity):
                continue
            if label not in self.plan.by_label:
                raise UnoError(
                    f"{self.path} holds a tournament with {quoted(label)} in it. Name it too, "
                    f"leave it out with --drop {command_line([label])}, or choose another --out."
                )
            entrant = self.plan.by_label[label]
            if entrant.identity != identity:
                name = command_line([label])
                reuse = f" If you know that it is the same, keep them with --reuse {name}."
                raise UnoError(
                    f"{quoted(label)} has changed since it played in {self.path}. Play its games "
                    f"anew with --replace {name}, or choose another --out."
                    + (reuse if entrant.may_be(identity) else "")
                )

    def _has_reusable_replies(self, label: str, identity: str) -> bool:
        """Whether `--reuse` would give the player paid replies that it stored under `identity`."""
        entrant = self.plan.by_label.get(label)
        if entrant is None or not entrant.may_be(identity):
            return False
        edition = self._read_provenance(label, identity).edition
        return bool(self._journals_of(_journal_prefix(label, identity, edition)))

    def _check_tallies(self) -> None:
        """Refuse to add to more games than are asked for, or to faults under other flags."""
        if (most := max(tally.deals for tally in self.tallies.values())) > self.plan.deals:
            raise UnoError(
                f"{self.path} already holds {most * self.plan.rules.players:,} games of a matchup. "
                "Ask for at least as many, or choose another --out."
            )
        if self.fault_policy != self.plan.fault_policy and (faults := self.tolerated_faults()):
            flags = " ".join(self.fault_policy.flags())
            raise UnoError(
                f"{self.path} holds games {f'with {flags}' if flags else 'without limits'}, in "
                f"which {quoted(faults[0].player)} had faults. Give the same flags, mend or leave "
                "out that player, or choose another --out."
            )


def _journal_prefix(label: str, identity: str, edition: str) -> str:
    """Return the start of a player's journals' names, which changes when its games start anew."""
    return short_hash([label, identity, edition], 16)


def write_compactly(path: Path, document: dict[str, Any]) -> None:
    """Write JSON on one line, atomically, into a subfolder that may not exist yet."""
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps(document))
