"""The players entered in a tournament, and how another process gets the same ones."""

import dataclasses
import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from uno_env import Rules, UnoError

from ..players.faults import FaultPolicy
from ..players.loader import AN_OBJECT, PlayerLike, load, spec_or_note
from ..players.player import Player, PlayerInfo
from ..players.spec import Spec
from ..players.subprocess_player import SubprocessPlayer
from ..support.run_files import code_digest, code_file
from ..support.storage import file_hash, hash_if_any
from ..support.user_code.files import is_user_file
from . import objects
from .schedule import CUSTOM_CHUNK, FAST_CHUNK, SEARCH_CHUNK


@dataclass(frozen=True)
class Entrant:
    """A player's description, by which a worker loads it again and a folder recognizes it."""

    label: str
    spec: str
    source: Path | None  # the file that defines it
    sha256: str | None  # of that file
    chunk_games: int  # how many games to play in one batch with this player
    code: Path | None = None  # the `model.py` of a user's model, which the user has trusted
    mark: str = ""  # a hash of what else makes it this player: that code, or an object's state
    is_object: bool = False  # whether it was entered as a Python object
    pickled: bytes | None = field(default=None, repr=False)  # the object, if it can be sent
    info: PlayerInfo = field(default=PlayerInfo(), repr=False)
    in_subprocess: bool = False
    failure: str | None = None  # why it could not be made

    @property
    def identity(self) -> str:
        """A string that identifies the player by its file's hash or state, not by its path.

        A player that runs a user's code can change without it: see `sameness.py`.
        """
        return (self.spec_at(self.sha256) if self.sha256 else self.spec.lower()) + self.mark

    @property
    def is_watched(self) -> bool:
        """Whether it runs a user's code, which may change while its identity stays the same."""
        return self.in_subprocess or self.code is not None or self.spec.startswith(AN_OBJECT)

    @property
    def is_opaque(self) -> bool:
        """Whether part of it is hidden from hashes: it is installed, or cannot be pickled."""
        is_installed = self.source is not None and not is_user_file(self.source.absolute())
        return is_installed or (self.is_object and self.pickled is None)

    @property
    def is_code(self) -> bool:
        return self.source is not None and self.source.suffix == ".py"

    @property
    def module(self) -> str | None:
        """The module's name, if the spec is `module:NAME`."""
        return Spec.parse(self.spec).module if self.is_code else None

    def spec_at(self, place: str) -> str:
        """Return the spec with its file's path replaced by `place`."""
        return str(dataclasses.replace(Spec.parse(self.spec), place=place))


def entrant_of(given: PlayerLike, player: Player) -> Entrant:
    """Describe the `player` that was loaded from `given`."""
    label, spec, info = player.label, player.spec, player.info
    games = SEARCH_CHUNK if info.reads_text else FAST_CHUNK if info.is_fast else CUSTOM_CHUNK
    known: dict[str, Any] = {"info": info, "failure": player.load_failure}
    known["in_subprocess"] = isinstance(player, SubprocessPlayer)
    if given is player.policy:
        known |= {"is_object": True, "pickled": objects.pickled(given)}
    if spec is None:
        # The label comes first, so that the order of the entrants does not rest on the hash.
        mark = f" {label} {objects.fingerprint(given)}"
        return Entrant(label, spec_or_note(given), None, None, games, mark=mark, **known)
    parsed, source = Spec.parse(spec), player.source
    code = code_file(source) if source and info.has_own_model and not parsed.name else None
    mark = f" {code_digest(source)}" if source and code else ""
    games = SEARCH_CHUNK if parsed.is_search else games
    return Entrant(label, spec, source, hash_if_any(source), games, code, mark, **known)


def load_again(
    entrants: Sequence[Entrant], rules: Rules, fault_policy: FaultPolicy
) -> dict[str, Player]:
    """Load the entrants' players in a worker process, and return them by label."""
    players = {each.label: _load_again(each, rules, fault_policy) for each in entrants}
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    return players


def _load_again(entrant: Entrant, rules: Rules, fault_policy: FaultPolicy) -> Player:
    make = functools.partial(load, entrant.spec, rules, trust_code=entrant.code is not None)
    if entrant.in_subprocess:
        player = SubprocessPlayer(make, entrant.label, fault_policy, entrant.spec, entrant.info)
        player.pin(entrant.source, entrant.sha256)
        player.load_failure = entrant.failure
        return player
    if entrant.pickled is None:
        policy = make()
        check_unchanged(entrant, entrant.source)
    else:
        try:
            policy = cloudpickle.loads(entrant.pickled)
        except Exception as error:
            raise UnoError(
                f"{entrant.label} cannot be copied to another process: {error}."
            ) from error
    return Player(policy, entrant.label, fault_policy)


def check_unchanged(entrant: Entrant, file: Path | None) -> None:
    """Raise `UnoError` if `file` does not have the hash that the entrant's file had on entry."""
    if file is not None and file_hash(file) != entrant.sha256:
        raise UnoError(
            f"{entrant.source} changed after the tournament began. "
            "Enter a copy of a player that is still being trained."
        )
