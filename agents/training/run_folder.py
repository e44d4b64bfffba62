"""A run's folder: its plan, what it needs to go on, and the player that it has made."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from uno_env import UnoError, __version__

from ..models.checkpoint import Checkpoint, read_tensors, write_tensors
from ..storage import Formats, holds_files, read_json, write_json
from .plan import Budget, RunPlan
from .state import State

PLAN_FILE = "run.json"
RESUME_FILE = "resume.safetensors"


def _plan_of_format_1(stored: Any) -> RunPlan:
    keys = ("algo", "rules", "mix", "opponent", "init", "seed", "settings", "commands")
    return RunPlan(**{key: stored[key] for key in keys}, budget=Budget(**stored["budget"]))


PLAN_FORMATS: Formats[Callable[[Any], RunPlan]] = Formats({1: _plan_of_format_1})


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
    write_json(
        folder / PLAN_FILE,
        PLAN_FORMATS.stamp() | {"uno_env": __version__} | dataclasses.asdict(plan),
    )


def read_plan(folder: Path) -> RunPlan:
    path = folder / PLAN_FILE
    if not path.is_file():
        raise UnoError(f"{folder} holds no run: it has no {PLAN_FILE}. Check the path.")
    return read_json(path, PLAN_FORMATS)


def write_state(folder: Path, state: State, facts: Mapping[str, Any]) -> None:
    write_tensors(folder / RESUME_FILE, state, facts)


def read_state(folder: Path) -> Checkpoint | None:
    """None for a run that was stopped before its first checkpoint."""
    path = folder / RESUME_FILE
    if path.exists():
        return read_tensors(path)
    if any(each.suffix in (".safetensors", ".zip") for each in folder.iterdir()):
        raise UnoError(
            f"{path} is missing, so the run cannot go on. Restore it, or start a new run from "
            f"these weights with --init {folder}."
        )
    return None
