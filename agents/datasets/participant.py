"""A dataset's players, each with its provenance and its replies in the folder `FILE.partial`."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from uno_env import UnoError

from ..players import journal
from ..players.player import Player
from ..support.storage import Formats, read_json
from ..support.terminal import command_line
from ..support.user_code.dependencies import Dependencies
from ..tournament.comparison import Comparison, Doubt
from ..tournament.entrants import Entrant
from ..tournament.folder import write_compactly
from ..tournament.plan import short_hash
from ..tournament.play import inputs_of
from ..tournament.provenance import PROVENANCE_FORMATS, Provenance


def _owner_of_format_1(stored: Any) -> tuple[str, Provenance]:
    nested = stored["provenance"]
    return str(stored["identity"]), PROVENANCE_FORMATS.reader(nested, _OWNER_FILE)(nested)


_OWNER_FILE = "player.json"  # the identity and provenance of a code or `chat:` player
FORMATS: Formats[Callable[[Any], tuple[str, Provenance]]] = Formats({1: _owner_of_format_1})
REPLIES_FORMATS = Formats({1: dict})  # never read back


class Participant:
    """A loaded player in one `role`: "player", "opponent" or "coach".

    Args:
        work: The dataset's work folder.
        is_reused: Whether `--reuse` names this player.

    Attributes:
        key: A hash that changes with its weights or code, and with what it has loaded.
    """

    def __init__(self, role: str, player: Player, entrant: Entrant, work: Path, is_reused: bool):
        self.role, self.player, self.entrant = role, player, entrant
        self._work, self._is_reused = work, is_reused
        files = sorted(digest for _, digest in entrant.inputs.files)
        self.key = short_hash([entrant.identity, entrant.state, files])
        # A language model's code is assumed to call a server, so a resume checks its replies. Play
        # would show whether it does, but a kill in the first game would lose that knowledge.
        hidden = Dependencies(is_opaque=entrant.info.reads_text and not entrant.is_chat)
        self._provenance = Provenance(inputs=entrant.inputs | hidden, state=entrant.state)

    @property
    def folder(self) -> Path:
        return self._work / f"{self.role}-{self.key}"

    def journal(self, part: int) -> Path:
        """Return the file for a text player's replies in the games of one part."""
        return self.folder / f"{part}.replies"

    def journals(self) -> list[Path]:
        return sorted(self.folder.glob("*.replies"), key=lambda file: int(file.stem))

    def take_over(self, key: str | None, has_rows: bool) -> None:
        """Deal with work that this role has stored under another `key`.

        If the player's own file or model is the same, `--reuse` adopts the key, and without that
        flag this raises. For any other player, `write_in_parts` refuses the rows.
        """
        file = self._work / f"{self.role}-{key}" / _OWNER_FILE
        if key is None or key == self.key or not file.exists():
            return
        if not has_rows and not any(file.parent.glob("*.replies")):
            return
        identity, _ = read_json(file, FORMATS)
        if self.entrant.may_be(identity):
            if not self._is_reused:
                raise self._refusal(Doubt("it has other settings, files or another address"))
            self.key = key

    def check(self, has_rows: bool) -> None:
        """Raise unless the rows and replies so far are shown to be this player's, or are reused."""
        file = self.folder / _OWNER_FILE
        if file.exists() and (has_rows or self.journals()):
            check = Comparison(read_json(file, FORMATS)[1], self.entrant, self.player)
            if not self._is_reused and (doubt := check.doubt(self.journals())):
                raise self._refusal(doubt)
            self._provenance = check.updated_provenance(is_vouched_for=self._is_reused)

    def save(self) -> None:
        """Store what a code player has read so far, or raise if any of that has changed."""
        if not self.entrant.runs_user_code:
            return
        known, inputs = self._provenance.inputs, inputs_of(self.player)
        if name := known.conflict_with(inputs):
            raise UnoError(
                f"{self.player.label} changed while it played: {name} is not what it was. Put it "
                "back, and run this again."
            )
        self._provenance = self._provenance._replace(inputs=known | inputs)
        owner = {"identity": self.entrant.identity, "provenance": self._provenance.to_dict()}
        write_compactly(self.folder / _OWNER_FILE, FORMATS.stamp() | owner)

    def _refusal(self, doubt: Doubt) -> UnoError:
        label = self.player.label
        return UnoError(
            f"{doubt.sentence(label, f'began {self._work}')} Delete that folder, or name another "
            f"file. If you know that it is the same, give --reuse {command_line([label])}."
        )


def write_replies(participants: Iterable[Participant], file: Path) -> None:
    """Write every reply of the language models among them as JSON Lines."""
    with file.open("w", encoding="ascii") as stream:
        for each in participants:
            about = REPLIES_FORMATS.stamp() | {"player": each.player.label}
            for path in each.journals():
                for entry in journal.entries(path):
                    line = about | {"prompt": entry.prompt} | entry.reply._asdict()
                    stream.write(json.dumps(line) + "\n")
