"""The faults of players, their reports, and the fault policy that says what to do about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from uno_env import Game, UnoError, decode_observation
from uno_env.support.errors import choose, real_number
from uno_env.text.words import counted

FAIL, FORFEIT, RANDOM = ON_FAULT = ("fail", "forfeit", "random")
# The fallbacks that keep a game going when a player gives no legal move. For a text player, that
# needs no fault in its code. Results store these counts under the key "lapses".
FALLBACKS = ("asked_again", "random_moves", "forfeits")
COUNTED = ("decisions", *FALLBACKS)


@dataclass(frozen=True)
class FaultPolicy:
    """The values of `--on-fault`, `--decision-seconds` and `--player-memory`."""

    on_fault: str = FAIL
    decision_seconds: float | None = None
    player_memory: float | None = None  # in GB

    @classmethod
    def of(
        cls,
        on_fault: str | None = None,
        decision_seconds: float | None = None,
        player_memory: float | None = None,
    ) -> "FaultPolicy":
        """Return the policy that these flags give, checked. None stands for a flag's default."""
        if decision_seconds is not None:
            decision_seconds = real_number("--decision-seconds", decision_seconds, 0.001, 86_400)
        if player_memory is not None:
            player_memory = real_number("--player-memory", player_memory, 0.1, 1_000_000)
        action = FAIL if on_fault is None else choose("value of --on-fault", on_fault, ON_FAULT)
        return cls(action, decision_seconds, player_memory)

    def changed(self, flags: Mapping[str, Any]) -> "FaultPolicy":
        """Return a copy with the fields that `flags` sets, checked. Other keys are ignored."""
        given = {name: flags[name] for name in vars(self) if flags.get(name) is not None}
        return self.of(**vars(self) | given)

    def flags(self) -> list[str]:
        """Return the command-line words that give this policy, leaving out the defaults."""
        words = []
        for name, value in vars(self).items():
            if value not in (None, FAIL):
                words += [f"--{name.replace('_', '-')}", str(value)]
        return words


STRICT = FaultPolicy()
FAULT_FLAGS = tuple(vars(STRICT))


class PlayerFault(Exception):
    """A player's fault, worded as the rest of a sentence that begins with the player's name."""


class MalformedActions(PlayerFault):
    """The player's answer is not an array of actions at all, so no one row is to blame."""


class FatalFault(PlayerFault):
    """The player could not be made, or cannot go on."""


class ProcessLost(PlayerFault):
    """The player's process is gone, and with it what the player remembered."""


class ProcessKilled(ProcessLost):
    """The player's process was ended by SIGKILL or SIGTERM, which anyone may have sent."""


@dataclass(frozen=True)
class FaultReport:
    """A report of a player's fault, with the position in which it happened."""

    player: str
    problem: str
    position: str = "none."  # for a fault outside a game
    observation: list[float] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)

    @classmethod
    def at(cls, game: Game, player: str, problem: object) -> "FaultReport":
        """Return the report of `problem` at the game's current decision."""
        observation, mask = game.observe(game.to_move)
        seen = decode_observation(observation, game.rules)
        position = (
            f"game seed {game.seed}, seat {game.to_move}, phase {seen.phase}, top {seen.top}, "
            f"color {seen.color}, hand sizes {seen.hand_sizes}; hand: {', '.join(seen.hand)}; "
            f"legal: {', '.join(game.legal_actions())}."
        )
        return cls(player, str(problem), position, observation.tolist(), mask.tolist())

    def __str__(self) -> str:
        return f"{self.player} {self.problem}\nPosition: {self.position}"


class PlayerError(UnoError):
    """A player failed. The argument is the `FaultReport`."""

    @property
    def fault(self) -> FaultReport:
        fault: FaultReport = self.args[0]
        return fault


def describe_fallbacks(counts: Mapping[str, Any]) -> str:
    """Describe the counts that `COUNTED` names, as in "forfeited 2 games", or return ""."""
    parts = [
        f"{did} {counts[name]:,} of {counts['decisions']:,} decisions "
        f"({counts[name] / counts['decisions']:.1%})"
        for name, did in (
            ("asked_again", "had to be asked again in"),
            ("random_moves", "moved at random in"),
        )
        if counts[name]
    ]
    if counts["forfeits"]:
        parts.append(f"forfeited {counted(counts['forfeits'], 'game')}")
    return ", and ".join(parts)
