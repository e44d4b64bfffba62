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

from ...players import journal
from ...players.faults import FaultPolicy, FaultReport, PlayerError, PlayerFault
from ...players.player import Player
from ...support.storage import Formats, read_json, write_json
from ...support.terminal import command_line, notify
from ...support.user_code.dependencies import Dependencies, current_hashes, portable
from ..change_detection import Doubt, repeats_replies
from ..entrants import Entrant
from ..provenance import PROVENANCE_FORMATS, Provenance
from ..resuming import ChangedPlayerError
from .positions import Position

ANSWERS_FILE = "answers.json"
# Answers that took less than this in all are asked for again, if they may be another player's.
CHEAP_SECONDS = 10
_MOST_REPEATED = 64  # prompts, to check a model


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
    provenance = Provenance(secrets.token_hex(4), entrant.inputs, entrant.state)
    empty = AnswerFolder(path, entrant.identity, provenance, player.fault_policy)
    if not (path / ANSWERS_FILE).exists():
        return empty
    stored = AnswerFolder(path, **read_json(path / ANSWERS_FILE, FORMATS))
    has_replies = bool(stored.journals())
    if not (stored.moves or has_replies):
        return empty
    inputs = _inputs_now(stored.provenance.inputs, player, entrant)
    doubt = _doubt(stored, entrant, inputs) or _tighter_limit(stored, player, entrant)
    if replace and entrant.is_chat and not doubt:  # a server may change its model and keep the name
        doubt = _other_replies(stored, player)
    if doubt and not reuse:
        found = "has changed since it" if doubt.has_changed else "may not be the player that"
        problem = f"{quoted(entrant.label)} {found} answered in {path}: {doubt.reason}."
        if replace or not (doubt.has_changed or has_replies or stored.seconds > CHEAP_SECONDS):
            notify(f"{problem} It is asked anew. If that is interrupted, go on without --replace.")
            return empty
        label = command_line([entrant.label])
        raise (ChangedPlayerError if doubt.has_changed else UnoError)(
            f"{problem} Ask it anew with --replace {label}, or choose another --out. If you know "
            f"that it is the same, keep its answers with --reuse {label}."
        )
    if doubt:
        stored.provenance = stored.provenance._replace(
            inputs=inputs, state=entrant.state, is_vouched_for=True
        )
    if stored.fault_policy != player.fault_policy:  # a fault may now be fatal, or be none
        stored.moves = {seed: move for seed, move in stored.moves.items() if move is not None}
    stored.identity, stored.fault_policy = entrant.identity, player.fault_policy
    return stored


def _inputs_now(then: Dependencies, player: Player, entrant: Entrant) -> Dependencies:
    """Return what the player has read on loading, with the present hashes of what it read then."""
    now = entrant.inputs | Dependencies(written=then.written, is_opaque=then.is_opaque)
    with contextlib.suppress(PlayerFault):  # it will fail at its first question too
        names = [*dict(then.files)], [*dict(then.variables)]
        now |= player.call(current_hashes, *names, decisions=math.inf)
    return now


def _doubt(stored: AnswerFolder, entrant: Entrant, now: Dependencies) -> Doubt | None:
    """Return why the player may not be the one that gave the stored answers, or None."""
    if entrant.known_as(stored.identity).identity != stored.identity:
        return Doubt("its file or its settings are not what they were", has_changed=True)
    then = stored.provenance.inputs
    variables = dict(portable(then.variables)).keys() - dict(then.variables & now.variables).keys()
    if changed := dict(then.files - now.files).keys() | variables:
        return Doubt(f"{min(changed)} is not what it was", has_changed=True)
    if now.is_opaque:
        return Doubt("it may depend on a server, a library or a file that it writes")
    earlier = stored.identity, stored.provenance.state, then.files
    if (entrant.identity, entrant.state, now.files) != earlier:
        other = "address" if entrant.is_chat else "state or other files"
        return Doubt(f"it has another {other}")
    return None


def _other_replies(stored: AnswerFolder, player: Player) -> Doubt | None:
    """Doubt a `chat:` player unless it repeats some stored replies."""
    said = [pair for each in stored.journals() for pair in journal.read(each)][:_MOST_REPEATED]
    notify(f"Checking that {player.label} is the same, on up to {len(said)} stored prompts.")
    try:
        is_same = said and repeats_replies(player, said)
    except PlayerFault as fault:
        raise PlayerError(FaultReport(player.label, str(fault))) from None
    return None if is_same else Doubt("it gives other replies, as a model that samples does too")


def _tighter_limit(stored: AnswerFolder, player: Player, entrant: Entrant) -> Doubt | None:
    """Doubt answers that say nothing of how the player does under its present limits."""
    then, now = vars(stored.fault_policy), vars(player.fault_policy)
    for name in ("decision_seconds", "player_memory"):
        if entrant.in_subprocess and (now[name] or math.inf) < (then[name] or math.inf):
            return Doubt(f"it answered under a looser --{name.replace('_', '-')}")
    return None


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
