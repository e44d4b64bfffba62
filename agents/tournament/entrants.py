"""A tournament's entrants: their labels, what identifies them, and how a worker loads them."""

import contextlib
import dataclasses
import functools
import hashlib
import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import cloudpickle

from uno_env import Rules, UnoError
from uno_env.support.errors import quoted

from ..models.packed_code import unpacked_code
from ..players.chat import ChatPlayer, ChatSettings
from ..players.faults import FaultPolicy, PlayerFault
from ..players.loader import PLACEHOLDER_START, PlayerLike, known_spec, load, spec_or_placeholder
from ..players.player import Player, PlayerInfo
from ..players.spec import Spec, split_label
from ..players.subprocess_player import SubprocessPlayer
from ..support.run_files import code_digest, code_file
from ..support.storage import file_hash, hash_if_any
from ..support.user_code.dependencies import Dependencies
from ..support.user_code.files import is_user_file
from ..support.user_code.fingerprint import fingerprint
from ..support.user_code.state_hash import state_hash
from .play import inputs_of
from .schedule import CUSTOM_CHUNK, FAST_CHUNK, SEARCH_CHUNK

MAX_ENTRANTS = 64


def players_by_label(
    entrants: Any,
    runs: Sequence[tuple[str, PlayerLike]],
    dropped: Collection[str],
    is_tournament: bool = True,
) -> dict[str, PlayerLike]:
    """Return `evaluate`'s `entrants` and the groups' `runs` by label, without the `dropped`.

    Outside a tournament, any number of players but none will do.
    """
    if isinstance(entrants, Mapping):
        pairs = [(str(label), unwrapped(each)) for label, each in entrants.items()]
    else:
        pairs = [
            split_label(each)
            if isinstance(each, str)
            else (known_spec(each) or type(each).__name__, each)
            for each in map(unwrapped, as_list(entrants))
        ]
    players: dict[str, PlayerLike] = {}
    for label, each in [*(pair for pair in pairs if pair[0] not in dropped), *runs]:
        if label in players:
            other = f"other={known_spec(each) or '...'}"
            raise UnoError(f"{quoted(label)} is entered twice. Rename one, as in {other}.")
        players[label] = each
    if not is_tournament and not players:
        raise UnoError("Name a player, such as runs/first or greedy, or a --group.")
    if is_tournament and not 2 <= len(players) <= MAX_ENTRANTS:
        raise UnoError(
            f"A tournament takes 2 to {MAX_ENTRANTS} players, not {len(players)}. "
            "Name them like this: runs/first greedy casual"
        )
    return players


def unwrapped(given: Any) -> Any:
    """Return the trained player if `given` is a result of `train`, and otherwise `given`."""
    return given.player if hasattr(given, "folder") and not hasattr(given, "act") else given


def as_list(given: Any) -> Sequence[Any]:
    """Return a list or tuple as it is, None as an empty list, and anything else as `[given]`."""
    return given if isinstance(given, list | tuple) else [] if given is None else [given]


@dataclass(frozen=True)
class Entrant:
    """A player's description, by which a worker loads it again and a folder recognizes it."""

    label: str
    spec: str  # or a placeholder that names its class, for an object that no spec loads
    source: Path | None  # the file that defines it
    sha256: str | None  # of that file, or of a `chat:` player's settings
    chunk_games: int  # how many games to play in one batch with this player
    model_code: Path | None  # the `model.py` of a user's model, which the user has trusted
    extra_hash: str  # of what else makes it this player: that code, its state or its address
    is_object: bool  # whether it was entered as a Python object
    pickled: bytes | None = field(repr=False)  # the object or `chat:` player, if it can be sent
    info: PlayerInfo = field(repr=False)
    in_subprocess: bool
    load_failure: str | None
    # Only if it runs a user's code: what it had read, and its `state_hash`, before any game.
    inputs: Dependencies = field(default=Dependencies(), repr=False)
    state: str | None = None
    chat_settings: ChatSettings | None = field(default=None, repr=False)

    @property
    def identity(self) -> str:
        """A string that identifies the player by its file's hash or state, not by its path."""
        return (self.spec_at(self.sha256) if self.sha256 else self.spec.lower()) + self.extra_hash

    @property
    def is_chat(self) -> bool:
        return Spec.parse(self.spec).is_chat

    @property
    def runs_user_code(self) -> bool:
        """Whether it is a *code player*, which may change though its identity stays the same.

        A `chat:` player counts as one, since its server is the user's choice.
        """
        has_no_spec = self.spec.startswith(PLACEHOLDER_START)
        return self.in_subprocess or self.model_code is not None or has_no_spec or self.is_chat

    @property
    def weights(self) -> Path | None:
        """The player's checkpoint, or None if it is scripted, an object or Python code."""
        return self.source if self.source and self.source.suffix != ".py" else None

    def known_as(self, identity: str | None) -> "Entrant":
        """Return the entrant under a stored `identity` if it may be that player, or else as it is.

        That holds for an object of the same class, whose hash also changes with the internals of
        the libraries that it uses, and for a `chat:` player with another address or concurrency.
        """
        if identity is None:
            return self
        if self.chat_settings:
            sha256, _, address = identity.removeprefix("chat:").partition(" ")
            if self.chat_settings.asks_as(sha256):
                return dataclasses.replace(self, sha256=sha256, extra_hash=f" {address}")
        elif identity.startswith(f"{self.spec.lower()} {self.label} "):
            own = self.identity.removesuffix(self.extra_hash)
            return dataclasses.replace(self, extra_hash=identity.removeprefix(own))
        return self

    def may_be(self, identity: str | None) -> bool:
        """Whether a stored `identity` is the entrant's, or one that `known_as` would give it."""
        return self.known_as(identity).identity == identity

    def spec_at(self, place: str) -> str:
        """Return the spec with its file's path replaced by `place`."""
        return str(dataclasses.replace(Spec.parse(self.spec), place=place))

    def check_unchanged(self, file: Path | None) -> None:
        """Raise `UnoError` unless `file` has the hash that `source` had on entry."""
        if file is not None and file_hash(file) != self.sha256:
            raise UnoError(
                f"{self.source} changed after the tournament began. "
                "Enter a copy of a player that is still being trained."
            )


def entrant_of(given: PlayerLike, player: Player) -> Entrant:
    """Describe the `player` that has just been loaded from `given`."""
    info, source, is_object = player.info, player.source, given is player.policy
    games = SEARCH_CHUNK if info.reads_text else FAST_CHUNK if info.is_fast else CUSTOM_CHUNK
    sha256, pickled, model_code, extra_hash = hash_if_any(source), None, None, ""
    if is_object:
        with contextlib.suppress(Exception):  # it may hold a lock, a connection or the like
            pickled = cloudpickle.dumps(given)
    chat = cast(ChatPlayer, player.policy) if player.is_chat else None
    if chat:
        sha256, pickled = chat.model.settings.sha256(), cloudpickle.dumps(chat)
        extra_hash = f" {hashlib.sha256(chat.model.address.encode()).hexdigest()[:16]}"
    elif player.spec is None:
        # The label comes first, so that the order of the entrants does not rest on the hash.
        extra_hash = f" {player.label} {object_hash(given)}"
    else:
        spec = Spec.parse(player.spec)
        games = SEARCH_CHUNK if spec.is_search else games
        if source and info.has_own_model and not spec.name:
            unpacked = unpacked_code(source)
            model_code = unpacked or code_file(source)
            extra_hash = f" {file_hash(unpacked) if unpacked else code_digest(source)}"
    entrant = Entrant(
        label=player.label,
        spec=player.spec or spec_or_placeholder(given),
        source=source,
        sha256=sha256,
        chunk_games=games,
        model_code=model_code,
        extra_hash=extra_hash,
        is_object=is_object,
        pickled=pickled,
        info=info,
        in_subprocess=isinstance(player, SubprocessPlayer),
        load_failure=player.load_failure,
        chat_settings=chat.model.settings if chat else None,
    )
    if entrant.runs_user_code and not player.is_chat:
        # No hash shows all of an installed package, or of an object that cannot be pickled.
        is_installed = source is not None and not is_user_file(source.absolute())
        hidden = Dependencies(is_opaque=is_installed or (is_object and pickled is None))
        with contextlib.suppress(PlayerFault):  # it will fail at its first decision too
            inputs = inputs_of(player) | hidden
            state = player.call(_state_of, decisions=math.inf)
            return dataclasses.replace(entrant, inputs=inputs, state=state)
    return entrant


def _state_of(player: Player) -> str:
    return state_hash(player.policy)


def object_hash(player: object) -> str:
    """Hash an object's code and state: all of it, or else what can be read without pickling."""
    try:
        return fingerprint(player)
    except Exception:
        return state_hash(player)


def load_in_worker(
    entrants: Sequence[Entrant], rules: Rules, fault_policy: FaultPolicy
) -> dict[str, Player]:
    """Load the entrants' players in a worker process, and return them by label."""
    players = {each.label: _load(each, rules, fault_policy) for each in entrants}
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    return players


def _load(entrant: Entrant, rules: Rules, fault_policy: FaultPolicy) -> Player:
    make = functools.partial(load, entrant.spec, rules, trust_code=entrant.model_code is not None)
    if entrant.in_subprocess:
        player = SubprocessPlayer(make, entrant.label, fault_policy, entrant.spec, entrant.info)
        player.pin(entrant.source, entrant.sha256)
        player.load_failure = entrant.load_failure
        return player
    if entrant.pickled is None:
        policy = make()
        entrant.check_unchanged(entrant.source)
    else:
        try:
            policy = cloudpickle.loads(entrant.pickled)
        except Exception as error:
            raise UnoError(
                f"{entrant.label} cannot be copied to another process: {error}."
            ) from error
    return Player(policy, entrant.label, fault_policy, entrant.spec if entrant.is_chat else None)
