"""Making a run's folder, and writing and reading its plan in every format of `run.json`."""

import contextlib
import dataclasses
import functools
import itertools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from uno_env import UnoError, __version__
from uno_env.support.errors import quoted

from ..algorithms.built_in import BUILT_IN
from ..models.architecture import MOVE_SCORER, Architecture
from ..models.stored_code import StoredCode
from ..players.faults import STRICT
from ..players.loader import PlayerLike
from ..players.spec import CHAMPION_2, STYLES, weights_file
from ..support.run_files import ALGORITHM_FILE, CODE_FILE, PLAN_FILE, PLAN_FORMATS
from ..support.storage import Formats, file_hash, holds_files, read_json, write_json
from .algorithm_flag import MASKABLE_PPO, UserAlgorithm
from .plan import RunPlan

_PLAN = TypeAdapter(RunPlan)
# The fields of a plan that `run.json` has under their own names.
_KEYS = [
    field.name
    for field in dataclasses.fields(RunPlan)
    if field.name not in ("model", "opponents", "fault_policy", "trust_code")
]
# PPO's settings that a run of format 1 or 2 may lack, with the values that it trains with.
_OLD_SETTINGS = {"draw_cost": 0, "afterstates": 0, "soap": 0, "sync_every": 16, "pool": 4}
# Those that a run of any format may lack, by algorithm.
_OPTIONAL_SETTINGS = {"ppo": {"warm_up": 0, "anchor": 0}, MASKABLE_PPO: {"lookahead": 0}}


def _plan_of_format_1(folder: Path, stored: Any) -> RunPlan:
    added = {"architecture": MOVE_SCORER, "code": None, "keep_every": None, "opponent_hashes": None}
    return _plan_of_format_2(folder, stored | added)


def _plan_of_format_2(folder: Path, stored: Any) -> RunPlan:
    plan = _plan_of_format_3(folder, stored | {"machine": None, "init_hash": None, "changes": []})
    if plan.algo == "ppo":
        plan = dataclasses.replace(plan, settings=_OLD_SETTINGS | plan.settings)
    hashes = plan.opponent_hashes or [""] * len(plan.opponents)
    return dataclasses.replace(plan, opponents=tuple(map(_old_opponent, plan.opponents, hashes)))


def _old_opponent(spec: PlayerLike, stored_hash: str | None) -> PlayerLike:
    """Return an old plan's opponent, as a path if it meant a folder and not the built-in name.

    In formats 1 and 2, a user's folder named `styles` or `champion-2` came before ours.
    """
    name = str(spec).lower()
    if name not in (STYLES, CHAMPION_2):
        return spec
    built_in = None if name == STYLES else file_hash(weights_file(CHAMPION_2))
    return spec if stored_hash == built_in else os.path.join(os.curdir, str(spec))


def _plan_of_format_3(folder: Path, stored: Any) -> RunPlan:
    stored = {"opponent_files": None, "opponent_weights": None} | stored
    try:
        plan = _PLAN.validate_json(json.dumps({key: stored[key] for key in _KEYS}), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise TypeError(f"{place} cannot be {quoted(problem['input'])}") from None
    opponents = stored["opponent"] if isinstance(stored["opponent"], list) else [stored["opponent"]]
    if plan.opponent_weights is not None and len(plan.opponent_weights) != len(opponents):
        raise TypeError("opponent_weights must have one weight for each opponent")
    if (metadata := stored.get("algo_code")) is not None:
        name = str(plan.algo)
        code = StoredCode.from_metadata(metadata, name, folder / ALGORITHM_FILE, "algorithm")
        plan = dataclasses.replace(plan, algo=UserAlgorithm(name, code))
    elif plan.algo not in (*BUILT_IN, MASKABLE_PPO):  # as a flag, it could name code to run
        raise TypeError(f"algo cannot be {quoted(plan.algo)}")
    else:
        settings = _OPTIONAL_SETTINGS.get(str(plan.algo), {}) | plan.settings
        plan = dataclasses.replace(plan, settings=settings)
    return dataclasses.replace(
        plan,
        model=Architecture.from_metadata(stored | {"options": {}}, folder / CODE_FILE),
        opponents=tuple(map(str, opponents)),
        fault_policy=STRICT.changed(stored),
    )


PLAN_READERS = dict(
    zip(PLAN_FORMATS, (_plan_of_format_1, _plan_of_format_2, _plan_of_format_3), strict=True)
)


def refuse_if_used(folder: Path) -> None:
    """Raise unless a new run may be written to `folder`, which must be missing or empty."""
    if (folder / PLAN_FILE).exists():
        raise UnoError(
            f"{folder} already holds a run. Go on with --resume {folder}, or give another --out."
        )
    if holds_files(folder) or folder.is_file():
        raise UnoError(f"{folder} is not an empty folder. Give another --out.")


def unused_folder(parent: Path, stem: str) -> Path:
    """Make the first free folder `STEM-N`. Of jobs that start together, only one can make each."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                (folder := parent / f"{stem}-{number}").mkdir()
                break
    except OSError as error:
        raise UnoError(f"Cannot write to {parent}: {error.strerror}. Give --out.") from None
    return folder


def write_plan(folder: Path, plan: RunPlan) -> None:
    """Write `run.json`, and the code of a user's model or algorithm beside it.

    The model's options are stored among the settings.
    """
    model, opponents = plan.architecture, plan.opponent_specs
    algo_code = plan.algo.code if isinstance(plan.algo, UserAlgorithm) else None
    for code in filter(None, (model.code, algo_code)):
        code.write(folder)
    # The fields that JSON cannot hold as they are, and the keys that stand for each.
    converted: dict[str, dict[str, Any]] = {
        "algo": {"algo": str(plan.algo), "algo_code": algo_code and algo_code.metadata()},
        "model": {key: each for key, each in model.metadata().items() if key != "options"},
        "opponents": {"opponent": opponents if len(opponents) > 1 else opponents[0]},
        "fault_policy": vars(plan.fault_policy),
        "init": {"init": plan.init_spec},
        "budget": {"budget": dataclasses.asdict(plan.budget)},
        "machine": {"machine": plan.machine and dataclasses.asdict(plan.machine)},
        "trust_code": {},
    }
    document: dict[str, Any] = {**Formats(PLAN_READERS).stamp(), "uno_env": __version__}
    for field in dataclasses.fields(plan):
        document |= converted.get(field.name, {field.name: getattr(plan, field.name)})
    write_json(folder / PLAN_FILE, document)


def read_plan(folder: Path) -> RunPlan:
    """Return the plan of the run in `folder`."""
    if not (folder / PLAN_FILE).is_file():
        raise UnoError(f"{folder} holds no run: it has no {PLAN_FILE}. Check the path.")
    return read_plan_file(folder / PLAN_FILE)


def read_plan_file(path: Path) -> RunPlan:
    """Return the plan in a `run.json` of any format, whatever the file is called."""
    readers = {key: functools.partial(read, path.parent) for key, read in PLAN_READERS.items()}
    return read_json(path, Formats[Callable[[Any], RunPlan]](readers))
