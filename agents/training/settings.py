"""The native trainer's settings, which `--tune KEY=VALUE` changes."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from uno_env import UnoError
from uno_env.support.errors import choose, quoted, whole_number

from ..models.checkpoint import DEPTHS, WIDTHS
from ..models.move_scorer.network import Shape


def setting(default: float, low: float, high: float, meaning: str) -> Any:
    return field(default=default, metadata={"range": (low, high), "meaning": meaning})


@dataclass(frozen=True)
class NetworkSettings:
    """What both learners have in common."""

    width: int = setting(Shape.width, *WIDTHS, "units in a hidden layer")
    depth: int = setting(Shape.depth, *DEPTHS, "hidden layers of that width")

    @property
    def shape(self) -> Shape:
        return Shape(self.width, self.depth)


Settings = TypeVar("Settings", bound=NetworkSettings)


@dataclass(frozen=True)
class PPOSettings(NetworkSettings):
    minibatch: int = setting(1024, 8, 65536, "decisions in one update; twice as many games run")
    horizon: int = setting(16, 1, 256, "decisions of each game in one rollout")
    learning_rate: float = setting(8e-3, 0, 1, "Adam's first rate; less above a width of 128")
    entropy: float = setting(0.07, 0, 10, "the entropy bonus at the start")
    final_entropy: float = setting(0.0075, 0, 10, "the entropy bonus at the end")
    barrier: float = setting(0.1, 0, 10, "a log barrier on rare moves, as a share of that bonus")
    advantage_lambda: float = setting(0.4, 0, 1, "lambda for advantages, per own decision")
    value_lambda: float = setting(0.85, 0, 1, "lambda for the critic's targets, per decision")
    clip: float = setting(0.2, 0.001, 10, "PPO's bound on the change of a probability")
    guess_weight: float = setting(1.0, 0, 100, "weight of the beliefs about the next hand")
    draw_cost: float = setting(0.003, 0, 1, "taken from the advantage of a draw or a pass")
    averaging: float = setting(0.05, 0, 1, "the share of the run that the saved weights average")


# Defaults with `--init`: the usual ones would first undo what the weights know.
FINE_TUNING: dict[str, Any] = {
    "learning_rate": 1e-3,
    "entropy": 0.03,
    "final_entropy": 0.005,
    "minibatch": 2048,
}


def tuned(defaults: Settings, changes: Mapping[str, Any], start: Shape | None = None) -> Settings:
    """The user's changes, checked against their ranges and the shape of `--init`'s weights."""
    fields = {each.name: each for each in dataclasses.fields(defaults)}
    checked = {} if start is None else dataclasses.asdict(start)
    for key, value in changes.items():
        name = choose("setting", key, fields)
        low, high = fields[name].metadata["range"]
        if fields[name].type is int:
            value = whole_number(name, value, low, high)
        elif type(value) not in (int, float) or math.isnan(value) or not low <= value <= high:
            raise UnoError(f"{name} must be a number from {low} to {high}, not {quoted(value)}.")
        checked[name] = value
    settings = dataclasses.replace(defaults, **checked)
    if start not in (None, settings.shape):
        raise UnoError("--init keeps the shape of its weights. Leave out width and depth.")
    return settings
