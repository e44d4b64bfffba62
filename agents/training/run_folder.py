"""A run's folder: its plan, what it needs to go on, and the player that it has made."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from uno_env import UnoError, __version__
from uno_env.support.errors import quoted
from uno_env.support.files import write_atomically

from ..models.architecture import MOVE_SCORER, Architecture
from ..models.checkpoint import Checkpoint, DamagedError, read_tensors, write_tensors
from ..players.faults import HANDLING_FLAGS, Handling
from ..players.loader import AN_OBJECT, spec_or_note
from ..players.sb3_archive import read_archive
from ..players.spec import code_in
from ..run_files import CODE_FILE, PLAN_FILE, SB3_FILE
from ..storage import Formats, holds_files, read_json, write_json
from ..terminal import notify
from .plan import Budget, RunPlan
from .state import State

RESUME_FILE = "resume.safetensors"
_AS_STORED = {
    "algo": str,
    "rules": dict,
    "mix": list,
    "seed": int,
    "settings": dict,
    "commands": list,
}
_MAY_BE_NULL: dict[str, Any] = {
    "init": str | None,
    "keep_every": int | None,
    "opponent_hashes": list | None,
    "the budget's steps": int | None,
    "the budget's seconds": int | float | None,
}


def _plan_of_format_1(folder: Path, stored: Any) -> RunPlan:
    added = {"architecture": MOVE_SCORER, "code": None, "keep_every": None, "opponent_hashes": None}
    free_draws = {"draw_cost": 0} if stored["algo"] == "ppo" else {}  # unless it says otherwise
    return _plan_of_format_2(folder, stored | added | {"settings": free_draws | stored["settings"]})


def _plan_of_format_2(folder: Path, stored: Any) -> RunPlan:
    flat = stored | {f"the budget's {key}": value for key, value in stored["budget"].items()}
    for key, kind in (_AS_STORED | _MAY_BE_NULL).items():
        if not isinstance(flat.get(key), kind):
            raise TypeError(f"{key} cannot be {quoted(flat.get(key))}")
    opponent = stored["opponent"]
    if stored["algo"] == "ppo":  # a run goes on by the method that it began with
        stored = stored | {"settings": {"soap": 0, "afterstates": 0} | stored["settings"]}
    return RunPlan(
        **{key: stored[key] for key in (*_AS_STORED, "init", "keep_every", "opponent_hashes")},
        opponents=tuple(map(str, opponent)) if isinstance(opponent, list) else (str(opponent),),
        budget=Budget(**stored["budget"]),
        model=Architecture.from_facts(stored | {"options": {}}, folder / CODE_FILE),
        handling=Handling().changed(stored),
    )


PLAN_READERS: dict[int, Callable[[Path, Any], RunPlan]] = {
    1: _plan_of_format_1,
    2: _plan_of_format_2,
}


def refuse_if_used(folder: Path) -> None:
    if (folder / PLAN_FILE).exists():
        raise UnoError(
            f"{folder} already holds a run. Go on with --resume {folder}, or give another --out."
        )
    if holds_files(folder) or folder.is_file():
        raise UnoError(f"{folder} is not an empty folder. Give another --out.")


def unused_folder(parent: Path, stem: str) -> Path:
    number = 1
    while (folder := parent / f"{stem}-{number}").exists():
        number += 1
    return folder


def write_plan(folder: Path, plan: RunPlan) -> None:
    model, opponents = plan.model or Architecture(), [*map(spec_or_note, plan.opponents)]
    described = model.facts()
    del described["options"]  # they are among the settings
    if model.code is not None and not (folder / CODE_FILE).exists():
        write_atomically(folder / CODE_FILE, model.code.text)
    document = {
        **Formats(PLAN_READERS).stamp(),
        "uno_env": __version__,
        **{key: getattr(plan, key) for key in _AS_STORED},
        **described,
        "opponent": opponents if opponents[1:] else opponents[0],
        "opponent_hashes": plan.opponent_hashes,
        **vars(plan.handling),
        "init": None if plan.init is None else spec_or_note(plan.init),
        "keep_every": plan.keep_every,
        "budget": dataclasses.asdict(plan.budget),
    }
    write_json(folder / PLAN_FILE, document)


def read_plan(folder: Path) -> RunPlan:
    if not (folder / PLAN_FILE).is_file():
        raise UnoError(f"{folder} holds no run: it has no {PLAN_FILE}. Check the path.")
    return read_plan_file(folder / PLAN_FILE)


def read_plan_file(path: Path) -> RunPlan:
    readers = {key: functools.partial(read, path.parent) for key, read in PLAN_READERS.items()}
    return read_json(path, Formats[Callable[[Any], RunPlan]](readers))


def refuse_code(players: Sequence[object], source: Path) -> None:
    for spec in code_in(players):
        raise UnoError(
            f"{source} names the player {spec}, and loading it would run {spec.place}. Read it, "
            "and if you trust it, pass --trust-code (trust_code=True in Python)."
        )


def resumable(plan: RunPlan, folder: Path, is_started: bool, again: Mapping[str, Any]) -> RunPlan:
    """The stored plan, with what was given `again` in place of what the folder says of it."""
    fields = {name: again[name] for name in again if name not in HANDLING_FLAGS}
    stored, plan = plan, dataclasses.replace(plan, **fields, handling=plan.handling.changed(again))
    assert stored.model is not None
    assert plan.model is not None
    if plan.model.name != stored.model.name:
        raise UnoError(f"{folder} trains {stored.model.name}, not {plan.model.name}.")
    plan = dataclasses.replace(
        plan, model=dataclasses.replace(stored.model, given=plan.model.given)
    )
    if len(plan.opponents) != len(stored.opponents):
        raise UnoError(
            f"{folder} trains against {', '.join(map(str, stored.opponents))}. Give those."
        )
    named = [
        *(() if "opponents" in again else plan.opponents),
        *(() if is_started else [plan.init]),
    ]
    for text in (each for each in named if str(each).startswith(AN_OBJECT)):
        raise UnoError(
            f"{folder} needs {text}, which a folder cannot hold. Go on from Python, with the same "
            "opponents: uno_agents.train(resume=..., opponent=...)."
        )
    if not plan.trust_code and not _resumes_as_released(plan, folder):
        refuse_code(named, folder / PLAN_FILE)
    elif not plan.trust_code and code_in(named):
        notify(f"Running {code_in(named)[0]}, the run's opponent.")
    return plan


def _resumes_as_released(plan: RunPlan, folder: Path) -> bool:
    """Scripts rely on `--resume` running a lone `--opponent`. Never code from the run itself."""
    if len(plan.opponents) > 1 or code_in([plan.init]):
        return False
    places = [spec.file() or Path(*spec.place.split(".")) for spec in code_in(plan.opponents)]
    return not any(place.resolve().is_relative_to(folder.resolve()) for place in places)


def write_state(folder: Path, state: State, facts: Mapping[str, Any]) -> None:
    write_tensors(folder / RESUME_FILE, state, facts)


def is_current(player: Path, steps: int) -> bool:
    """False if it is missing or damaged, or the run was killed after its state and before it."""
    try:
        stored = read_archive(player) if player.name == SB3_FILE else read_tensors(player)
    except UnoError:
        return False
    return stored.facts.get("steps") == steps


def read_state(folder: Path) -> Checkpoint | None:
    """None for a run that was stopped before its first checkpoint."""
    path = folder / RESUME_FILE
    if path.exists():
        try:
            return read_tensors(path)
        except DamagedError as error:
            raise cannot_go_on(folder, f"is damaged ({error.problem})") from None
    if any(each.suffix in (".safetensors", ".zip") for each in folder.iterdir()):
        raise cannot_go_on(folder, "is missing")
    return None


def cannot_go_on(folder: Path, problem: str) -> UnoError:
    return UnoError(
        f"{folder / RESUME_FILE} {problem}, so the run cannot go on. Restore it, or start a new "
        f"run from these weights with --init {folder}."
    )
