"""A benchmark's folder: its default name, and which earlier cards a new one may replace."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import UnoError
from uno_env.support.errors import quoted

from ...players.faults import FALLBACKS
from ...support.storage import Formats, holds_files, locked, read_json
from ...support.terminal import command_line
from ..folder import ELSEWHERE
from ..matchups import Entry
from ..plan import file_name, short_hash
from ..resuming import ChangedPlayerError, ResumeFlags
from .candidate import Candidate
from .track import Track

CARD_FILE, PAGE_FILE, LATEX_FOLDER = "card.json", "card.html", "latex"


class StoredPlayer(NamedTuple):
    """What an earlier card says of one of its players."""

    hashes: set[str]
    had_faults: bool


def _hashes(player: Entry) -> set[str]:
    return {player["sha256"] or player["spec"].lower(), *(e["hash"] for e in player["files"])}


def _players_of_format_1(card: Any) -> dict[str, StoredPlayer]:
    return {
        each["player"]: StoredPlayer(
            _hashes(each), any([*each["faults"], *map(each.get("lapses", {}).get, FALLBACKS)])
        )
        for each in card["players"]
    }


CARD_FORMATS: Formats[Callable[[Any], dict[str, StoredPlayer]]] = Formats({1: _players_of_format_1})


def default_folders(track: Track, candidates: Sequence[Candidate]) -> Iterator[Path]:
    """Yield NAME, NAME-2 and so on, where NAME stands for the players and the settings."""
    players = sorted((each.label, each.entrant.identity) for each in candidates)
    labels = file_name("-".join(label for label, _ in players))
    key = short_hash([track.protocol.version, track.share, players])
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
        stored = read_json(out / CARD_FILE, CARD_FORMATS) if (out / CARD_FILE).exists() else {}
        named, mended = {each.label: each for each in candidates}, []
        for label, earlier in stored.items():
            if label in (*resume.drop, *resume.replace, *resume.reuse):
                continue
            if label not in named:
                raise UnoError(
                    f"{out} holds a card with {quoted(label)} on it. Name it too, leave it out "
                    f"with --drop {command_line([label])}, or choose another --out."
                )
            if earlier.had_faults and not named[label].entrant.info.reads_text:
                mended.append(label)
            elif not _hashes(named[label].describe()) <= earlier.hashes:
                raise ChangedPlayerError(
                    f"{quoted(label)} has changed since its card in {out} was made. Measure it "
                    f"anew with --replace {command_line([label])}, or choose another --out."
                )
        work_folder(out, track).mkdir(exist_ok=True)
        yield resume._replace(out=out, replace=[*resume.replace, *mended])
