"""What goes wrong in a user's player, how that is told, and what is to be done about it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from uno_env import Game, UnoError, decode_observation
from uno_env.support.errors import choose, real_number

FAIL, FORFEIT, RANDOM = ON_FAULT = ("fail", "forfeit", "random")
# What is counted when a player gives no legal move and play goes on. For a text player, that needs
# no fault in its code.
LAPSES = ("asked_again", "random_moves", "forfeits")
COUNTED = ("decisions", *LAPSES)
_RANGES = {"decision_seconds": (0.001, 86_400), "player_memory": (0.1, 1_000_000)}


@dataclass(frozen=True)
class Handling:
    """A fault policy: the values of `--on-fault`, `--decision-seconds` and `--player-memory`."""

    on_fault: str = FAIL
    decision_seconds: float | None = None
    player_memory: float | None = None  # in GB

    def changed(self, flags: Mapping[str, Any]) -> "Handling":
        """Return a copy with the fields that `flags` sets, checked. Other keys are ignored."""
        checked: dict[str, Any] = {}
        if flags.get("on_fault") is not None:
            checked["on_fault"] = choose("value of --on-fault", flags["on_fault"], ON_FAULT)
        for name, bounds in _RANGES.items():
            if flags.get(name) is not None:
                checked[name] = real_number(_flag(name), flags[name], *bounds)
        return dataclasses.replace(self, **checked)

    def seconds_for(self, decisions: int) -> float | None:
        """Return the time limit for a call with so many decisions, or None for no limit."""
        return self.decision_seconds and self.decision_seconds * decisions

    def flags(self) -> list[str]:
        """Return the command-line words that give this policy, leaving out the defaults."""
        given = {name: value for name, value in vars(self).items() if value not in (None, FAIL)}
        return [word for name, value in given.items() for word in (_flag(name), str(value))]


STRICT = Handling()
HANDLING_FLAGS = tuple(vars(STRICT))


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Trouble(Exception):
    """A player's fault, worded as the rest of a sentence that begins with the player's name."""


class WrongAnswer(Trouble):
    """The player's answer is not an array of actions at all, so no one row is to blame."""


class Unusable(Trouble):
    """The player could not be made, or cannot go on."""


class Lost(Trouble):
    """The player's process is gone, and with it what the player remembered."""


class Killed(Lost):
    """The player's process was ended by SIGKILL or SIGTERM, which anyone may have sent."""


@dataclass(frozen=True)
class Fault:
    """A report of a player's fault, with the position in which it happened."""

    player: str
    problem: str
    position: str
    observation: list[float]
    mask: list[int]

    @classmethod
    def at(cls, game: Game, player: str, problem: object) -> "Fault":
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
    """A player failed. The argument is the `Fault`."""

    @property
    def fault(self) -> Fault:
        fault: Fault = self.args[0]
        return fault


def lapse_words(lapses: Mapping[str, Any]) -> str:
    """Describe the counts that `COUNTED` names, as in "forfeited 2 games", or return ""."""
    parts = [
        f"{did} {lapses[name]:,} of {lapses['decisions']:,} decisions "
        f"({lapses[name] / lapses['decisions']:.1%})"
        for name, did in (
            ("asked_again", "was asked again in"),
            ("random_moves", "moved at random in"),
        )
        if lapses[name]
    ]
    if lapses["forfeits"]:
        parts.append(f"forfeited {lapses['forfeits']:,} game{'s' * (lapses['forfeits'] > 1)}")
    return ", and ".join(parts)
