"""A run's folder: its plan, what it needs to go on, and the player that it has made."""

import contextlib
import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from uno_env import UnoError, __version__
from uno_env.support.errors import choose, quoted, whole_number

from ..integrations.sb3.archive import read_archive
from ..models.architecture import MOVE_SCORER, Architecture
from ..models.checkpoint import Checkpoint, DamagedError, read_tensors, write_tensors
from ..players.faults import Handling
from ..players.loader import Player, spec_or_note
from ..players.spec import CHAMPION_2, STYLES, weights_file
from ..support.cores import MAX_THREADS
from ..support.run_files import CODE_FILE, PLAN_FILE, SB3_FILE
from ..support.storage import Formats, file_hash, holds_files, read_json, write_json
from .plan import Budget, Machine, RunPlan
from .ranks import MAX_RANKS
from .state import State

RESUME_FILE = "resume.safetensors"
_AS_STORED = {
    "algo": str,
    "rules": dict,
    "mix": list,
    "seed": int,
    "settings": dict,
    "commands": list,
    "changes": list,
}
_MAY_BE_NULL: dict[str, Any] = {
    "init": str | None,
    "init_hash": str | None,
    "keep_every": int | None,
    "opponent_hashes": list | None,
    "opponent_files": list | None,
    "the budget's steps": int | None,
    "the budget's seconds": int | float | None,
}


def _plan_of_format_1(folder: Path, stored: Any) -> RunPlan:
    added = {"architecture": MOVE_SCORER, "code": None, "keep_every": None, "opponent_hashes": None}
    free_draws = {"draw_cost": 0} if stored["algo"] == "ppo" else {}  # unless it says otherwise
    return _plan_of_format_2(folder, stored | added | {"settings": free_draws | stored["settings"]})


def _plan_of_format_2(folder: Path, stored: Any) -> RunPlan:
    plan = _plan_of_format_3(folder, stored | {"machine": None, "init_hash": None, "changes": []})
    if plan.algo == "ppo":  # a run goes on by the method that it began with
        plan = dataclasses.replace(plan, settings={"soap": 0, "afterstates": 0} | plan.settings)
    hashes = plan.opponent_hashes or [""] * len(plan.opponents)
    return dataclasses.replace(plan, opponents=tuple(map(_as_meant, plan.opponents, hashes)))


def _as_meant(spec: Player, stored_hash: str | None) -> Player:
    """Return an old plan's opponent, as a path if it meant a folder and not the built-in name.

    In formats 1 and 2, a user's folder named `styles` or `champion-2` came before ours.
    """
    name = str(spec).lower()
    if name not in (STYLES, CHAMPION_2):
        return spec
    built_in = None if name == STYLES else file_hash(weights_file(CHAMPION_2))
    return spec if stored_hash == built_in else os.path.join(os.curdir, str(spec))


def _plan_of_format_3(folder: Path, stored: Any) -> RunPlan:
    flat = stored | {f"the budget's {key}": value for key, value in stored["budget"].items()}
    for key, kind in (_AS_STORED | _MAY_BE_NULL).items():
        if not isinstance(flat.get(key), kind):
            raise TypeError(f"{key} cannot be {quoted(flat.get(key))}")
    opponent = stored["opponent"]
    return RunPlan(
        **{key: stored[key] for key in _AS_STORED},
        **{key: stored[key] for key in ("init", "init_hash", "keep_every", "opponent_hashes")},
        opponent_files=stored.get("opponent_files"),
        machine=None if stored["machine"] is None else _machine(**stored["machine"]),
        opponents=tuple(map(str, opponent)) if isinstance(opponent, list) else (str(opponent),),
        budget=Budget(**stored["budget"]),
        model=Architecture.from_facts(stored | {"options": {}}, folder / CODE_FILE),
        handling=Handling().changed(stored),
    )


def _machine(device: Any, processes: Any, threads: Any, bfloat16: Any, platform: Any) -> Machine:
    if not isinstance(bfloat16, bool):
        raise TypeError(f"bfloat16 cannot be {quoted(bfloat16)}")
    return Machine(
        choose("device", device, ("cpu", "cuda")),
        whole_number("processes", processes, 1, MAX_RANKS),
        None if device == "cuda" else whole_number("threads", threads, 1, MAX_THREADS),
        bfloat16,
        dict(platform),
    )


PLAN_READERS: dict[int, Callable[[Path, Any], RunPlan]] = {
    1: _plan_of_format_1,
    2: _plan_of_format_2,
    3: _plan_of_format_3,
}


def refuse_if_used(folder: Path) -> None:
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
    model, opponents = plan.model or Architecture(), [*map(spec_or_note, plan.opponents)]
    described = model.facts()
    del described["options"]  # they are among the settings
    if model.code is not None:
        model.code.write(folder)
    document = {
        **Formats(PLAN_READERS).stamp(),
        "uno_env": __version__,
        **{key: getattr(plan, key) for key in _AS_STORED},
        **described,
        "opponent": opponents if opponents[1:] else opponents[0],
        "opponent_hashes": plan.opponent_hashes,
        "opponent_files": plan.opponent_files,
        **vars(plan.handling),
        "init": plan.init_spec,
        "init_hash": plan.init_hash,
        "keep_every": plan.keep_every,
        "budget": dataclasses.asdict(plan.budget),
        "machine": plan.machine and dataclasses.asdict(plan.machine),
    }
    write_json(folder / PLAN_FILE, document)


def read_plan(folder: Path) -> RunPlan:
    if not (folder / PLAN_FILE).is_file():
        raise UnoError(f"{folder} holds no run: it has no {PLAN_FILE}. Check the path.")
    return read_plan_file(folder / PLAN_FILE)


def read_plan_file(path: Path) -> RunPlan:
    readers = {key: functools.partial(read, path.parent) for key, read in PLAN_READERS.items()}
    return read_json(path, Formats[Callable[[Any], RunPlan]](readers))


def write_state(folder: Path, state: State, facts: Mapping[str, Any]) -> None:
    write_tensors(folder / RESUME_FILE, state, facts)


def is_current(player: Path, steps: int) -> bool:
    """Whether the player's file is readable, and was saved at `steps`.

    It is behind if the run was killed between saving its state and saving its player.
    """
    try:
        stored = read_archive(player) if player.name == SB3_FILE else read_tensors(player)
    except UnoError:
        return False
    return stored.facts.get("steps") == steps


def read_state(folder: Path) -> Checkpoint | None:
    """Return the checkpoint to resume from, or None if the run stopped before its first one."""
    path = folder / RESUME_FILE
    if path.exists():
        try:
            saved = read_tensors(path)
        except DamagedError as error:
            raise cannot_go_on(folder, f"is damaged ({error.problem})") from None
        # Without tensors it would pass for no checkpoint, and `init` would be loaded unchecked.
        if not (saved.tensors and isinstance(saved.facts.get("seconds"), int | float)):
            raise cannot_go_on(folder, "holds no run's state")
        return saved
    if any(each.suffix in (".safetensors", ".zip") for each in folder.iterdir()):
        raise cannot_go_on(folder, "is missing")
    return None


def cannot_go_on(folder: Path, problem: str) -> UnoError:
    """Return the error for a run whose `resume.safetensors` has this problem."""
    return UnoError(
        f"{folder / RESUME_FILE} {problem}, so the run cannot go on. Restore it, or start a new "
        f"run from these weights with --init {folder}."
    )
