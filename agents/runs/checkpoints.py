"""Saving a run: the state to resume from, the trained player, and its snapshots.

Every file is written atomically, so a run survives `kill -9` with its last checkpoint.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uno_env import UnoError

from ..support.run_files import SNAPSHOTS_FOLDER
from . import run_folder, state_dict
from .learner import Learner
from .plan import RunPlan
from .ppo_learner import BATCHES
from .ranks import Ranks
from .state_dict import State
from .totals import Totals

_RANK = "rank"


@dataclass
class Checkpoints:
    """Writes a learner's files into the run's folder. Only the leader has one."""

    learner: Learner
    plan: RunPlan
    folder: Path
    steps: int | None  # of the last checkpoint; None before the first
    read_metadata: Callable[[Path], Mapping[str, Any]]  # of a file that `save_player` wrote

    def save(self, whole: State, totals: Totals) -> None:
        """Write `whole`, the state from `gather_state`, and then the player."""
        self._check_weights()
        run_folder.write_state(self.folder, whole, self._metadata(totals))
        self.learner.save_player(self.folder / self.learner.player_file, self._metadata(totals))
        self.steps = totals.steps

    def update_player(self, totals: Totals) -> None:
        """Write the player's file unless it is readable and was saved at `totals.steps`.

        It is behind if the run was killed between saving its state and saving its player.
        """
        path = self.folder / self.learner.player_file
        with contextlib.suppress(UnoError):
            if self.read_metadata(path).get("steps") == totals.steps:
                return
        self.learner.save_player(path, self._metadata(totals))

    def snapshot_if_due(self, steps_before: int, totals: Totals) -> None:
        """Save a snapshot if the last iteration passed a multiple of `keep_every` steps."""
        gap = self.plan.keep_every
        if gap and totals.steps // gap > steps_before // gap:
            self._check_weights()
            path = self.folder / SNAPSHOTS_FOLDER / self.learner.player_file
            path.parent.mkdir(exist_ok=True)
            self.learner.save_player(path.with_stem(f"{totals.steps:012}"), self._metadata(totals))

    def _metadata(self, totals: Totals) -> dict[str, Any]:
        metadata = {**totals.counts(), "rules": self.plan.rules, "commands": self.plan.commands}
        return metadata | ({"lapses": totals.fallbacks} if totals.fallbacks else {})

    def _check_weights(self) -> None:
        if not self.learner.has_finite_state():
            raise UnoError(
                f"The weights are no longer numbers, so they were not saved. {self.folder} keeps "
                "the last good ones. Start a run from those with --init and a lower learning_rate."
            )


def gather_state(learner: Learner, ranks: Ranks) -> State:
    """Collect the leader's state, and under `rankN/` each part in which rank N's differs.

    The ranks share their weights, but each has games and an optimizer of its own.
    """
    own = {name: each.detach().cpu() for name, each in learner.state_dict().items()}
    states = [state_dict.split(each) for each in ranks.gathered(own)]
    others = {
        f"{_RANK}{rank}/{name}": part
        for rank, parts in enumerate(states)
        for name, part in parts.items()
        if rank and (name in BATCHES or not _are_equal(part, states[0][name]))
    }
    return {**own, **state_dict.joined(others)}


def state_of_rank(whole: State, rank: int) -> State:
    """Return one rank's part of a state from `gather_state`. A rank that it lacks gets no games."""
    parts = state_dict.split(whole)
    left_out: Sequence[str] = BATCHES if rank else ()
    shared = {n: e for n, e in parts.items() if not n.startswith(_RANK) and n not in left_out}
    return state_dict.joined(shared | state_dict.split(parts[f"{_RANK}{rank}"]))


def _are_equal(first: State, second: State) -> bool:
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)
