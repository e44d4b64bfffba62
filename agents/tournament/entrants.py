"""The players entered in a tournament, and how another process gets the same ones."""

import dataclasses
import hashlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from uno_env import Policy, Rules, UnoError
from uno_env.policy import takes_compact

from ..players.loader import Player, as_player, known_spec, load, spec_or_note
from ..players.spec import Spec
from ..run_files import code_file
from . import objects
from .schedule import CUSTOM_CHUNK, FAST_CHUNK, SEARCH_CHUNK

MAX_ENTRANTS = 64


@dataclass(frozen=True)
class Entrant:
    label: str
    spec: str
    source: Path | None  # the file that defines it
    sha256: str | None  # of that file
    chunk_games: int
    code: Path | None = None  # that defines its model, which the user has trusted or given
    mark: str = ""  # a hash of what else makes it this player: that code, or an object's state
    is_object: bool = False
    pickled: bytes | None = field(default=None, repr=False)  # the object, if it can be sent

    @property
    def identity(self) -> str:
        """The same for the same player, whatever its label and wherever its file lies."""
        return (self.spec_at(self.sha256) if self.sha256 else self.spec.lower()) + self.mark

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


def enter(
    given: Mapping[str, Player], rules: Rules, trust_code: bool = False
) -> tuple[tuple[Entrant, ...], dict[str, Policy]]:
    """The entrants, and their players by label."""
    if not 2 <= len(given) <= MAX_ENTRANTS:
        raise UnoError(
            f"A tournament takes 2 to {MAX_ENTRANTS} players, not {len(given)}. "
            "Name them like this: runs/first greedy casual"
        )
    players = {label: as_player(each, rules, trust_code) for label, each in given.items()}
    return tuple(_entrant(label, given[label], players[label]) for label in given), players


def _entrant(label: str, given: Player, player: Policy) -> Entrant:
    usual = FAST_CHUNK if takes_compact(player) else CUSTOM_CHUNK
    sent: dict[str, Any] = (
        {"is_object": True, "pickled": objects.pickled(player)} if given is player else {}
    )
    if (spec := known_spec(given)) is None:
        # The label comes first, so that the order of the entrants does not rest on the hash.
        mark = f" {label} {objects.fingerprint(player)}"
        return Entrant(label, spec_or_note(given), None, None, usual, mark=mark, **sent)
    parsed = Spec.parse(spec)
    source = _module_file(parsed.module) if parsed.module else parsed.file()
    digest = _sha256(source) if source else None
    chunk_games = SEARCH_CHUNK if parsed.is_search else usual
    searched = getattr(player, "policy", None) if parsed.is_search else player
    architecture = None if parsed.name else getattr(searched, "architecture", None)
    code = code_file(source) if source and architecture and architecture.code else None
    mark = f" {_sha256(code)}" if code else ""
    return Entrant(label, spec, source, digest, chunk_games, code, mark, **sent)


def load_again(entrants: Sequence[Entrant], rules: Rules) -> dict[str, Policy]:
    """The entrants' players, in a worker."""
    players = {entrant.label: _load_again(entrant, rules) for entrant in entrants}
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    return players


def _load_again(entrant: Entrant, rules: Rules) -> Policy:
    if entrant.pickled is None:
        player: Policy = load(entrant.spec, rules, trust_code=entrant.code is not None)
        check_unchanged(entrant, entrant.source)
        return player
    try:
        player = cloudpickle.loads(entrant.pickled)
    except Exception as error:
        raise UnoError(f"{entrant.label} cannot be copied to another process: {error}.") from error
    return player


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
