"""The files that training's flags name: `--config`, which may be a `run.json`, and `--mix`."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uno_env import Rules, UnoError
from uno_env.rules import OPTIONS, named_settings
from uno_env.support.errors import whole_number
from uno_env.support.files import user_path
from uno_env.support.settings_file import read_settings

from ..algorithms.built_in import BUILT_IN
from ..algorithms.ppo import FINE_TUNING, PPO, WITHOUT_CRITIC
from ..models.architecture import MOVE_SCORER, TRAINED_BY_DEFAULT
from ..support.run_files import PLAN_FILE
from ..support.terminal import notify
from .algorithm_flag import MASKABLE_PPO, UserAlgorithm, read_algorithm
from .config import TrainConfig
from .opponent_flag import Pool
from .plan import RunPlan
from .resuming import refuse_code, refuse_objects
from .run_folder import read_plan_file
from .tune import split_options

MAX_TABLES = 512
# For each flag, the file's other flags that it overrides, since they set the same thing.
_REPLACES = {
    "minutes": ("steps",),
    "steps": ("minutes",),
    "mix": ("rules", "players"),
    "rules": ("mix",),
    "players": ("mix",),
}


def apply_config_file(config: TrainConfig) -> tuple[TrainConfig, dict[str, Any]]:
    """Lay the given flags over those of the file that `config.config` names, if any.

    Returns:
        The merged config, and the fields of `RunPlan` that a repeated run inherits although they
        are no flags: its machine, and the hashes of its opponents and first weights.
    """
    source, given = config.config, config.given
    if source is None:
        return config, {}
    del given["config"]
    if isinstance(source, str | os.PathLike) and user_path(source).is_dir():
        source = Path(source, PLAN_FILE)
    document, path = read_settings(source), user_path(source)
    inherited: dict[str, Any] = {}
    if path.name == PLAN_FILE or "format" in document:
        plan = _plan_to_repeat(path, given)
        if "algo" in given:
            given["algo"] = read_algorithm(given["algo"])
            plan = _for_algorithm(plan, given["algo"], path)
        if "init" in given:
            plan = _for_another_start(plan)
        document, inherited = _flags_of(plan, given), _inherited_fields(plan, given)
    try:
        stored = TrainConfig.of(document)
        if stored.config is not None:
            raise UnoError("A config file cannot name another. Remove config.")
    except UnoError as error:
        raise UnoError(f"{path}: {error}") from None
    return config.of(_merge(stored.given, given)), inherited


def _merge(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return the `stored` flags overridden by the `given` ones; `set` and `tune` key by key."""
    for name in given:
        for other in _REPLACES.get(name, ()):
            stored.pop(other, None)
    if "players" in given:
        stored.get("set", {}).pop("players", None)
    if "players" in given.get("set", {}):
        stored.pop("players", None)
    merged = {name: stored.get(name, {}) | given[name] for name in given.keys() & {"set", "tune"}}
    return stored | given | merged


def _plan_to_repeat(path: Path, given: Mapping[str, Any]) -> RunPlan:
    """Read a `run.json`. Raises if it names a player that may not be loaded and is not replaced."""
    plan = read_plan_file(path)
    players: list[object] = [] if "opponent" in given else [*plan.opponents]
    if "init" not in given:
        players.append(plan.init)
    refuse_objects(players, path, "Give it again from Python, as opponent or init.")
    if not given.get("trust_code"):
        refuse_code(players, path)
    if plan.changes:
        notify(
            f"The run of {path} changed along the way, as its `changes` say. This one has its "
            "last settings throughout, which gives other weights."
        )
    return plan


def _for_algorithm(plan: RunPlan, algo: str | UserAlgorithm, path: Path) -> RunPlan:
    """Return a stored plan without what was its algorithm's choice, unless that is `algo` too.

    A user's class counts as the same after an edit.
    """
    if type(algo) is type(plan.algo) and str(algo) == str(plan.algo):
        return plan
    notify(
        f"The run of {path} has another algorithm, so {algo} starts from its own default "
        "settings. Change them with --tune."
    )
    machine = plan.machine and dataclasses.replace(plan.machine, bfloat16=None)
    default_model = MOVE_SCORER if plan.is_maskable else TRAINED_BY_DEFAULT
    if MASKABLE_PPO in (algo, plan.algo) and plan.architecture.name == default_model:
        return dataclasses.replace(plan, settings={}, model=None, machine=machine)
    own = split_options(plan.settings)[0]
    options = {key: value for key, value in plan.settings.items() if key not in own}
    return dataclasses.replace(plan, settings=options, machine=machine)


def _for_another_start(plan: RunPlan) -> RunPlan:
    """Return a stored plan without the defaults for training from scratch that `--init` changes.

    They would ruin its weights.
    """
    if plan.is_maskable:
        return plan
    defaults = dict(BUILT_IN.get(str(plan.algo), PPO).Settings())
    for_scratch = {key: defaults.get(key) for key in FINE_TUNING | WITHOUT_CRITIC}
    kept = {key: each for key, each in plan.settings.items() if for_scratch.get(key, ...) != each}
    return dataclasses.replace(plan, settings=kept)


def _flags_of(plan: RunPlan, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags that repeat a stored run."""
    return {
        **({"mix": plan.mix} if plan.mix else {"rules": plan.rules}),
        "minutes": plan.budget.minutes,
        "steps": plan.budget.steps,
        "algo": plan.algo,
        "model": plan.model,
        "opponent": Pool(plan.opponents, plan.opponent_weights),
        "init": plan.init,
        # Another model has arguments of its own.
        "tune": split_options(plan.settings)[0] if "model" in given else plan.settings,
        "keep_every": plan.keep_every,
        "seed": plan.seed,
        **vars(plan.fault_policy),
    }


def _inherited_fields(plan: RunPlan, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored run's machine, and its hashes of whatever is not given anew."""
    machine = plan.machine
    if machine and given.keys() & {"model", "init"}:  # another model may prefer float32
        machine = dataclasses.replace(machine, bfloat16=None)
    return {
        "machine": machine,
        "opponent_hashes": None if "opponent" in given else plan.opponent_hashes,
        "opponent_files": None if "opponent" in given else plan.opponent_files,
        "init_hash": None if "init" in given else plan.init_hash,
    }


def read_mix(path: Any, changes: Mapping[str, Any]) -> list[Rules]:
    """Return the tables of a mix, each repeated as often as its weight.

    `path` is a file or a list of rules, and `changes` apply to every table. A list of `players`
    stands for a table of each size.
    """
    if isinstance(path, list | tuple):  # the tables themselves
        entries = [each if type(each) is dict else Rules.resolve(each).to_dict() for each in path]
        document, path = {"tables": entries}, "mix"
    else:
        document = read_settings(path)
    try:
        written = named_settings(document, ("tables",)).get("tables")
        if not (written and isinstance(written, list) and all(type(t) is dict for t in written)):
            raise UnoError("A mix is a list of rules named tables; in TOML, each under [[tables]].")
        tables: list[Rules] = []
        for entry in written:
            tables += _expand(entry, changes)
            if len(tables) > MAX_TABLES:
                raise UnoError(f"The weights add up to more than {MAX_TABLES}. Make them smaller.")
    except UnoError as error:
        raise UnoError(f"{path}: {error}") from None
    return tables


def _expand(entry: dict[str, Any], changes: Mapping[str, Any]) -> list[Rules]:
    """Return the tables of one entry of a mix: one for each size, repeated by its weight."""
    options = named_settings(entry, ("weight", "preset", *OPTIONS))
    weight = whole_number("weight", options.pop("weight", 1), 1, MAX_TABLES)
    players = options.get("players", 2)
    sizes = players[: MAX_TABLES + 1] if players and isinstance(players, list) else [players]
    return [Rules.resolve(options | {"players": size}, **changes) for size in sizes] * weight
