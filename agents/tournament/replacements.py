"""A folder's list of the language models whose `--replace` has begun, and has not finished.

A model that samples never repeats its stored replies. So without this list, repeating an
interrupted command with its `--replace` would throw the new replies away too.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from uno_env import UnoError

from ..support.storage import Formats, read_json, write_json
from ..support.terminal import command_line
from .comparison import MOVED, Doubt
from .entrants import Entrant

REPLACEMENTS_FILE = "replacing.json"
FORMATS: Formats[Callable[[Any], dict[str, str]]] = Formats({1: lambda each: dict(each["players"])})


class Replacements:
    """The list of a tournament's or a benchmark's folder, whose lock the caller holds.

    Attributes:
        identities: The identity of each new model, by its label.
    """

    def __init__(self, folder: Path):
        self._file = folder / REPLACEMENTS_FILE
        self.identities = read_json(self._file, FORMATS) if self._file.exists() else {}

    def has_begun(self, entrant: Entrant) -> bool:
        """Return whether this very model is on the list, and not one that it is to replace.

        Raises `UnoError` if it may be the listed one, say at another address.
        """
        listed = self.identities.get(entrant.label)
        if listed != entrant.identity and entrant.may_be(listed):
            raise self._refusal(entrant, MOVED, needs_reuse=True)
        return listed == entrant.identity

    def refuse_to_restart(self, entrant: Entrant, doubt: Doubt) -> None:
        """Raise `UnoError` if the replies that `doubt` is about are those of a listed model."""
        if self.has_begun(entrant):
            # Without `--replace`, a `chat:` player is not asked to repeat replies, but code is.
            raise self._refusal(entrant, doubt, needs_reuse=not entrant.is_chat)

    def add(self, entrant: Entrant) -> None:
        """Note that whatever the folder holds under the entrant's label is the new model's."""
        self.identities[entrant.label] = entrant.identity
        write_json(self._file, FORMATS.stamp() | {"players": self.identities})

    def finish(self) -> None:
        """Empty the list. Call this once nothing is left to resume."""
        self._file.unlink(missing_ok=True)

    def _refusal(self, entrant: Entrant, doubt: Doubt, needs_reuse: bool) -> UnoError:
        label = entrant.label
        go_on = f"give --reuse {command_line([label])} in place of" if needs_reuse else "leave out"
        return UnoError(
            f"{doubt.sentence(label, f'began its new replies in {self._file.parent}')} If it is "
            f"the same, {go_on} --replace. To start once more, delete {self._file} and run this "
            "again."
        )
