"""`uno_agents.train`: from the flags of `uno train` to a finished run."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ParamSpec

from uno_env import Policy, UnoError
from uno_env.support.errors import quoted
from uno_env.support.files import user_path

from ..models.architecture import Architecture
from ..players.faults import FAULT_FLAGS
from ..players.loader import load
from ..players.neural import load_network_player
from ..reports.curves import read_metrics
from ..support.run_files import NETWORK_FILE, SNAPSHOTS_FOLDER
from ..support.terminal import notify
from . import session
from .algorithm_flag import UserAlgorithm, read_algorithm
from .config import TrainConfig, TrainKeywords
from .config_file import apply_config_file, read_mix
from .loop import Callback
from .opponent_flag import read_pool
from .plan import Budget, RunPlan
from .reporter import newest_metrics
from .session import TrainingResult

Flags = ParamSpec("Flags")
_FREE_ON_RESUMING = ("resume", "minutes", "steps", "device", "threads", "callback")


class Run:
    """A training run, finished or ended by its callback, as `train` returns it.

    It can be passed to a later `train` as `init` or as an `opponent`.

    Attributes:
        folder: The `Path` of the run's folder, which `load` takes as a spec.
        steps: The number of decisions that the learner made, over the whole run.
        seconds: The time spent in training, over the whole run.
    """

    def __init__(self, result: TrainingResult):
        self.folder, self.steps, self.seconds = result.folder, result.steps, result.seconds
        self._plan = result.plan

    @functools.cached_property
    def player(self) -> Policy:
        """The trained policy, as `load` gives it. It is read from the folder on first use."""
        if self._plan.is_maskable:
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


def _takes_fields_of(
    config: Callable[Flags, TrainKeywords],
) -> Callable[[Callable[..., Run]], Callable[Flags, Run]]:
    """Give a function of `**flags` the config's fields as its keywords.

    Type checkers learn them from `Flags`, and `help` from the signature and the docstring's Args.
    """

    def decorate(function: Any) -> Any:
        keywords, lines = [], []
        for name, field in TrainKeywords.model_fields.items():
            annotation: Any = field.annotation
            kind = inspect.Parameter.KEYWORD_ONLY
            keywords.append(
                inspect.Parameter(name, kind, default=None, annotation=annotation | None)
            )
            default = "" if field.default in (None, {}) else f" The default is {field.default!r}."
            line = f"{name}: {field.description}{default}"
            lines += textwrap.wrap(line, 92, subsequent_indent="    ")
        function.__signature__ = inspect.Signature(keywords, return_annotation=Run)
        args = textwrap.indent("\n".join(lines), "    ").lstrip()
        function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{flags}", args)
        return function

    return decorate


@_takes_fields_of(TrainKeywords)
def train(**flags: Any) -> Run:
    """Train an agent as `uno train` does, by self-play unless an opponent is given.

    Each keyword but `callback` is the flag of that name, and None stands for its default. `set` and
    `tune` take dicts, `mix` a list, and `opponent` a list or a dict from player to weight. `rules`
    may be a `Rules`, `algo` and `model` classes, and a player a policy or a `Run`. The same call
    with the same `out` goes on with an unfinished run, or returns the finished one.

    Args:
        {flags}

    Returns:
        The `Run`, with its `folder`, `player`, `metrics` and `snapshots`.

    Raises:
        UnoError: An argument is invalid, `out` holds another run, or the algorithm, the model or
            an opponent fails.
        KeyboardInterrupt: Ctrl-C, SIGTERM or SIGUSR1 stopped the run, which was saved first. It is
            raised so that a loop over runs stops too.
    """
    config = TrainKeywords.of(flags)
    stored = {name: each for name, each in flags.items() if each is not None and name != "callback"}
    call = ", ".join(f"{name}={quoted(each)}" for name, each in stored.items())
    result = start_or_resume(config, f"uno_agents.train({call})", config.callback)
    if result.is_leader and result.warning:
        notify(result.warning)
    if result.interrupted:
        if result.is_leader:
            notify(f"Stopped and saved. Go on with resume={str(result.folder)!r}.")
        raise KeyboardInterrupt
    return Run(result)


def start_or_resume(
    config: TrainConfig, command: str, callback: Callback | None = None
) -> TrainingResult:
    """Train the run that the flags describe. `command` is what the user typed, for `run.json`."""
    config, inherited = apply_config_file(config)
    if config.resume is not None:
        folder, budget = user_path(config.resume), Budget.if_given(config)
        return session.resume(
            folder, budget, command, config.device, config.threads, _overrides(config), callback
        )
    plan = _new_plan(config, command, inherited)
    out = None if config.out is None else user_path(config.out)
    return session.start(plan, out, config.device, config.threads, callback=callback)


def _new_plan(config: TrainConfig, command: str, inherited: Mapping[str, Any]) -> RunPlan:
    """Resolve the flags into a plan. `inherited` holds further fields, from a repeated run."""
    table = config.table
    mix = [] if config.mix is None else read_mix(config.mix, config.set)
    algo = read_algorithm(config.algo)
    return RunPlan(
        algo=algo.trusted(config.trust_code) if isinstance(algo, UserAlgorithm) else algo,
        rules=(mix[0] if mix else table).to_dict(),
        mix=[each.to_dict() for each in mix],
        seed=config.seed,
        settings=dict(config.tune),
        commands=[command],
        model=_architecture(config.model),
        fault_policy=config.fault_policy,
        init=_player(config.init),
        keep_every=config.keep_every,
        budget=Budget.of(config),
        trust_code=config.trust_code,
        **_opponent_fields(config.opponent),
        **inherited,
    )


def _overrides(config: TrainConfig) -> dict[str, Any]:
    """Return what the flags replace in a resumed run's plan. Raises for one that cannot change."""
    overrides: dict[str, Any] = {}
    for name, value in config.given.items():
        if name in ("trust_code", *FAULT_FLAGS):
            overrides[name] = value
        elif name == "algo":
            overrides["algo"] = read_algorithm(value)
        elif name == "model" and isinstance(value, type):
            overrides["model"] = _architecture(value)
        elif name == "opponent":
            overrides |= _opponent_fields(value)
        elif name not in _FREE_ON_RESUMING:
            raise UnoError(
                f"{config.label(name)} cannot change in a resumed run. Leave it out, or start a "
                f"new run from these weights with --init {config.resume}."
            )
    return overrides


def _architecture(model: object) -> Architecture | None:
    return model if model is None or isinstance(model, Architecture) else Architecture.of(model)


def _opponent_fields(given: object) -> dict[str, Any]:
    """Return the fields of a plan that the value of `opponent` sets."""
    pool = read_pool(given)
    return {"opponents": tuple(map(_player, pool.players)), "opponent_weights": pool.weights}


def _player(given: Any) -> Any:
    return given.player if isinstance(given, Run) else given
