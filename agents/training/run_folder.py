"""A run's folder: its plan, what it needs to go on, and the player that it has made."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from uno_env import UnoError, __version__

from ..players.checkpoint import read_tensors, write_tensors
from ..storage import holds_files, read_json, stamp, write_json
from .plan import Budget, Plan

FORMAT = 1
PLAN_FILE = "run.json"
RESUME_FILE = "resume.safetensors"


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


def write_plan(folder: Path, plan: Plan) -> None:
    write_json(
        folder / PLAN_FILE, stamp(FORMAT) | {"uno_env": __version__} | dataclasses.asdict(plan)
    )


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN_FILE
    if not path.is_file():
        raise UnoError(f"{folder} holds no run: it has no {PLAN_FILE}. Check the path.")
    stored = read_json(path, FORMAT)
    try:
        values = {field.name: stored[field.name] for field in dataclasses.fields(Plan)}
        values["budget"] = Budget(**values["budget"])
        return Plan(**values)
    except (KeyError, TypeError) as error:
        raise UnoError(f"{path} is damaged ({error!r}). Restore it from a copy.") from None


def write_snapshot(folder: Path, snapshot: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
    write_tensors(folder / RESUME_FILE, snapshot, facts)


def read_snapshot(folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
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
