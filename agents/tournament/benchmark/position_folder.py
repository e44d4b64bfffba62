"""The folder that keeps one player's answers to positions, and whether they are still its own."""

import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...players.faults import FaultPolicy, PlayerError
from ...players.player import Player
from ...support.storage import Formats, read_json, write_json
from ...support.terminal import command_line, notify
from ...support.user_code.dependencies import Dependencies
from ..comparison import MOVED, Comparison, Doubt
from ..entrants import Entrant
from ..provenance import PROVENANCE_FORMATS, Provenance
from ..replacements import Replacements
from ..resuming import ChangedPlayerError, DoubtfulPlayerError, ResumeFlags
from .positions import Position

ANSWERS_FILE = "answers.json"
# Answers that took less than this in all are asked for again, if they may be another player's.
CHEAP_SECONDS = 10


@dataclass
class AnswerFolder:
    """A player's stored answers, and beside them the journals of any replies in words."""

    path: Path
    identity: str
    provenance: Provenance
    fault_policy: FaultPolicy
    moves: dict[int, str | None] = field(default_factory=dict)  # by the seed of the position
    seconds: float = 0.0  # that the player took over `moves`

    def journal(self, first: Position) -> Path:
        """Return the file for a text player's replies to the batch that begins with `first`."""
        return self.path / f"{self.provenance.edition}-{first.seed}.replies"

    def journals(self) -> list[Path]:
        return sorted(self.path.glob(f"{self.provenance.edition}-*.replies"))

    def add_inputs(self, inputs: Dependencies) -> None:
        """Note more of the files and variables that a code player has read."""
        self.provenance = self.provenance._replace(inputs=self.provenance.inputs | inputs)

    def save(self) -> None:
        nested = {"provenance": self.provenance.to_dict(), "fault_policy": vars(self.fault_policy)}
        own = {"identity": self.identity, "seconds": self.seconds, "moves": self.moves}
        self.path.mkdir(parents=True, exist_ok=True)
        write_json(self.path / ANSWERS_FILE, FORMATS.stamp() | nested | own)


def answered_seeds(path: Path) -> Collection[int]:
    """Return the seeds of the positions that the folder has answers to, whoever gave them."""
    stored = _read(path)
    return stored.moves.keys() if stored else ()


def open_answers(path: Path, player: Player, entrant: Entrant, resume: ResumeFlags) -> AnswerFolder:
    """Return the folder, with its stored answers only if they count as this player's.

    Args:
        path: The folder, which need not exist.
        player: The player, loaded for the same table on every call.
        entrant: The player's description.
        resume: Says whether to drop or keep answers that are not shown to be this player's.

    Raises:
        ChangedPlayerError: If the answers are another player's, and neither flag names this one.
        DoubtfulPlayerError: If they may be another's, and would be costly to ask for again.
    """
    answers = _read(path)
    if not (answers and _keep(answers, player, entrant, resume)):
        provenance = Provenance(secrets.token_hex(4), entrant.inputs, entrant.state)
        answers = AnswerFolder(path, entrant.identity, provenance, player.fault_policy)
    answers.save()  # or the replies of an interrupted first call would belong to nobody
    return answers


def _read(path: Path) -> AnswerFolder | None:
    """Return what the folder stores, or None if it has neither an answer nor a reply."""
    if not (path / ANSWERS_FILE).exists():
        return None
    stored = AnswerFolder(path, **read_json(path / ANSWERS_FILE, FORMATS))
    return stored if stored.moves or stored.journals() else None


def _keep(stored: AnswerFolder, player: Player, entrant: Entrant, resume: ResumeFlags) -> bool:
    """Make the stored answers this player's, or return False if it is to be asked anew."""
    label, check = entrant.label, Comparison(stored.provenance, entrant, player)
    replace, reuse = label in resume.replace, label in resume.reuse
    doubt = _doubt(stored, check, replace, reuse)
    can_reuse = not (entrant.is_chat and doubt and doubt.has_changed)  # then it is another model
    if doubt and reuse and can_reuse:
        stored.provenance = check.updated_provenance(is_vouched_for=True)
    elif doubt:
        problem = doubt.sentence(label, f"answered in {stored.path}")
        is_cheap = not stored.journals() and stored.seconds <= CHEAP_SECONDS
        if replace or (is_cheap and not doubt.has_changed):
            Replacements(resume.card_folder or stored.path).refuse_to_restart(entrant, doubt)
            notify(f"{problem} It is asked anew.")
            return False
        name = command_line([label])
        keep = f" If you know that it is the same, keep its answers with --reuse {name}."
        raise (ChangedPlayerError if doubt.has_changed else DoubtfulPlayerError)(
            f"{problem} Ask it anew with --replace {name}, or choose another --out."
            + (keep if can_reuse else "")
        )
    if stored.fault_policy != player.fault_policy:  # a fault may now be fatal, or be none
        stored.moves = {seed: move for seed, move in stored.moves.items() if move is not None}
    stored.identity, stored.fault_policy = entrant.identity, player.fault_policy
    return True


def _doubt(stored: AnswerFolder, check: Comparison, replace: bool, reuse: bool) -> Doubt | None:
    """Return why the player may not be the one that gave the stored answers, or None."""
    entrant, journals = check.entrant, stored.journals()
    if not entrant.may_be(stored.identity):
        return Doubt("its file or its settings are not what they were", has_changed=True)
    if entrant.identity != stored.identity:
        return MOVED
    if entrant.is_chat:  # only `--replace` says that its name may now be another model's
        return check.other_replies(journals) if replace else None
    try:
        doubt = check.doubt([] if reuse else journals)  # `--reuse` is not to cost any calls
    except PlayerError as error:
        if journals:
            raise
        return Doubt.of_failure(error)
    return doubt or (check.tighter_limit(stored.fault_policy) if entrant.in_subprocess else None)


def _fields_of_format_1(stored: Any) -> dict[str, Any]:
    provenance = stored["provenance"]
    return {
        "identity": str(stored["identity"]),
        "provenance": PROVENANCE_FORMATS.reader(provenance, ANSWERS_FILE)(provenance),
        "fault_policy": FaultPolicy.of(**stored["fault_policy"]),
        "moves": {int(seed): move for seed, move in stored["moves"].items()},
        "seconds": float(stored["seconds"]),
    }


FORMATS: Formats[Callable[[Any], dict[str, Any]]] = Formats({1: _fields_of_format_1})
