"""Saving a learner into its run's folder, and restoring it.

A checkpoint is the state to resume from, followed by the trained player. Every file is written
atomically, so a run survives `kill -9` with its last checkpoint.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uno_env import UnoError

from ..models.checkpoint import Checkpoint, DamagedError, read_tensors, write_tensors
from ..support.run_files import PLAN_FILE, SNAPSHOTS_FOLDER
from .learner import GAMES_PART, Learner, State, join_parts, split_parts

RESUME_FILE = "resume.safetensors"
_RANK = "rank"


def save(learner: Learner, folder: Path) -> None:
    """Write a checkpoint. The leader calls this while the other ranks call `gather_state`."""
    state = gather_state(learner)
    _check_weights(learner, folder)
    write_tensors(folder / RESUME_FILE, state, _metadata(learner))
    learner.save_player(folder / learner.player_file, _metadata(learner))


def save_snapshot(learner: Learner, folder: Path) -> None:
    """Write the current player into `snapshots/`, named by its steps."""
    _check_weights(learner, folder)
    path = folder / SNAPSHOTS_FOLDER / learner.player_file
    path.parent.mkdir(exist_ok=True)
    learner.save_player(path.with_stem(f"{learner.steps:012}"), _metadata(learner))


def update_player(learner: Learner, folder: Path) -> None:
    """Write the player's file unless it is readable and was saved at the learner's steps.

    It is behind if the run was killed between saving its state and saving its player.
    """
    path = folder / learner.player_file
    with contextlib.suppress(UnoError):
        if learner.read_metadata(path).get("steps") == learner.steps:
            return
    learner.save_player(path, _metadata(learner))


def read(folder: Path) -> Checkpoint | None:
    """Return the state to resume from, or None if the run stopped before its first checkpoint."""
    if not (folder / RESUME_FILE).exists():
        if any(each.suffix in (".safetensors", ".zip") for each in folder.iterdir()):
            raise _cannot_resume(folder, "is missing")
        return None
    try:
        saved = read_tensors(folder / RESUME_FILE)
    except DamagedError as error:
        raise _cannot_resume(folder, f"is damaged ({error.problem})") from None
    totals = [saved.metadata.get(key) for key in ("steps", "seconds")]
    # Without tensors it would pass for no checkpoint, and `init` would be loaded unchecked.
    if not (saved.tensors and all(isinstance(each, int | float) for each in totals)):
        raise _cannot_resume(folder, "holds no run's state")
    return saved


def restore(make: Callable[..., Learner], saved: Checkpoint, rank: int, folder: Path) -> Learner:
    """Return the learner that `make` builds from one rank's part of the state in `folder`."""
    try:
        learner = make(state_of_rank(saved.tensors, rank))
    except (KeyError, IndexError, TypeError, RuntimeError) as error:
        raise UnoError(
            f"The checkpoint in {folder} does not fit its {PLAN_FILE} ({error!r}). "
            f"Undo any edits, or start a new run from its weights with --init {folder}."
        ) from error
    if not learner.has_finite_state():
        raise _cannot_resume(folder, "holds weights that are not numbers")
    learner.seconds = float(saved.metadata["seconds"])
    # The opponents' counts so far are dropped: they are of games that the saved ones replaced.
    stored = saved.metadata.get("lapses", {})
    learner.fallbacks = {name: stored.get(name, 0) for name in learner.opponents.take_counts()}
    return learner


def gather_state(learner: Learner) -> State:
    """Collect the leader's state, and under `rankN/` each part in which rank N's differs.

    The ranks share their weights, but each has games and an optimizer of its own.
    """
    own = {name: each.detach().cpu() for name, each in learner.state_dict().items()}
    states = [split_parts(each) for each in learner.ranks.gathered(own)]
    others = {
        f"{_RANK}{rank}/{name}": part
        for rank, parts in enumerate(states)
        for name, part in parts.items()
        if rank and (name.startswith(GAMES_PART) or not _are_equal(part, states[0][name]))
    }
    return own | join_parts(others)


def state_of_rank(whole: State, rank: int) -> State:
    """Return one rank's part of a state from `gather_state`. A rank that it lacks gets no games."""
    parts, left_out = split_parts(whole), (_RANK, GAMES_PART) if rank else (_RANK,)
    shared = {name: part for name, part in parts.items() if not name.startswith(left_out)}
    return join_parts(shared | split_parts(parts[f"{_RANK}{rank}"]))


def _are_equal(first: State, second: State) -> bool:
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)


def _metadata(learner: Learner) -> dict[str, Any]:
    totals = {"steps": learner.steps, "seconds": learner.seconds, "games": learner.games}
    fallbacks = {"lapses": learner.fallbacks} if learner.fallbacks else {}
    return {**totals, "rules": learner.plan.rules, "commands": learner.plan.commands, **fallbacks}


def _check_weights(learner: Learner, folder: Path) -> None:
    if not learner.has_finite_state():
        raise UnoError(
            f"The weights are no longer numbers, so they were not saved. {folder} keeps "
            "the last good ones. Start a run from those with --init and a lower learning_rate."
        )


def _cannot_resume(folder: Path, problem: str) -> UnoError:
    return UnoError(
        f"{folder / RESUME_FILE} {problem}, so the run cannot go on. Restore it, or start a new "
        f"run from these weights with --init {folder}."
    )
