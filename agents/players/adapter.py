"""A player as a command holds it: with a label, and in a subprocess if it is a user's code."""

import contextlib
import hashlib
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from uno_env import Policy, Rules, UnoError
from uno_env.policy import takes_compact, wants_context

from ..support.run_files import code_file
from ..support.storage import file_hash, hash_if_any
from ..support.terminal import notify
from ..support.user_code.imports import users_modules
from .faults import FAIL, STRICT, Handling, Killed, Lost, Unusable
from .inputs import ABSENT, Marks, report_process, variables_read
from .loader import Player, as_player, known_spec
from .protocols import HasActionChances, HasProbabilities, HasWinChances
from .spec import Spec, spec_of
from .subprocess_player import Apart, within
from .text import TextPlayer

Result = TypeVar("Result")


class Facts(NamedTuple):
    """A player's capabilities, in a form that can be sent from its subprocess."""

    wants_context: bool = False
    takes_compact: bool = False
    has_thoughts: bool = False  # it has `probabilities` or `win_chances`
    has_action_chances: bool = False
    reads_text: bool = False
    is_network: bool = False
    has_own_model: bool = False
    files: tuple[Path, ...] = ()  # the user's files that its process has read or may import
    module_file: Path | None = None  # the source of the module, for a spec `module:NAME`
    variables: Marks = frozenset()  # the environment variables that it read on loading

    def input_hashes(self) -> dict[str, str]:
        """Return the name of each file and variable that the player read on loading, by a hash."""
        variables = {
            hashlib.sha256(f"{name}={mark}".encode()).hexdigest(): name
            for name, mark in self.variables
        }
        return {file_hash(file): file.name for file in self.files} | variables


def _facts(player: Policy, module: str | None = None, is_apart: bool = False) -> Facts:
    searched = getattr(player, "policy", player)
    neural = sys.modules.get(f"{__package__}.neural")  # not imported: that would load torch
    network = searched if neural and isinstance(searched, neural.NetworkPlayer) else None
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return Facts(
        wants_context(player),
        takes_compact(player),
        isinstance(player, HasProbabilities | HasWinChances),
        isinstance(player, HasActionChances),
        isinstance(searched, TextPlayer),
        network is player,
        bool(network and network.architecture and network.architecture.code),
        _files_of(player) if is_apart else (),
        Path(file) if file and file.endswith(".py") else None,
        variables_read() if is_apart else frozenset(),
    )


def _files_of(player: Policy) -> tuple[Path, ...]:
    """Return the user's files and modules that the player's process has read."""
    opened = {Path(name) for name, mark in report_process(player).files if mark != ABSENT}
    return tuple(sorted(filter(Path.is_file, opened | {*users_modules().values()})))


class Guest:
    """A player with its label and fault policy, called alike in this process or a subprocess."""

    def __init__(
        self,
        label: str,
        player: Policy | Apart,
        handling: Handling = STRICT,
        facts: Facts | None = None,
    ):
        self.label, self.player, self.handling = label, player, handling
        self.facts = facts or within(player, _facts)
        self.failure: str | None = None  # why it could not be made

    def run(self, function: Callable[..., Result], *arguments: Any, decisions: int = 1) -> Result:
        """Return `function(player, *arguments)`, or raise `Trouble`.

        The call gets the time limit of so many `decisions`.
        """
        if self.failure is not None:
            raise Unusable(self.failure)
        return within(
            self.player, function, *arguments, seconds=self.handling.seconds_for(decisions)
        )

    def run_again_if_killed(
        self, function: Callable[..., Result], *arguments: Any, decisions: int = 1
    ) -> Result:
        with contextlib.suppress(Killed):
            return self.run(function, *arguments, decisions=decisions)
        return self.run(function, *arguments, decisions=decisions)

    @property
    def endings(self) -> int:
        """How many times the player's subprocess has ended, and so lost what it remembered."""
        return self.player.endings if isinstance(self.player, Apart) else 0

    def give_up_on(self, stop_request: threading.Event) -> None:
        """Make a long wait for the player raise KeyboardInterrupt once `stop_request` is set."""
        if isinstance(self.player, Apart):
            self.player.stop_request = stop_request

    def close(self) -> None:
        """End the player's subprocess, if it has one. The next call starts another."""
        if isinstance(self.player, Apart):
            self.player.close()


def invite(
    label: str,
    given: Player,
    rules: Rules,
    trust_code: bool = False,
    handling: Handling = STRICT,
    may_fail: bool = False,
) -> Guest:
    """Load a player as a `Guest`, in a subprocess if it runs a user's code.

    With `may_fail`, a player that cannot be made fails at its first decision instead.
    """
    if not runs_apart(given, trust_code):
        guest = Guest(label, as_player(given, rules, trust_code), handling)
        if known_spec(given) is None and (handling.decision_seconds or handling.player_memory):
            notify(
                f"Warning: {label} is an object in this process, so its time and memory have no "
                "limit. Give it as FILE.py:NAME."
            )
        return guest
    spec = given if isinstance(given, str) else spec_of(given)  # type: ignore[arg-type]
    guest = Guest(
        label, apart := Apart(label, spec, rules, trust_code, handling), handling, Facts()
    )
    try:
        with contextlib.suppress(Killed):
            apart.start()
        apart.start()
        guest.facts = guest.run_again_if_killed(
            _facts, Spec.parse(spec).module, True, decisions=10**6
        )
        modules = (file for file in guest.facts.files if file.suffix == ".py")
        for file in (source_of(spec, guest.facts), *modules):
            apart.pin(file, hash_if_any(file))
    except Lost as lost:
        guest.failure = f"could not be loaded: it {lost}"
        if not may_fail:
            raise UnoError(f"{label} {guest.failure} Mend it, or name another player.") from None
    except UnoError as error:
        file = Spec.parse(spec).file()
        if not may_fail or handling.on_fault == FAIL or not (file and file.is_file()):
            raise
        guest.failure = f"could not be loaded: {error}"
    return guest


def source_of(given: Player, facts: Facts) -> Path | None:
    """Return the file of code or weights that defines the player, or None."""
    spec = known_spec(given)
    return None if spec is None else facts.module_file or Spec.parse(spec).file()


def runs_apart(given: Player, trust_code: bool) -> bool:
    """Whether this spec runs a user's code, and so needs a subprocess."""
    if hasattr(given, "act") or (text := known_spec(given)) is None:
        return False
    spec = Spec.parse(text)
    if spec.name is not None:
        return True
    file = spec.file()
    return trust_code and file is not None and code_file(file).is_file()


@contextlib.contextmanager
def closing(guests: Iterable[Guest]) -> Iterator[None]:
    """Close the players that `guests` holds when the block ends."""
    try:
        yield
    finally:
        for guest in guests:
            guest.close()
