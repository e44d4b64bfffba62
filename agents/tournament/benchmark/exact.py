"""The `exact` track: a player's exploitability at tables that are small enough to enumerate."""

import functools
import statistics
from collections.abc import Callable
from pathlib import Path

from uno_env import Rules, UnoError

from ...analysis.solver.form import SmallGame
from ...analysis.solver.responses import edges_over
from ...support.cores import torch_threads
from ...support.terminal import notify
from ..matchups import Entry
from ..resuming import ResumeFlags
from .candidate import Candidate, CannotSitError
from .track import SCORE, Track, fault_in


class Exact(Track):
    """The mean exploitability of the player as it acts. An exact score is its own interval."""

    name, sign, limits, parts = "exact", -1, (0, 0.5), ("sampled",)

    @property
    def first_table(self) -> Rules:
        return next(iter(self.protocol.exact.values()))

    @functools.cached_property
    def _game(self) -> Callable[[Rules], SmallGame]:
        """A function that walks a table's tree once for all players."""
        return functools.cache(SmallGame)

    def measure(self, candidate: Candidate, folder: Path, resume: ResumeFlags) -> Entry:
        tasks, faults = [], []
        for name, table in self.protocol.exact.items():
            notify(f"Finding the best response to {candidate.label} on {name}.")
            as_it_acts = sampled = None
            try:
                with candidate.at(table) as (player, _), torch_threads(1):
                    try:
                        as_it_acts = statistics.fmean(edges_over(player, self._game(table)))
                        if player.probabilities:
                            sampled = statistics.fmean(edges_over(player, self._game(table), True))
                    except UnoError as error:
                        faults.append(fault_in(name, str(error).removeprefix(f"{player.label} ")))
            except CannotSitError as error:
                faults.append(fault_in(name, error))
            tasks.append({"task": name, **_exactly([as_it_acts]), "sampled": sampled})
        return {
            **_exactly([each["score"] for each in tasks]),
            "sampled": _exactly([each["sampled"] for each in tasks]),
            "tasks": tasks,
            "faults": faults,
        }


def _exactly(values: list[float | None]) -> Entry:
    """Return the mean as a score that is both ends of its interval, or None if one is missing."""
    known = [each for each in values if each is not None]
    mean = statistics.fmean(known) if len(known) == len(values) else None
    return dict.fromkeys(SCORE, mean)
