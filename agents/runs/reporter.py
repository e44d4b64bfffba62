"""Measuring a run's progress: games against fixed baselines, logged as the rows of metrics.csv."""

import numpy as np

from uno_env import Rules

from ..players.faults import FaultReport
from ..players.loader import load
from ..players.player import Player
from ..reports.curves import BASELINE, BASELINES
from ..tournament.counts import Counts
from ..tournament.duel import play_duel
from .health import Health
from .learner import Learner
from .monitor import Monitor
from .plan import RunPlan
from .totals import Totals

# A run of so many steps reports at marks that depend on nothing else. They are multiples of any
# usual rollout, and the gaps between them grow.
MARK, LONGEST_MARK_GAP = 2**17, 2**23
# Rounds against each baseline in a report. One round of two players scores about this many points.
BASELINE_GAMES, POINTS_PER_ROUND = 2000, 50
# An untrained player may draw for thousands of turns, and measuring that would eat the budget.
BASELINE_TURNS = 500


class Reporter:
    """Measures the learner, writes the results to a `Monitor`, and warns if the run goes wrong.

    Attributes:
        warning: What `Health` found at the latest report, or None.
    """

    def __init__(self, learner: Learner, plan: RunPlan, monitor: Monitor, totals: Totals):
        self._learner, self._monitor, self._seed = learner, monitor, plan.seed
        rules = Rules.resolve(plan.rules)
        self._rules = Rules.resolve(rules, max_turns=min(rules.max_turns, BASELINE_TURNS))
        self._baselines = {name: Player(load(name), name) for name in BASELINES}
        self._health = Health(plan, learner.settings, BASELINE)
        self._health.record(learner.steps, learner.games, learner.cut_off)
        self._reported = totals
        self._first_fault: FaultReport | None = None
        self.warning: str | None = None
        self._play_baselines(Rules(max_turns=9), games=1)  # compiles before the clock starts

    def show(self, progress: float, totals: Totals) -> None:
        """Update the live display after an iteration, and warn of the opponents' first fault."""
        self._health.record(totals.steps, totals.games, self._learner.cut_off)
        if (fault := self._learner.opponents.stats.first_fault) is not self._first_fault:
            self._first_fault = fault
            self._monitor.warn(f"Warning: {fault}\nPlay goes on, and such faults are counted.")
        self._monitor.show(progress, totals.steps, totals.seconds)

    def report(self, totals: Totals, metrics: dict[str, float]) -> None:
        """Play the baselines, log a row with the learner's `metrics`, and print any warning."""
        self._log_row(totals, metrics, is_finished=False)
        self._monitor.warn(self.warning)

    def report_last(self, totals: Totals, metrics: dict[str, float], is_finished: bool) -> None:
        """Log a last row if there are new steps. Printing its warning is left to the command."""
        if totals.steps != self._reported.steps:
            self._log_row(totals, metrics, is_finished)

    def draw_curve(self) -> None:
        self._monitor.draw_curve()

    def _log_row(self, totals: Totals, metrics: dict[str, float], is_finished: bool) -> None:
        rounds_per_game = 1 + (self._rules.target_score or 0) // POINTS_PER_ROUND
        results = self._play_baselines(self._rules, max(1, BASELINE_GAMES // rounds_per_game))
        row = totals.counts()
        for name, prefix in BASELINES.items():
            columns = (f"{prefix}{column}" for column in ("win_rate", "low", "high"))
            row |= zip(columns, results[name].win_rate(0), strict=True)
            row[f"{prefix or 'yardstick_'}cut_off"] = results[name].truncated
        row |= {f"opponent_{name}": count for name, count in totals.fallbacks.items()}
        row["yardstick_games"] = results[BASELINE].games
        last, self._reported = self._reported, totals
        row["steps_per_second"] = (totals.steps - last.steps) / (totals.seconds - last.seconds)
        self._monitor.log(row | metrics)
        self.warning = self._health.warning(results[BASELINE], is_finished)

    def _play_baselines(self, rules: Rules, games: int) -> dict[str, Counts]:
        """Play the current policy against each baseline, and return the results by its name.

        Nothing learns from these games, and no checkpoint is chosen by them. Each seed of a sweep
        gets deals of its own, so that their spread shows all the noise.
        """
        player = Player(self._learner.player(), "The policy in training")
        seed = int(np.random.default_rng([self._seed, self._learner.steps]).integers(2**62))
        return {
            name: play_duel(player, baseline, rules, games, seed)
            for name, baseline in self._baselines.items()
        }


def next_mark(steps: int) -> int:
    """Return the first step count after `steps` at which a run with `--steps` reports."""
    mark = 0
    while mark <= steps and (gap := MARK * (1 + mark // (4 * MARK))) < LONGEST_MARK_GAP:
        mark += gap
    return mark if mark > steps else steps + LONGEST_MARK_GAP - (steps - mark) % LONGEST_MARK_GAP
