"""The folder that keeps one player's answers to positions, and whether they are still its own."""

import contextlib
import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uno_env import UnoError
from uno_env.support.errors import quoted

from ...players.faults import PlayerFault
from ...players.player import Player
from ...support.storage import Formats, read_json, write_json
from ...support.terminal import command_line, notify
from ...support.user_code.dependencies import Dependencies, current_hashes, portable
from ..change_detection import Doubt
from ..entrants import Entrant
from ..provenance import PROVENANCE_FORMATS, Provenance
from ..resuming import ChangedPlayerError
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
    moves: dict[int, str | None] = field(default_factory=dict)  # by the seed of the position
    seconds: float = 0.0  # that the player took over `moves`

    def journal(self, first: Position) -> Path:
        """Return the file for a text player's replies to the batch that begins with `first`."""
        return self.path / f"{self.provenance.edition}-{first.seed}.replies"

    def add_inputs(self, inputs: Dependencies) -> None:
        """Note more of the files and variables that a code player has read."""
        self.provenance = self.provenance._replace(inputs=self.provenance.inputs | inputs)

    def save(self) -> None:
        own = {"identity": self.identity, "seconds": self.seconds, "moves": self.moves}
        provenance = {"provenance": self.provenance.to_dict()}
        self.path.mkdir(parents=True, exist_ok=True)
        write_json(self.path / ANSWERS_FILE, FORMATS.stamp() | provenance | own)


def open_answers(
    path: Path, player: Player, entrant: Entrant, replace: bool, reuse: bool
) -> AnswerFolder:
    """Return the folder, with its stored answers only if they count as this player's.

    Args:
        path: The folder, which need not exist.
        player: The player, loaded for the same table on every call.
        entrant: The player's description.
        replace: Whether to drop stored answers that are not shown to be this player's.
        reuse: Whether to keep them.

    Raises:
        ChangedPlayerError: If the answers are another player's, and neither flag is set.
        UnoError: If they may be another's, and would be costly to ask for again.
    """
    now = Provenance(secrets.token_hex(4), entrant.inputs, entrant.state)
    empty, file = AnswerFolder(path, entrant.identity, now), path / ANSWERS_FILE
    if not file.exists():
        return empty
    stored = AnswerFolder(path, *read_json(file, FORMATS))
    has_replies = any(path.glob(f"{stored.provenance.edition}-*.replies"))
    if not (stored.moves or has_replies):
        return empty
    if replace and entrant.is_chat:  # a server may change its model and keep the name
        return empty
    if not (doubt := _doubt(stored, player, entrant)):
        return stored
    if reuse:
        stored.identity = entrant.identity
        stored.provenance = now._replace(edition=stored.provenance.edition, is_vouched_for=True)
        return stored
    found = "has changed since it" if doubt.has_changed else "may not be the player that"
    problem = f"{quoted(entrant.label)} {found} answered in {path}: {doubt.reason}."
    if replace or not (doubt.has_changed or has_replies or stored.seconds > CHEAP_SECONDS):
        notify(f"{problem} It is asked anew.")
        return empty
    label = command_line([entrant.label])
    raise (ChangedPlayerError if doubt.has_changed else UnoError)(
        f"{problem} Ask it anew with --replace {label}, or choose another --out. If you know that "
        f"it is the same, keep its answers with --reuse {label}."
    )


def _doubt(stored: AnswerFolder, player: Player, entrant: Entrant) -> Doubt | None:
    """Return why the player may not be the one that gave the stored answers, or None."""
    if entrant.identity != stored.identity:
        if entrant.is_chat and entrant.known_as(stored.identity).identity == stored.identity:
            return Doubt("its server has another address")
        return Doubt("its file or its settings are not what they were", has_changed=True)
    if entrant.is_chat or not entrant.runs_user_code:
        return None
    then, now = stored.provenance.inputs, entrant.inputs
    with contextlib.suppress(PlayerFault):  # it will fail at its first question too
        names = [*dict(then.files)], [*dict(then.variables)]
        now |= player.call(current_hashes, *names, decisions=math.inf)
    variables = dict(portable(then.variables)).keys() - dict(then.variables & now.variables).keys()
    if changed := dict(then.files - now.files).keys() | variables:
        return Doubt(f"{min(changed)} is not what it was", has_changed=True)
    if then.is_opaque or now.is_opaque:
        return Doubt("it may depend on a server, a library or a file that it writes")
    if entrant.state != stored.provenance.state or now.files != then.files:
        return Doubt("it was made with other settings or files")
    return None


def _fields_of_format_1(stored: Any) -> tuple[str, Provenance, dict[int, str | None], float]:
    provenance = PROVENANCE_FORMATS.reader(stored["provenance"], ANSWERS_FILE)(stored["provenance"])
    moves = {int(seed): move for seed, move in stored["moves"].items()}
    return stored["identity"], provenance, moves, float(stored["seconds"])


FORMATS: Formats[Callable[[Any], tuple[str, Provenance, dict[int, str | None], float]]] = Formats(
    {1: _fields_of_format_1}
)
