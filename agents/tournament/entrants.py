"""The players entered in a tournament, and how another process gets the same ones."""

import dataclasses
import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uno_env import Policy, Rules, UnoError
from uno_env.policy import takes_compact
from uno_env.support.errors import quoted

from ..players.loader import load
from ..players.spec import Spec, split_label
from .schedule import CUSTOM_CHUNK, FAST_CHUNK, SEARCH_CHUNK

MAX_ENTRANTS = 64


@dataclass(frozen=True)
class Entrant:
    label: str
    spec: str
    source: Path | None  # the file that defines it
    sha256: str | None  # of that file
    chunk_games: int

    @property
    def identity(self) -> str:
        """The same for the same player, whatever its label and wherever its file lies."""
        return self.spec_at(self.sha256) if self.sha256 else self.spec.lower()

    @property
    def is_code(self) -> bool:
        return self.source is not None and self.source.suffix == ".py"

    @property
    def module(self) -> str | None:
        """The module's name, if the spec is `module:NAME`."""
        return Spec.parse(self.spec).module if self.is_code else None

    def spec_at(self, place: str) -> str:
        """The spec with `place` for its file."""
        return str(dataclasses.replace(Spec.parse(self.spec), place=place))


def enter(texts: Sequence[str], rules: Rules) -> tuple[tuple[Entrant, ...], dict[str, Policy]]:
    """The entrants for these `SPEC` or `LABEL=SPEC`, and their players by label."""
    if not 2 <= len(texts) <= MAX_ENTRANTS:
        raise UnoError(
            f"A tournament takes 2 to {MAX_ENTRANTS} players, not {len(texts)}. "
            "Name them like this: runs/first greedy casual"
        )
    specs: dict[str, str] = {}
    for label, spec in map(split_label, texts):
        if label in specs:
            raise UnoError(f"{quoted(label)} is entered twice. Rename one, as in other={spec}.")
        specs[label] = spec
    players = {label: load(spec, rules) for label, spec in specs.items()}
    _use_one_thread()
    entrants = []
    for label, spec in specs.items():
        parsed = Spec.parse(spec)
        source = _module_file(parsed.module) if parsed.module else parsed.file()
        usual = FAST_CHUNK if takes_compact(players[label]) else CUSTOM_CHUNK
        digest = _sha256(source) if source else None
        chunk_games = SEARCH_CHUNK if parsed.is_search else usual
        entrants.append(Entrant(label, spec, source, digest, chunk_games))
    return tuple(entrants), players


def load_again(entrants: Sequence[Entrant], rules: Rules) -> dict[str, Policy]:
    """The entrants' players, in a worker."""
    players = {entrant.label: load(entrant.spec, rules) for entrant in entrants}
    _use_one_thread()
    for entrant in entrants:
        check_unchanged(entrant, entrant.source)
    return players


def check_unchanged(entrant: Entrant, file: Path | None) -> None:
    if file is not None and _sha256(file) != entrant.sha256:
        raise UnoError(
            f"{entrant.source} changed after the tournament began. "
            "Enter a copy of a player that is still being trained."
        )


def _module_file(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    return Path(file) if file and file.endswith(".py") else None


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _use_one_thread() -> None:
    """Each core plays its own chunk, and torch's sums differ with the number of its threads."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
