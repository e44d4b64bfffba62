"""Comparing a code player with the provenance of its stored work: games, answers or dataset rows.

A *code player* runs a user's code. That can depend on anything, so an unchanged source file proves
nothing. The files and environment variables that it reads, and the hash of its state, must be as
they were. It is *opaque* if it also depends on what no hash shows, such as a server. A language
model can then be asked some of the prompts in its journals (its stored replies) again.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from uno_env.support.errors import quoted

from ..players import journal
from ..players.endpoint import Endpoint
from ..players.faults import FaultPolicy, FaultReport, PlayerError, PlayerFault
from ..players.player import Player
from ..players.text import TextPlayer
from ..support.terminal import notify
from ..support.user_code.dependencies import ABSENT, Dependencies, Hashes, current_hashes, portable
from ..support.user_code.state_hash import reachable
from .entrants import Entrant
from .play import inputs_of
from .provenance import Provenance

Result = TypeVar("Result")

_REPLIES_ASKED_AGAIN = 64


class Doubt(NamedTuple):
    """The reason why some stored work may not be a player's own."""

    reason: str
    has_changed: bool = False  # True if it surely has; False if proof is only lacking

    @classmethod
    def of_failure(cls, error: PlayerError) -> "Doubt":
        """Return the doubt about a player that fails while it is checked."""
        return cls(f"it {error.fault.problem.rstrip('.')}", has_changed=True)

    def sentence(self, label: str, did: str) -> str:
        """Return the words for the user. `did` names the stored work, as "played in out" does."""
        found = "has changed since it" if self.has_changed else "may not be the player that"
        return f"{quoted(label)} {found} {did}: {self.reason}."


OPAQUE = Doubt("it may depend on a server, a library or a file that it writes")
MOVED = Doubt("it has another address, concurrency or state")  # all that `known_as` overlooks


class Comparison:
    """A player as it is now, beside its `stored` provenance.

    Each check returns a `Doubt` or None, and raises `PlayerError` if the player fails meanwhile.
    """

    def __init__(self, stored: Provenance, entrant: Entrant, player: Player):
        self.stored, self.entrant, self.player = stored, entrant, player

    def doubt(self, journals: Sequence[Path]) -> Doubt | None:
        """Check the hashes, and the replies in `journals` if the hashes do not show everything."""
        now = self.inputs_now()
        doubt = self.changed_file(now) or self.changed_variable(now, journals)
        doubt = doubt or self.other_settings(now)
        if doubt or not now.is_opaque:
            return doubt
        return self.other_replies(journals) if journals else OPAQUE

    def changed_file(self, now: Dependencies) -> Doubt | None:
        existing = frozenset(each for each in now.files if each[1] != ABSENT)
        return _changed_input(self.stored.inputs.files, existing)

    def changed_variable(self, now: Dependencies, journals: Sequence[Path]) -> Doubt | None:
        then = portable(self.stored.inputs.variables)
        if journals:  # a timeout changes no reply, though it may change the moves of a search
            then = frozenset(each for each in then if "TIMEOUT" not in each[0])
        return _changed_input(then, now.variables)

    def other_settings(self, now: Dependencies) -> Doubt | None:
        """Doubt a player whose state differs, or the contents of the files that it has read."""
        then = self.stored.state, _hashes(self.stored.inputs.files)
        if (self.entrant.state, _hashes(now.files)) != then:
            return Doubt("it was made with other settings or files")
        return None

    def tighter_limit(self, then: FaultPolicy) -> Doubt | None:
        """Doubt work under looser limits, which says nothing of how it would go under these."""
        earlier, limits = vars(then), vars(self.player.fault_policy)
        for name in ("decision_seconds", "player_memory"):
            if (limits[name] or math.inf) < (earlier[name] or math.inf):
                return Doubt(f"it ran under a looser --{name.replace('_', '-')}")
        return None

    def other_replies(self, journals: Sequence[Path]) -> Doubt | None:
        """Doubt a language model unless it repeats some of the replies in its largest journals."""
        said: list[tuple[str, str]] = []
        for file in sorted(journals, key=lambda each: (-each.stat().st_size, each)):
            if len(said) < _REPLIES_ASKED_AGAIN:
                said += journal.read(file)
        if not said:
            return Doubt("all its stored replies were cut off")
        said = said[:: math.ceil(len(said) / _REPLIES_ASKED_AGAIN)]
        notify(
            f"Checking that {self.player.label} is the same, on up to {len(said)} stored prompts."
        )
        if not self._call(_repeats_replies, said):
            return Doubt("it gives other replies, as a model that samples does too")
        return None

    def updated_provenance(self, is_vouched_for: bool) -> Provenance:
        """Return the provenance under which the stored work counts as this player's.

        `is_vouched_for` says that it counts by `--reuse`, without a check.
        """
        return self.stored._replace(
            inputs=self.inputs_now(),
            state=self.entrant.state,
            is_vouched_for=self.stored.is_vouched_for or is_vouched_for,
        )

    def inputs_now(self) -> Dependencies:
        """Return what the player has read so far, with the present hashes of its stored inputs.

        A stored file is left out if it has moved: the player read its contents under a new name.
        """
        stored, seen = self.stored.inputs, self.entrant.inputs | inputs_of(self.player)
        names = {name for name, _ in stored.files}
        moved = _hashes(frozenset(each for each in seen.files if each[0] not in names))
        files = [name for name, digest in stored.files if digest not in moved]
        rest = self._call(current_hashes, files, [name for name, _ in stored.variables])
        return seen | rest | Dependencies(written=stored.written, is_opaque=stored.is_opaque)

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function(player, *arguments)` in the player's process, or raise `PlayerError`."""
        try:
            return self.player.call(function, *arguments, decisions=math.inf)
        except PlayerFault as fault:
            raise PlayerError(FaultReport(self.player.label, str(fault))) from None


def _hashes(files: Hashes) -> set[str]:
    """Return the hashes of the files that exist, without their names, so that files may move."""
    return {digest for _, digest in files} - {ABSENT}


def _changed_input(then: Hashes, now: Hashes) -> Doubt | None:
    """Return a doubt that names the first file or variable whose hash has changed, if any."""
    changed = dict(then).keys() & dict(now - then).keys()
    return Doubt(f"{min(changed)} is not what it was", has_changed=True) if changed else None


def _repeats_replies(player: Player, said: Sequence[tuple[str, str]]) -> bool:
    """Return whether the player's language model repeats each `(prompt, reply)` in `said`.

    Calls cost money, so this stops at the first reply that differs. The result is False for a
    player that holds no `TextPlayer`.
    """
    parts = (each for each, _ in reachable(player.policy))
    text = next((each for each in parts if issubclass(type(each), TextPlayer)), None)
    if text is None:
        return False
    endpoint = Endpoint(text.ask, text.patience)
    for start in range(0, len(said), text.concurrency):
        prompts, replies = zip(*said[start : start + text.concurrency], strict=True)
        now = endpoint.map(endpoint.reply, prompts, text.concurrency)
        if tuple(each.text for each in now) != replies:
            return False
    return True
