"""The players entered in a tournament, and how another process gets the same ones."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from uno_env import Policy, Rules, UnoError

from ..players.adapter import Facts, Guest, invite, runs_apart, source_of
from ..players.faults import STRICT, Handling
from ..players.loader import AN_OBJECT, Player, known_spec, load, spec_or_note
from ..players.spec import Spec
from ..players.subprocess_player import Apart
from ..support.run_files import code_digest, code_file
from ..support.storage import file_hash, hash_if_any
from ..support.user_code.files import is_users
from . import objects
from .play import MOST_KEPT_RUNNING
from .schedule import CUSTOM_CHUNK, FAST_CHUNK, SEARCH_CHUNK

MAX_ENTRANTS = 64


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
    facts: Facts = field(default=Facts(), repr=False)
    is_apart: bool = False  # whether it runs in a subprocess of its own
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
        return self.is_apart or self.code is not None or self.spec.startswith(AN_OBJECT)

    @property
    def is_opaque(self) -> bool:
        """Whether part of it is hidden from hashes: it is installed, or cannot be pickled."""
        is_installed = self.source is not None and not is_users(self.source.absolute())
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


def enter(
    given: Mapping[str, Player], rules: Rules, trust_code: bool = False, handling: Handling = STRICT
) -> tuple[tuple[Entrant, ...], dict[str, Guest]]:
    """Load the players, and return their entrants and the loaded players by label.

    The caller must close the loaded players.
    """
    if not 2 <= len(given) <= MAX_ENTRANTS:
        raise UnoError(
            f"A tournament takes 2 to {MAX_ENTRANTS} players, not {len(given)}. "
            "Name them like this: runs/first greedy casual"
        )
    guests: dict[str, Guest] = {}
    try:
        for label, each in given.items():
            guests[label] = invite(label, each, rules, trust_code, handling, may_fail=True)
            if len(guests) > MOST_KEPT_RUNNING:
                guests[label].close()
        return tuple(_entrant(given[label], guests[label], trust_code) for label in given), guests
    except BaseException:
        for guest in guests.values():
            guest.close()
        raise


def _entrant(given: Player, guest: Guest, trust_code: bool) -> Entrant:
    label, facts, player = guest.label, guest.facts, guest.player
    games = (
        SEARCH_CHUNK if facts.reads_text else FAST_CHUNK if facts.takes_compact else CUSTOM_CHUNK
    )
    known: dict[str, Any] = {"facts": facts, "failure": guest.failure}
    known["is_apart"] = runs_apart(given, trust_code)
    if given is player:
        known |= {"is_object": True, "pickled": objects.pickled(player)}
    if (spec := known_spec(given)) is None:
        # The label comes first, so that the order of the entrants does not rest on the hash.
        mark = f" {label} {objects.fingerprint(player)}"
        return Entrant(label, spec_or_note(given), None, None, games, mark=mark, **known)
    parsed, source = Spec.parse(spec), source_of(spec, facts)
    digest = hash_if_any(source)
    code = code_file(source) if source and facts.has_own_model and not parsed.name else None
    mark = f" {code_digest(source)}" if source and code else ""
    games = SEARCH_CHUNK if parsed.is_search else games
    return Entrant(label, spec, source, digest, games, code, mark, **known)


def load_again(entrants: Sequence[Entrant], rules: Rules, handling: Handling) -> dict[str, Guest]:
    """Load the entrants' players in a worker process, and return them by label."""
    guests = {}
    for each in entrants:
        guests[each.label] = Guest(
            each.label, _load_again(each, rules, handling), handling, each.facts
        )
        guests[each.label].failure = each.failure
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    return guests


def _load_again(entrant: Entrant, rules: Rules, handling: Handling) -> Policy | Apart:
    if entrant.is_apart:
        apart = Apart(entrant.label, entrant.spec, rules, entrant.code is not None, handling)
        apart.pin(entrant.source, entrant.sha256)
        return apart
    if entrant.pickled is None:
        player: Policy = load(entrant.spec, rules)
        check_unchanged(entrant, entrant.source)
        return player
    try:
        player = cloudpickle.loads(entrant.pickled)
    except Exception as error:
        raise UnoError(f"{entrant.label} cannot be copied to another process: {error}.") from error
    return player


def check_unchanged(entrant: Entrant, file: Path | None) -> None:
    """Raise `UnoError` if `file` does not have the hash that the entrant's file had on entry."""
    if file is not None and file_hash(file) != entrant.sha256:
        raise UnoError(
            f"{entrant.source} changed after the tournament began. "
            "Enter a copy of a player that is still being trained."
        )
