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
from ..support.run_files import NETWORK_FILE, SNAPSHOTS_FOLDER
from ..support.tables import table_of
from ..support.terminal import notify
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
    """A finished training run, as `train` returns it.

    It can be passed to a later `train` as `init` or as an `opponent`.

    Attributes:
        folder: The `Path` of the run's folder, which `load` takes as a spec.
        steps: The number of decisions that the learner made, over the whole run.
        seconds: The time spent in training, over the whole run.
    """

    def __init__(self, ending: session.Ending):
        self.folder, self.steps, self.seconds = ending.folder, ending.steps, ending.seconds
        self._plan = ending.plan

    @functools.cached_property
    def player(self) -> Policy:
        """The trained policy, as `load` gives it. It is read from the folder on first use."""
        if self._plan.algo != "ppo":
            return load(self.folder)
        return load_network_player(self.folder / NETWORK_FILE, given=self._plan.model)

    @property
    def metrics(self) -> list[dict[str, float]]:
        """The rows of `metrics.csv`, the earliest first, each a dict from column to number.

        Columns include `steps`, `seconds`, `win_rate` against a scripted baseline, and the losses.
        """
        return read_metrics(newest_metrics(self.folder)).rows

    @property
    def snapshots(self) -> list[Path]:
        """The checkpoints that `keep_every` kept, the earliest first. `load` takes each path."""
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
    """Train an agent as `uno train` does, by self-play unless an opponent is given.

    Each keyword is the flag of that name, and None stands for its default. The same call with the
    same `out` goes on with an unfinished run, or returns the finished one.

    Args:
        model: A `Model` subclass, `FILE.py:NAME`, `module:NAME`, or a built-in name such as
            "recurrent" or "note-taker". The default is that of `init`, or else "move-scorer-3".
        rules: A `Rules`, a preset's name or a rule file. The default is "classic".
        players: The number of seats, in place of that of `rules`.
        set: Options of the rules to change, as in `{"stacking": "same"}`.
        mix: A file or a list of tables to train on together, in place of `rules` and `players`.
        minutes: How long to train, counted from now with `resume`. The default is 2.
        steps: The run's total of the learner's decisions, in place of `minutes`.
        out: The run's folder. The default is the first free `runs/run-N`.
        resume: The folder of a run to go on with. It keeps its rules, seed and settings.
        algo: "ppo" (the default) or "maskable-ppo".
        opponent: "self" (the default), "past" for the learner's snapshots, "styles" for a family
            of scripted players, or any spec, policy or `Run`. A list is a pool, from which each
            game draws one.
        init: The weights to start from: a spec or path of a network, its player, a `Model` or a
            `Run`.
        tune: Settings of the trainer to change, and arguments of the model, as in
            `{"learning_rate": 1e-3, "model.width": 256}`.
        keep_every: The steps between snapshots to keep. By default none are kept.
        config: A TOML file of these keywords, or a run's folder or `run.json` to repeat. Keywords
            that are given override it.
        seed: The seed of the first weights and the games. The default is 0.
        device: "auto" (the default), "cpu" or "cuda".
        threads: The most cores to use. The default is torch's number of threads.
        trust_code: Whether to run code that a stored run holds or names.
        on_fault: What follows when an opponent crashes, hangs or answers wrongly: "fail" (the
            default), "forfeit" that game, or move at "random".
        decision_seconds: The time that a user's player, given by a spec, has for a decision.
        player_memory: The memory in GB that such a player may hold.

    Returns:
        The finished `Run`, with its `folder`, `player`, `metrics` and `snapshots`.

    Raises:
        UnoError: An argument is invalid, `out` holds another run, or the model or an opponent
            fails.
        KeyboardInterrupt: Ctrl-C, SIGTERM or SIGUSR1 stopped the run, which was saved first. It is
            raised so that a loop over runs stops too.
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
    """Start or resume the run that the flags describe. `command` is recorded in `run.json`."""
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
    """Return the plan's fields that the flags replace on resuming, or raise if any may not.

    They are the model's class, the opponents as they are now, the fault policy and `trust_code`.
    """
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
