"""The flags of `uno train`, as keywords, and the files that `--config` reads them from."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uno_env import UnoError
from uno_env.rules import OPTIONS, named_settings
from uno_env.support.errors import choose, quoted
from uno_env.support.files import user_path
from uno_env.support.settings_file import key_values, read_settings

from ..algorithms.settings import MODEL_PREFIX, split_options
from ..players.faults import HANDLING_FLAGS
from ..support.run_files import PLAN_FILE
from ..support.terminal import notify
from . import run_folder
from .resuming import refuse_code, refuse_objects

FLAGS = (
    *("rules", "players", "set", "mix", "minutes", "steps", "out", "resume", "algo", "model"),
    *("opponent", "init", "tune", "keep_every", "seed", "device", "threads", "trust_code"),
    *HANDLING_FLAGS,
)
# Fields of a plan that are no flags, and that only a run.json gives.
REPEATED = ("machine", "opponent_hashes", "opponent_files", "init_hash")
# For each flag, the config file's other flags that it overrides, since they set the same thing.
_REPLACES = {
    "minutes": ("steps",),
    "steps": ("minutes",),
    "mix": ("rules", "players"),
    "rules": ("mix",),
    "players": ("mix",),
}


def merged_flags(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags that are set, laid over those of the file that `config` names.

    `set` and `tune` are merged key by key.
    """
    flags = _normalized({name: value for name, value in given.items() if name != "config"})
    if given.get("config") is None:
        return flags
    stored = _read(given["config"], flags)
    for name in flags:
        for other in _REPLACES.get(name, ()):
            stored.pop(other, None)
    if "players" in flags:
        stored.get("set", {}).pop("players", None)
    if "players" in flags.get("set", {}):
        stored.pop("players", None)
    tables = {n: stored[n] | flags[n] for n in ("set", "tune") if n in stored and n in flags}
    return stored | flags | tables


def _read(config: str | os.PathLike[str], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags in a config file, or those that repeat a stored run."""
    if isinstance(config, str | os.PathLike) and user_path(config).is_dir():
        config = Path(config, PLAN_FILE)
    document = read_settings(config)
    path = user_path(config)
    if path.name == PLAN_FILE or "format" in document:
        return _of_run(path, flags)
    try:
        named = {choose("flag", key, FLAGS): value for key, value in document.items()}
        if len(named) < len(document):
            raise UnoError("A flag is given twice, in two spellings. Remove one.")
        return _normalized(named)
    except UnoError as error:
        raise UnoError(f"{path}: {error}") from None


def _of_run(path: Path, flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags that repeat the run in a `run.json`, given the overriding `flags`."""
    plan = run_folder.read_plan_file(path)
    seconds, machine = plan.budget.seconds, plan.machine
    if machine and flags.keys() & {"model", "algo", "init"}:  # another model may prefer float32
        machine = dataclasses.replace(machine, bfloat16=None)
    stored = _normalized(
        {
            "rules": None if plan.mix else plan.rules,
            "mix": plan.mix or None,
            "minutes": None if seconds is None else seconds / 60,
            "steps": plan.budget.steps,
            "algo": plan.algo,
            "model": plan.model,
            "opponent": list(plan.opponents),
            "init": plan.init,
            # Another model has arguments of its own.
            "tune": split_options(plan.settings)[0] if "model" in flags else plan.settings,
            "keep_every": plan.keep_every,
            "seed": plan.seed,
            **vars(plan.handling),
            "machine": machine,
            "opponent_hashes": None if "opponent" in flags else plan.opponent_hashes,
            "opponent_files": None if "opponent" in flags else plan.opponent_files,
            "init_hash": None if "init" in flags else plan.init_hash,
        }
    )
    named = {"opponent": plan.opponents, "init": [plan.init]}
    used = [each for name in named if name not in flags for each in named[name]]
    refuse_objects(used, path, "Give it again from Python, as opponent or init.")
    if not flags.get("trust_code"):
        refuse_code(used, path)
    if plan.changes:
        notify(
            f"The run of {path} changed along the way, as its `changes` say. This one has its "
            "last settings throughout, which gives other weights."
        )
    return stored


def _normalized(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags without those that are None, and with `set` and `tune` as flat dicts."""
    flags = {name: value for name, value in flags.items() if value is not None}
    if "set" in flags:
        flags["set"] = named_settings(_table("--set", flags["set"]), OPTIONS)
    if "tune" in flags:
        tune = _table("--tune", flags["tune"])
        nested = tune.pop("model") if isinstance(tune.get("model"), dict) else {}
        flags["tune"] = tune | {MODEL_PREFIX + key: value for key, value in nested.items()}
    if not isinstance(flags.get("trust_code", False), bool):
        raise UnoError(f"trust_code is true or false, not {quoted(flags['trust_code'])}.")
    return flags


def _table(flag: str, value: object) -> dict[str, Any]:
    """Return a flag's mapping, or its `KEY=VALUE` texts, as a dict."""
    if isinstance(value, Mapping):
        return {str(key): each for key, each in value.items()}
    pairs = value if isinstance(value, list | tuple) else [value]
    return key_values(flag, [str(pair) for pair in pairs])
