"""A benchmark's folder: its default name, and which earlier cards a new one may replace."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import UnoError
from uno_env.support.errors import quoted

from ...players.faults import FALLBACKS
from ...players.spec import Spec
from ...support.storage import Formats, holds_files, locked, read_json
from ...support.terminal import command_line, notify
from ..folder import ELSEWHERE
from ..groups import Group
from ..matchups import Entry
from ..plan import file_name, short_hash
from ..replacements import Replacements
from ..resuming import ChangedPlayerError, ResumeFlags
from .candidate import Candidate
from .track import Track

CARD_FILE, PAGE_FILE, LATEX_FOLDER = "card.json", "card.html", "latex"


class StoredPlayer(NamedTuple):
    """What an earlier card says of one of its players."""

    hashes: set[str]
    had_faults: bool


class StoredCard(NamedTuple):
    """What is read back of an earlier card: its share, and its players by label."""

    share: float
    players: dict[str, StoredPlayer]


def _hashes(player: Entry) -> set[str]:
    """Return what identifies a card's player wherever its files lie, with any prefix and name."""
    spec = Spec.parse(player["spec"])
    own = dataclasses.replace(spec, place=player["sha256"] or spec.place.lower())
    return {str(own), *(each["hash"] for each in player["files"])}


def _card_of_format_1(card: Any) -> StoredCard:
    players = {
        each["player"]: StoredPlayer(
            _hashes(each), any([*each["faults"], *map(each.get("lapses", {}).get, FALLBACKS)])
        )
        for each in card["players"]
    }
    return StoredCard(float(card["share"]), players)


CARD_FORMATS: Formats[Callable[[Any], StoredCard]] = Formats({1: _card_of_format_1})


def default_folders(
    track: Track, candidates: Sequence[Candidate], groups: Sequence[Group]
) -> Iterator[Path]:
    """Yield NAME, NAME-2 and so on, where NAME stands for the players and the settings."""
    players = sorted((each.label, each.entrant.identity) for each in candidates)
    grouping = sorted((each.name, sorted(each.labels)) for each in groups)
    labels = file_name("-".join(name for name, _ in grouping or players))
    key = short_hash([track.protocol.version, track.share, players, grouping])
    name = f"benchmark-{labels}-{track.name}-{key}"
    yield Path("results", name)
    yield from (Path("results", f"{name}-{number}") for number in itertools.count(2))


def work_folder(out: Path, track: Track, label: str | None = None) -> Path:
    """Return the folder in which a track keeps what lets it resume, or one player's part of it."""
    folder = out / f"{track.name}-{track.protocol.version}"
    return folder if label is None else folder / f"{file_name(label)}-{short_hash(label)}"


@contextlib.contextmanager
def open_card_folder(
    out: Path, track: Track, candidates: Sequence[Candidate], resume: ResumeFlags
) -> Iterator[ResumeFlags]:
    """Lock a card's folder, and yield the flags with which to resume in it.

    As in a tournament, a player that had faults may change without `--replace`, unless its replies
    were paid for. Raises `UnoError` if the new card would replace any other player's result.
    """
    if out.is_file() or (holds_files(out) and not work_folder(out, track).is_dir()):
        raise UnoError(
            f"{out} holds something other than a benchmark on the track {track.name}. {ELSEWHERE}"
        )
    with locked(out):
        file = out / CARD_FILE
        stored = read_json(file, CARD_FORMATS) if file.exists() else StoredCard(0, {})
        if stored.share > track.share:
            raise UnoError(
                f"{out} already holds a card with --share {stored.share:.12g}. Ask for at least as "
                "much, or choose another --out."
            )
        named, faulty = {each.label: each for each in candidates}, []
        replacements = Replacements(out)
        for label, earlier in stored.players.items():
            if label in (*resume.drop, *resume.replace, *resume.reuse):
                continue
            if label not in named:
                raise UnoError(
                    f"{out} holds a card with {quoted(label)} on it. Name it too, leave it out "
                    f"with --drop {command_line([label])}, or choose another --out."
                )
            if label in replacements.identities:  # the card is still the old model's
                continue
            if earlier.had_faults and not named[label].entrant.info.reads_text:
                faulty.append(label)
            elif not _hashes(named[label].describe()) <= earlier.hashes:
                raise ChangedPlayerError(
                    f"{quoted(label)} has changed since its card in {out} was made. Measure it "
                    f"anew with --replace {command_line([label])}, or choose another --out. If you "
                    f"know that it is the same, give --reuse {command_line([label])}."
                )
        work_folder(out, track).mkdir(exist_ok=True)
        # A language model starts anew in all its tasks at once. Checks task by task could keep the
        # old model's replies in some, and so could a command that resumes without the flag.
        for entrant in (named[label].entrant for label in resume.replace):
            work = work_folder(out, track, entrant.label)
            is_model = entrant.info.reads_text or any(work.rglob("*.replies"))
            if is_model and not replacements.has_begun(entrant):
                _set_aside(work)
                replacements.add(entrant)
        yield resume._replace(out=out, card_folder=out, replace=[*resume.replace, *faulty])


def _set_aside(folder: Path) -> None:
    """Rename a player's work, if it has any. It holds paid replies, so it is not deleted."""
    if folder.exists():
        names = (folder.with_name(f"{folder.name}-replaced-{n}") for n in itertools.count(1))
        aside = folder.rename(next(each for each in names if not each.exists()))
        notify(f"The results that are replaced have been moved to {aside}.")
