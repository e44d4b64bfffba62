"""Noticing that a run is going wrong, and naming the likely cause."""

from collections import deque
from typing import Any

from uno_env import Rules

from ..reports.curves import BASELINE
from ..tournament.counts import HABITS, Counts
from .plan import RunPlan

# By this many steps the defaults are past the fair share, and finish games, at the usual tables.
SETTLED_STEPS = 1_000_000
# The share of games that may reach `max_turns`, in training or against the baseline.
MOST_CUT_OFF = 0.1
# The whole interval of the win rate must lie under this part of the fair share.
FAR_UNDER = 0.7
# `champion` draws by choice on one turn in eight, and always calls.
MOST_DRAWS_BY_CHOICE = MOST_FORGOTTEN_CALLS = 0.5
# Few rounds of sensible players last longer than this many turns for each seat.
USUAL_TURNS_PER_SEAT = 50


class Health:
    """Diagnoses a run from its latest training games, and its games against a scripted baseline.

    The symptoms are that no training game ends, that too many games are cut off, and that the win
    rate is far under the fair share of one win in `teams`.
    """

    def __init__(self, plan: RunPlan, settings: Any):
        self._plan, self._settings = plan, settings
        self._rules = Rules.resolve(plan.rules)
        self._totals: deque[tuple[int, int, int]] = deque()

    def record(self, steps: int, games: int, cut_off: int) -> None:
        """Record the learner's totals. Call this before the first rollout and after each."""
        self._totals.append((steps, games, cut_off))
        while len(self._totals) > 1 and steps - self._totals[1][0] >= SETTLED_STEPS:
            self._totals.popleft()

    def warning(self, measured: Counts, is_at_end: bool) -> str | None:
        """Return a warning with symptoms and a likely cause, or None if the run looks healthy.

        Before its end, a run is not judged until it has taken `SETTLED_STEPS`.
        """
        steps = self._totals[-1][0]
        if not is_at_end and steps < SETTLED_STEPS:
            return None
        in_training, in_measuring = self._training_symptoms(), self._measured_symptoms(measured)
        if not in_training + in_measuring:
            return None
        cause = self._cause(measured, steps, plays_well=not in_measuring)
        return f"Warning: {'; '.join(in_training + in_measuring)}. Likely cause: {cause}"

    def _training_symptoms(self) -> list[str]:
        first, last = self._totals[0], self._totals[-1]
        steps, games, cut_off = (now - then for then, now in zip(first, last, strict=True))
        # Just after resuming, too few steps have been seen to tell.
        if games == cut_off and steps >= min(SETTLED_STEPS, last[0]):
            return [f"no training game was played to its end in the last {steps:,} steps"]
        if cut_off > MOST_CUT_OFF * games:
            return [f"{cut_off:,} of the last {games:,} training games were cut off"]
        return []

    def _measured_symptoms(self, measured: Counts) -> list[str]:
        symptoms, games, fair_share = [], measured.games, 1 / self._rules.teams
        if measured.truncated > MOST_CUT_OFF * games:
            symptoms.append(
                f"{measured.truncated:,} of {games:,} games against {BASELINE} were cut off"
            )
        rate, low, high = measured.win_rate(0)
        if high < FAR_UNDER * fair_share:
            symptoms.append(
                f"it wins {rate:.1%} of {games:,} games against {BASELINE} ({low:.1%} to "
                f"{high:.1%}), far under the fair share of {fair_share:.1%}"
            )
        return symptoms

    def _cause(self, measured: Counts, steps: int, plays_well: bool) -> str:
        """Return the likeliest cause of the symptoms, and what to do about it."""
        rules, settings = self._rules, self._settings
        draws, forgets = (_rate(measured, habit) for habit in ("draws_by_choice", "forgets_uno"))
        tightest = min(self._plan.tables, key=lambda table: table.max_turns / table.players)
        if tightest.max_turns < USUAL_TURNS_PER_SEAT * tightest.players:
            return f"max_turns={tightest.max_turns} ends rounds before anyone can win. Raise it."
        if rules.target_score and self._plan.is_maskable:
            return "maskable-ppo learns only from a match's far-off result. Use --algo ppo."
        if draws > MOST_DRAWS_BY_CHOICE:
            return (
                f"it has learned to put off losing, and draws on {draws:.0%} of the turns when it "
                f"could play. Start again with --tune draw_cost={_higher(settings.draw_cost)}, "
                "or with a lower learning_rate."
            )
        if forgets > MOST_FORGOTTEN_CALLS and steps >= SETTLED_STEPS:
            entropy = "a higher entropy or " if hasattr(settings, "entropy") else ""
            return (
                f"it stays silent on {forgets:.0%} of its UNO calls, and is caught. Start again "
                f"with {entropy}a lower learning_rate."
            )
        if rules.target_score and plays_well:
            return (
                "its matches are long. It learns to play from their rounds, but any chances of "
                "winning that it gives mean little until many matches have ended. Train for longer."
            )
        if steps < SETTLED_STEPS:
            return "the run is too short to have learned the game. Go on with --resume."
        if plays_well:
            return (
                "it stalls against its training opponent. Start again with "
                f"--tune draw_cost={_higher(settings.draw_cost)}."
            )
        return (
            "its settings or its opponent teach it little. Start again with the defaults, or "
            f"with another learning_rate than {settings.learning_rate}."
        )


def _rate(measured: Counts, habit: str) -> float:
    """Return how often the learner showed a habit, as a share of its chances to."""
    times, chances = measured.habits[0, list(HABITS).index(habit)]
    return float(times / max(chances, 1))


def _higher(draw_cost: float) -> str:
    """Return a higher `draw_cost` to suggest, as text."""
    return f"{min(max(3 * draw_cost, 0.003), 1):.3g}"
