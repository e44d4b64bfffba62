"""The flags of `uno train` and `uno exploit`, each with its type, default, range and help.

The command line, the keywords of `uno_agents.train` and the keys of a `--config` file all follow
from these classes. This module does not import torch, so that `--help` is quick.
"""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeAlias, TypeVar

from pydantic import Field, StrictBool, field_validator, model_validator

from uno_env import Rules, UnoError
from uno_env.rules import OPTIONS, PRESETS, RulesLike, named_settings
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import quoted, real_number
from uno_env.support.settings_file import key_values

from ..players.faults import FaultPolicy
from ..players.loader import PlayerLike
from ..players.spec import SELF
from ..support.cores import MAX_THREADS
from ..support.rule_flags import rules_from_flags
from ..support.settings import Settings, checked_as, setting
from .tune import MODEL_PREFIX

if TYPE_CHECKING:
    from ..algorithms.algorithm import Algorithm
    from ..models.model import Model
else:
    # Stand-ins by the same names, which need no torch.
    Algorithm, Model = TypeVar("Algorithm"), TypeVar("Model")

MAX_MINUTES, MAX_STEPS, MAX_GAMES = 1_000_000, 10**15, 10**9

T = TypeVar("T")
# A value that is checked where it is used, as rules are by `Rules` and players by the loader.
CheckedOnUse: TypeAlias = Annotated[T, checked_as(Any)]
PathLike: TypeAlias = str | os.PathLike[str]


def flag(default: Any, metavar: str, meaning: str, repeats: bool = False, noun: str = "") -> Any:
    """Declare a flag that has no range. `meaning` is its help, for the command line and Python.

    `--help` shows `metavar` for the value, `repeats` lets the command line take the flag several
    times, and `noun` is what an error calls a choice, as in "Unknown device".
    """
    extra: dict[str, Any] = {"metavar": metavar, "repeats": repeats}
    return Field(default=default, description=meaning, title=noun or None, json_schema_extra=extra)


class RunConfig(Settings):
    """The flags of every command that trains."""

    noun: ClassVar[str] = "flag"

    rules: CheckedOnUse[RulesLike] = flag(
        "classic", "PRESET|FILE", f"{', '.join(PRESETS)}, or a TOML or JSON file."
    )
    players: CheckedOnUse[int | None] = flag(None, "N", "Seats, 2 to 10, in place of the rules'.")
    set: CheckedOnUse[Mapping[str, Any]] = flag(
        {}, "KEY=VALUE", "Rule options to change, as in stacking=same.", repeats=True
    )
    minutes: float = flag(2, "N", "How long to train. On resuming, it counts from now.")
    steps: int | None = setting(
        None, 1, MAX_STEPS, "The run's total of the learner's decisions, in place of minutes."
    )
    out: CheckedOnUse[PathLike | None] = flag(
        None, "FOLDER", "The run's folder. The default is a new one in runs/."
    )
    seed: int = setting(0, 0, MAX_SEED // 2, "The seed of the first weights and the games.")
    device: Literal["auto", "cpu", "cuda"] = flag(
        "auto", "NAME", "cpu, cuda, or auto for the faster of them.", noun="device"
    )
    threads: int | None = setting(
        None, 1, MAX_THREADS, "The most cores to use. The default is torch's number of threads."
    )
    trust_code: StrictBool = flag(False, "", "Run the code that a stored run holds or names.")
    on_fault: CheckedOnUse[str] = flag(
        FaultPolicy.on_fault,
        "WHAT",
        "When an opponent crashes, hangs or answers wrongly: fail, forfeit that game, or move at "
        "random.",
    )
    decision_seconds: CheckedOnUse[float | None] = flag(
        None, "N", "The time that a user's player, given by a spec, has for a decision."
    )
    player_memory: CheckedOnUse[float | None] = flag(
        None, "GB", "The memory in GB that such a player may hold."
    )

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> Self:
        """Check `flags`, among which None stands for a flag that is not given."""
        known = cls.model_fields
        return cls(**{key: v for key, v in flags.items() if v is not None or key not in known})

    @classmethod
    def label(cls, name: str) -> str:
        return f"--{name.replace('_', '-')}"

    @property
    def given(self) -> dict[str, Any]:
        """The flags that were given, as opposed to left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    @property
    def table(self) -> Rules:
        """The rules that `rules`, `players` and `set` describe together."""
        return rules_from_flags(self.rules, self.players, self.set)

    @property
    def fault_policy(self) -> FaultPolicy:
        return FaultPolicy.of(self.on_fault, self.decision_seconds, self.player_memory)

    @field_validator("set", mode="before")
    @classmethod
    def _read_set(cls, value: object) -> dict[str, Any]:
        return named_settings(_as_dict("--set", value), OPTIONS)

    @field_validator("minutes", mode="before")
    @classmethod
    def _read_minutes(cls, value: object) -> float:
        with contextlib.suppress(UnoError):
            if minutes := real_number("--minutes", value, 0, MAX_MINUTES):
                return minutes
        raise UnoError(
            f"--minutes must be above 0 and at most {MAX_MINUTES:,}, not {quoted(value)}."
        )

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if {"minutes", "steps"} <= self.model_fields_set:
            raise UnoError("Give --minutes or --steps, not both.")
        return self


class TrainConfig(RunConfig):
    """The flags of `uno train`."""

    mix: CheckedOnUse[PathLike | Sequence[RulesLike] | None] = flag(
        None, "FILE", "A file of tables to train on, in place of rules and players."
    )
    algo: CheckedOnUse[type[Algorithm] | str] = flag(
        "ppo",
        "NAME",
        "ppo, mmd, dmc, dqn, nfsp, maskable-ppo, or your own subclass of Algorithm as FILE.py:NAME "
        "or module:NAME.",
    )
    model: CheckedOnUse[type[Model] | str | None] = flag(
        None,
        "NAME",
        "recurrent, note-taker, or your own subclass of Model as FILE.py:NAME or module:NAME. "
        "The default is that of init, or else move-scorer-4.",
    )
    opponent: CheckedOnUse[PlayerLike | Sequence[PlayerLike] | Mapping[Any, float]] = flag(
        SELF,
        "SPEC[=WEIGHT]",
        "self, past for the learner's snapshots, styles for a family of scripted players, or any "
        "player. Several make a pool, from which each game draws one: equally often, or "
        "by weights, as in self=0.7 and greedy=0.3.",
        repeats=True,
    )
    init: CheckedOnUse[PlayerLike | Model | None] = flag(
        None, "SPEC", "The weights to start from: a champion, a run or a checkpoint."
    )
    tune: CheckedOnUse[Mapping[str, Any]] = flag(
        {},
        "KEY=VALUE",
        "Settings of the algorithm and arguments of the model to change, as in learning_rate=0.001 "
        "or model.width=256.",
        repeats=True,
    )
    keep_every: int | None = setting(
        None, 1, MAX_STEPS, "Keep a snapshot, which is a player, every so many steps."
    )
    resume: CheckedOnUse[PathLike | None] = flag(
        None, "FOLDER", "Go on with the run in this folder. It keeps its rules, seed and settings."
    )
    config: CheckedOnUse[PathLike | None] = flag(
        None,
        "FILE",
        "A TOML file of these flags, or a run's folder or run.json to repeat. Flags that are given "
        "override it.",
    )

    @field_validator("tune", mode="before")
    @classmethod
    def _read_tune(cls, value: object) -> dict[str, Any]:
        tune = _as_dict("--tune", value)
        # TOML reads `model.width = 16` as a nested table.
        nested = tune.pop("model") if isinstance(tune.get("model"), dict) else {}
        return tune | {MODEL_PREFIX + key: each for key, each in nested.items()}

    @model_validator(mode="after")
    def _check_mix(self) -> Self:
        if self.mix is not None and self.model_fields_set & {"rules", "players"}:
            raise UnoError(
                "A mix names its own rules and players. Leave out --rules and --players."
            )
        return self


class TrainKeywords(TrainConfig):
    """The keywords of `uno_agents.train`: the flags of `uno train`, and what only Python has."""

    callback: CheckedOnUse[Callable[[dict[str, float]], object] | None] = Field(
        default=None,
        description="A function that gets each row of metrics.csv, as a dict. If it returns False, "
        "the run is saved and returned, and can be resumed. If it raises, the run is saved first.",
    )

    @field_validator("callback")
    @classmethod
    def _check_callback(cls, value: object) -> object:
        if not callable(value):
            raise UnoError(f"callback must be a function of a row of metrics, not {quoted(value)}.")
        return value


class ExploitConfig(RunConfig):
    """The flags of `uno exploit`."""

    minutes: float = flag(20, "N", "How long to train.")
    games: int = setting(200_000, 1, MAX_GAMES, "Fresh games to measure on.")
    search_games: int | None = setting(
        None,
        0,
        MAX_GAMES,
        "Games for the local best response. The default is a hundredth of games.",
    )
    exact: bool = flag(False, "", "At a small table, compute the best response instead.")


def _as_dict(name: str, value: object) -> dict[str, Any]:
    """Return a mapping, or the `KEY=VALUE` texts of the flag `name`, as a dict."""
    if isinstance(value, Mapping):
        return {str(key): each for key, each in value.items()}
    pairs = value if isinstance(value, list | tuple) else [value]
    return key_values(name, [str(pair) for pair in pairs])
