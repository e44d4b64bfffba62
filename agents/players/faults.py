"""What goes wrong in a user's player, how that is told, and what is to be done about it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from uno_env import Game, UnoError, decode_observation
from uno_env.support.errors import choose, real_number

FAIL, FORFEIT, RANDOM = ON_FAULT = ("fail", "forfeit", "random")
# What is counted of a player that is let off. A text player lapses without any fault of its code.
LAPSES = ("asked_again", "random_moves", "forfeits")
COUNTED = ("decisions", *LAPSES)
_RANGES = {"decision_seconds": (0.001, 86_400), "player_memory": (0.1, 1_000_000)}


@dataclass(frozen=True)
class Handling:
    """The flags of these names."""

    on_fault: str = FAIL
    decision_seconds: float | None = None
    player_memory: float | None = None  # in GB

    def changed(self, flags: Mapping[str, Any]) -> "Handling":
        """By those of the flags that are its own and are given."""
        checked: dict[str, Any] = {}
        if flags.get("on_fault") is not None:
            checked["on_fault"] = choose("value of --on-fault", flags["on_fault"], ON_FAULT)
        for name, bounds in _RANGES.items():
            if flags.get(name) is not None:
                checked[name] = real_number(_flag(name), flags[name], *bounds)
        return dataclasses.replace(self, **checked)

    def seconds_for(self, decisions: int) -> float | None:
        return self.decision_seconds and self.decision_seconds * decisions

    def flags(self) -> list[str]:
        """For a command line."""
        given = {name: value for name, value in vars(self).items() if value not in (None, FAIL)}
        return [word for name, value in given.items() for word in (_flag(name), str(value))]


STRICT = Handling()
HANDLING_FLAGS = tuple(vars(STRICT))


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Trouble(Exception):
    """What a player did, as the rest of a sentence that begins with its name."""


class WrongAnswer(Trouble):
    """It is no array of actions at all, so no one row is to blame."""


class Unusable(Trouble):
    """The player could not be made, or cannot go on."""


class Lost(Trouble):
    """Its process is gone, and its memory with it."""


class Killed(Lost):
    """By a signal that may have come from anyone."""


@dataclass(frozen=True)
class Fault:
    player: str
    problem: str
    position: str
    observation: list[float]
    mask: list[int]

    @classmethod
    def at(cls, game: Game, player: str, problem: object) -> "Fault":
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
    """Of the `COUNTED`. Empty if there are none."""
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
