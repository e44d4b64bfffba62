"""`Player`, the one interface through which this package uses any policy.

A *policy* is what a user writes or `load` returns: an object with `act`, and perhaps more. A
*player* is a policy that has been adapted, so that every method takes compact observations, masks
and a context, whatever the policy itself takes.
"""

import contextlib
import functools
import hashlib
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from uno_env import GameBatch, Policy
from uno_env.history import Context
from uno_env.policy import Adapter
from uno_env.support.arrays import Array

from ..support.storage import file_hash
from ..support.user_code import describe_exception
from ..support.user_code.dependencies import Dependencies, DependencyRecorder, Hashes
from .faults import STRICT, FaultPolicy, PlayerFault
from .spec import Spec
from .styles import OpponentModel

Result = TypeVar("Result")
# A question about `n` decisions: `query(compact, masks, context)`.
Query: TypeAlias = Callable[[Array, Array, Context | None], Result]

_QUERIES = ("probabilities", "action_chances", "win_chances")


class PlayerInfo(NamedTuple):
    """What kind of policy a player has, and what it read on loading. This can be pickled."""

    wants_context: bool = False
    queries: frozenset[str] = frozenset()  # those of `_QUERIES` that it answers
    is_fast: bool = False  # it reads compact observations, so it is written for large batches
    reads_text: bool = False
    is_actor_critic: bool = False  # it is a network with a policy and a trained critic
    has_own_model: bool = False  # its network is a user's `Model`
    # The rest is known only of a player in a subprocess.
    files: tuple[Path, ...] = ()  # the user's files that the process has read or may import
    module_file: Path | None = None  # the source of the module, for a spec `module:NAME`
    variables: Hashes = frozenset()  # the environment variables that it read

    def input_hashes(self) -> dict[str, str]:
        """Return the name of each file and variable that the player read on loading, by a hash."""
        variables = {
            hashlib.sha256(f"{name}={digest}".encode()).hexdigest(): name
            for name, digest in self.variables
        }
        return {file_hash(file): file.name for file in self.files} | variables


class Player(Adapter):
    """A policy with a label, a fault policy, and one calling convention.

    Every player has `act(compact, masks, rng, context)` and `forget(keys)`. Each capability below
    is a function, or None if the policy lacks it. The context is ignored by a policy that wants
    none.

    Args:
        policy: An object with `act`.
        label: The player's name in results and messages.
        fault_policy: What a `PlayerRunner` does when the player fails.
        spec: The spec that loads this policy, if there is one.

    Attributes:
        probabilities: The policy's weight on each action, `[n, actions]`, zero on illegal ones.
        action_chances: The exact probability with which `act` takes each action, `[n, actions]`.
        win_chances: The chance that the seat to move wins, as that seat sees it, `[n]`.
        beliefs: How likely each unseen copy of a card is to be in the next player's hand,
            `[n, cards]`. The answer is None if the network predicts no such thing.
        values: `values(games, rows)` is each seat's chance of winning, `[rows, seats]`, with all
            hands known.
        opponent_model: The policy's memory at each decision, and what it expects of its opponents.
        set_memory: `set_memory(keys, states)` carries that memory into other games.
        values_against: `values_against(games, rows, habits)` is `values`, given that seat 0's
            opponents play by these habits.
        share_past: `share_past(context, keys)` reads the events of the context's one row, and
            remembers them under each of `keys`.
    """

    # Only a `SubprocessPlayer` can fail to load, be timed, lose its memory or be interrupted.
    load_failure: str | None = None  # why the policy could not be made
    time_limit: float | None = None  # the seconds that it may take for a decision
    restarts = 0  # how many times its process has ended, and with it the policy's memory
    stop_request: threading.Event | None = None  # once set, a long wait raises KeyboardInterrupt

    probabilities: Query[Array] | None
    action_chances: Query[Array] | None
    win_chances: Query[Array] | None

    def __init__(
        self,
        policy: Policy | None,
        label: str = "The player",
        fault_policy: FaultPolicy = STRICT,
        spec: str | None = None,
    ):
        super().__init__(policy)
        self.label, self.fault_policy, self.spec = label, fault_policy, spec
        self.recorder = DependencyRecorder()
        # What the client of a `chat:` player reads, such as its key, is none of its inputs.
        self.is_chat = spec is not None and Spec.parse(spec).is_chat
        self._set_info(self._describe())

        # The hooks of a search have common names, so they count only if the policy has these two.
        hooks = policy if hasattr(policy, "beliefs") and hasattr(policy, "values") else None
        self.beliefs: Query[Array | None] | None = self._query("beliefs", hooks is not None)
        self.values: Callable[[GameBatch, Array], Array] | None = getattr(hooks, "values", None)
        self.opponent_model: Query[OpponentModel] | None = self._query(
            "opponent_model", hasattr(hooks, "opponent_model")
        )
        self.set_memory: Callable[[Array, Array], None] | None = getattr(hooks, "set_memory", None)
        self.values_against: Callable[[GameBatch, Array, Array], Array] | None = getattr(
            hooks, "values_against", None
        )
        self.share_past: Callable[[Context, Array], None] | None = getattr(
            policy, "share_past", None
        )

    @property
    def source(self) -> Path | None:
        """The file of code or weights that defines the player, if there is one."""
        return None if self.spec is None else self.info.module_file or Spec.parse(self.spec).file()

    def call(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        decisions: float = 1,
        retry: bool = True,
    ) -> Result:
        """Return `function(player, *arguments)`, called in the process where the policy is.

        Args:
            function: An importable function. Anything that it raises becomes a `PlayerFault`.
            arguments: Its other arguments, which a subprocess gets as copies.
            decisions: The call may take this many times the `time_limit`.
            retry: Whether to call once more if the process is killed, which anyone may have done.
        """
        try:
            return function(self, *arguments)
        except PlayerFault:
            raise
        except (Exception, SystemExit) as error:
            raise PlayerFault(f"{describe_exception(error)}.") from error

    def recording_inputs(self) -> contextlib.AbstractContextManager[object]:
        """Return a context in which the files and variables that are read count as the player's."""
        return contextlib.nullcontext() if self.is_chat else self.recorder

    def inputs(self) -> Dependencies:
        """Return the files and environment variables that the player has read so far."""
        return Dependencies() if self.is_chat else self.call(_recorded_inputs, decisions=math.inf)

    def close(self) -> None:
        """End the player's subprocess, if it has one. The next call starts another."""

    def _describe(self) -> PlayerInfo:
        inner = getattr(self.policy, "policy", self.policy)  # the policy under a search
        neural = sys.modules.get(f"{__package__}.neural")  # not imported: that would load torch
        is_network = neural is not None and isinstance(inner, neural.NetworkPlayer)
        return PlayerInfo(
            wants_context=self.wants_context,
            queries=frozenset(e for e in _QUERIES if callable(getattr(self.policy, e, None))),
            is_fast=self._takes_compact,
            reads_text=getattr(inner, "reads_text", False) is True,
            is_actor_critic=is_network and inner is self.policy and inner.settings.is_actor_critic,
            has_own_model=bool(is_network and inner.architecture and inner.architecture.code),
        )

    def _set_info(self, info: PlayerInfo) -> None:
        self.info, self.wants_context = info, info.wants_context
        self.probabilities, self.action_chances, self.win_chances = (
            self._query(name, name in info.queries) for name in _QUERIES
        )

    def _query(self, method: str, is_present: bool) -> Query[Any] | None:
        return functools.partial(self.ask, method) if is_present else None


def _recorded_inputs(player: Player) -> Dependencies:
    return player.recorder.report(player.policy)


@contextlib.contextmanager
def closing(players: Iterable[Player]) -> Iterator[None]:
    """Close the players that `players` holds when the block ends."""
    try:
        yield
    finally:
        for player in players:
            player.close()
