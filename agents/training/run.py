"""`uno_agents.train`: from the flags of `uno train` to a finished run."""

import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uno_env import Policy, UnoError
from uno_env.rules import RulesLike
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import quoted, whole_number
from uno_env.support.files import user_path

from ..models.architecture import Architecture
from ..models.model import Model
from ..players.faults import HANDLING_FLAGS, Handling
from ..players.loader import Player, load
from ..players.neural import load_network_player
from ..players.spec import PAST, SELF, STYLES
from ..reports.curves import read_metrics
from ..run_files import NETWORK_FILE, SNAPSHOTS_FOLDER
from ..tables import table_of
from ..terminal import notify
from . import session
from .config import REPEATED, merged_flags
from .mix import read_mix
from .monitor import newest_metrics
from .plan import MAX_STEPS, RunPlan, budget_of

MAX_OPPONENTS = 64
_FREE_ON_RESUMING = (
    "resume",
    "minutes",
    "steps",
    "device",
    "threads",
    "trust_code",
    *HANDLING_FLAGS,
)


class Run:
    """A run's folder, and what is in it."""

    def __init__(self, ending: session.Ending):
        self.folder, self.steps, self.seconds = ending.folder, ending.steps, ending.seconds
        self._plan = ending.plan

    @functools.cached_property
    def player(self) -> Policy:
        if self._plan.algo != "ppo":
            return load(self.folder)
        return load_network_player(self.folder / NETWORK_FILE, given=self._plan.model)

    @property
    def metrics(self) -> list[dict[str, float]]:
        """The rows of `metrics.csv`."""
        return read_metrics(newest_metrics(self.folder)).rows

    @property
    def snapshots(self) -> list[Path]:
        """What `keep_every` kept, the earliest first."""
        return sorted((self.folder / SNAPSHOTS_FOLDER).glob("[0-9]*"))

    def __repr__(self) -> str:
        return f"<Run of {self.steps:,} steps in {self.folder}>"


def train(
    *,
    model: type[Model] | str | None = None,
    rules: RulesLike | None = None,
    players: int | None = None,
    set: Mapping[str, Any] | None = None,
    mix: str | os.PathLike[str] | Sequence[RulesLike] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: str | os.PathLike[str] | None = None,
    algo: str | None = None,
    opponent: Player | Sequence[Player] | None = None,
    init: Player | Model | None = None,
    tune: Mapping[str, Any] | None = None,
    keep_every: int | None = None,
    config: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    device: str | None = None,
    threads: int | None = None,
    trust_code: bool | None = None,
    on_fault: str | None = None,
    decision_seconds: float | None = None,
    player_memory: float | None = None,
) -> Run:
    """Train as `uno train` does; each keyword is the flag of that name, with the same default.

    Ctrl-C, SIGTERM or SIGUSR1 saves the run, and then raises KeyboardInterrupt so that a loop over
    runs stops too. The same call with the same `out` goes on, or returns the finished run.
    """
    flags = {name: value for name, value in locals().items() if value is not None}
    call = ", ".join(f"{name}={quoted(value)}" for name, value in flags.items())
    ending = run_training(flags, f"uno_agents.train({call})")
    if ending.is_leader and ending.warning:
        notify(ending.warning)
    if ending.interrupted:
        if ending.is_leader:
            notify(f"Stopped and saved. Go on with resume={str(ending.folder)!r}.")
        raise KeyboardInterrupt
    return Run(ending)


def run_training(given: Mapping[str, Any], command: str) -> session.Ending:
    flags = merged_flags(given)
    budget = budget_of(flags.get("minutes"), flags.get("steps"))
    machine = flags.get("device", "auto"), flags.get("threads")
    if "resume" in flags:
        folder = user_path(flags["resume"])
        return session.resume(folder, budget, command, *machine, _given_again(flags))
    plan = dataclasses.replace(_plan(flags), budget=budget or RunPlan.budget, commands=[command])
    return session.start(plan, user_path(flags["out"]) if "out" in flags else None, *machine)


def _plan(flags: Mapping[str, Any]) -> RunPlan:
    if "mix" in flags and ("rules" in flags or "players" in flags):
        raise UnoError("A mix names its own rules and players. Leave out --rules and --players.")
    table = table_of(flags.get("rules"), flags.get("players"), flags.get("set"))
    tables = read_mix(flags["mix"], flags.get("set", {})) if "mix" in flags else []
    keep_every = flags.get("keep_every")
    if keep_every is not None:
        keep_every = whole_number("--keep-every", keep_every, 1, MAX_STEPS)
    return RunPlan(
        algo=flags.get("algo", "ppo"),
        rules=(tables[0] if tables else table).to_dict(),
        mix=[each.to_dict() for each in tables],
        opponents=_opponents(flags.get("opponent", SELF)),
        init=_player(flags.get("init")),
        seed=whole_number("--seed", flags.get("seed", 0), 0, MAX_SEED // 2),
        settings=flags.get("tune", {}),
        model=_architecture(flags.get("model")),
        keep_every=keep_every,
        handling=Handling().changed(flags),
        **{name: flags[name] for name in REPEATED if name in flags},
        trust_code=flags.get("trust_code", False),
    )


def _given_again(flags: Mapping[str, Any]) -> dict[str, Any]:
    """What a resumed run may be given again: its class, and its opponents as they are now."""
    again: dict[str, Any] = {"trust_code": flags.get("trust_code", False)}
    again |= {name: flags.get(name) for name in HANDLING_FLAGS}
    for name in (name for name in flags if name not in _FREE_ON_RESUMING):
        if name == "model" and isinstance(flags[name], type):
            again["model"] = _architecture(flags[name])
        elif name == "opponent":
            again["opponents"] = _opponents(flags[name])
        else:
            raise UnoError(
                f"--{name.replace('_', '-')} cannot change in a resumed run. Leave it out, or "
                f"start a new run from these weights with --init {flags['resume']}."
            )
    return again


def _architecture(model: object) -> Architecture | None:
    return model if model is None or isinstance(model, Architecture) else Architecture.of(model)


def _opponents(given: Any) -> tuple[Player, ...]:
    entries = given if isinstance(given, list | tuple) else [given]
    if not 1 <= len(entries) <= MAX_OPPONENTS:
        raise UnoError(f"A pool takes 1 to {MAX_OPPONENTS} opponents, not {len(entries)}.")
    return tuple(
        each.lower()
        if isinstance(each, str) and each.lower() in (SELF, PAST, STYLES)
        else _player(each)
        for each in entries
    )


def _player(given: Any) -> Any:
    return given.player if isinstance(given, Run) else given
