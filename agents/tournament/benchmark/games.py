"""The `games` track. Each task is a tournament of one line-up, in a folder of its own."""

import functools
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from uno_env import Rules

from ...players.faults import COUNTED
from ...players.journal import USAGE
from ...players.loader import load_player
from ...players.player import Player
from ...support.cores import torch_threads
from ..calls import expected_calls
from ..counts import Counts
from ..entrants import Entrant, entrant_of
from ..folder import Folder
from ..matchups import Entry
from ..plan import TournamentPlan
from ..resuming import ResumeFlags, open_folder
from ..runner import play_missing_games
from ..schedule import Lineup, lineups_for
from ..statistics import Interval
from .candidate import Candidate, CannotSitError
from .protocol import PARTS, Task
from .track import NO_SCORE, WIN_RATE, Track, fault_in, weighted_sum

_PLAYER = 0  # the side of the player that is measured


class TaskPlan(TournamentPlan):
    """The plan of one task: the first entrant in one seat or team, the second in all others."""

    @functools.cached_property
    def lineups(self) -> list[Lineup]:
        return lineups_for(self.labels, self.rules)[:1]


class Games(Track):
    """Win rates against fixed opponents, scaled between those of the protocol's two anchors."""

    name, parts = "games", PARTS

    @property
    def first_table(self) -> Rules:
        return self.protocol.tasks[0].rules

    def expected_calls(self, candidate: Candidate, folder: Path, resume: ResumeFlags) -> int:
        label, total = candidate.label, 0
        for task in self.protocol.tasks:
            plan = self._plan(candidate, candidate.entrant, task)[0]
            games = Folder(folder / task.name, plan, [label], resume.reuse)
            total += expected_calls(games).get(label, 0)
        return total

    def measure(self, candidate: Candidate, folder: Path, resume: ResumeFlags) -> Entry:
        tasks = self.protocol.tasks
        counts, faults, played = dict[Task, Counts](), [], list[Folder]()
        for task in tasks:
            try:
                games = self._play(candidate, task, resume._replace(out=folder / task.name))
            except CannotSitError as error:
                faults.append(fault_in(task.name, error))
                continue
            faults += [fault_in(task.name, e.problem, e.position) for e in games.failures]
            if not games.failures and (counted := games.tallies[games.plan.lineups[0]].counts):
                counts[task] = counted
                played.append(games)
        return {
            **scores_of(tasks, counts),
            "faults": faults,
            **_totals(counts.values()),
            "reused": sum(t.reused_deals * k.seats for e in played for k, t in e.tallies.items()),
            "unchecked": any(k.is_vouched_for for e in played for k in e.provenance.values()),
        }

    def _play(self, candidate: Candidate, task: Task, resume: ResumeFlags) -> Folder:
        """Play the games of a task that the folder in `resume.out` lacks, and return the folder."""
        label, tasks = candidate.label, self.protocol.tasks
        with candidate.at(task.rules) as (player, entrant):
            plan, opponent = self._plan(candidate, entrant, task)
            players = {label: player, opponent.label: opponent}
            workers = self.pool.workers(plan, players)
            with torch_threads(1), open_folder(plan, resume, players, workers) as folder:
                title = f"{label}, task {tasks.index(task) + 1} of {len(tasks)}: {task.name}"
                play_missing_games(folder, players, workers, title)
        if label in folder.provenance and not folder.failures:
            candidate.add_inputs(folder.provenance[label].inputs)
        return folder

    def _plan(self, candidate: Candidate, entrant: Entrant, task: Task) -> tuple[TaskPlan, Player]:
        """Return the plan of a task for this entrant of the candidate, and the opponent in it."""
        label = task.opponent + (" as the opponent" if task.opponent == entrant.label else "")
        given = task.opponent_to_load()
        opponent = load_player(given, task.rules, label=label)
        entrants, games = (entrant, entrant_of(given, opponent)), task.games_for(self.share)
        plan = TaskPlan(task.rules, entrants, games, task.seed, fault_policy=candidate.fault_policy)
        return plan, opponent


def scores_of(tasks: tuple[Task, ...], counts: Mapping[Task, Counts]) -> Entry:
    """Return the score, that of each of the `PARTS`, and `tasks`, from the finished tasks' counts.

    A game that was cut off is not won.
    """
    entries = [_task_entry(task, counts.get(task)) for task in tasks]
    parts = {part: _mean([each for each in entries if each["part"] == part]) for part in PARTS}
    return _mean(entries) | parts | {"tasks": entries}


def _task_entry(task: Task, counts: Counts | None) -> Entry:
    entry = {"task": task.name, "part": task.part, "table": task.table, "opponent": task.opponent}
    if counts is None:
        return entry | {"games": 0, "wins": 0, "truncated": 0} | dict.fromkeys(WIN_RATE) | NO_SCORE
    rate, wins = counts.win_rate(_PLAYER), int(counts.wins[:, _PLAYER].sum())
    return {
        **entry,
        "games": counts.games,
        "wins": wins,
        "truncated": counts.truncated,
        **dict(zip(WIN_RATE, rate, strict=True)),
        **Interval(*map(task.score, rate)).named("score"),
    }


def _mean(entries: list[Entry]) -> Entry:
    """Return the mean of the tasks' scores, or `NO_SCORE` if one is missing."""
    if any(each["score"] is None for each in entries):
        return NO_SCORE
    return weighted_sum(entries, [1 / len(entries)] * len(entries)).named("score")


def _totals(counts: Collection[Counts]) -> Entry:
    """Return the player's games, fallbacks, calls and speed over the finished tasks."""
    totals = Counter[str]()
    for each in counts:
        totals.update(each.fallbacks_of(_PLAYER), nanoseconds=int(each.nanoseconds[_PLAYER]))
        totals.update(dict(zip(USAGE, each.usage[_PLAYER].tolist(), strict=True)))
    seconds, decisions = totals["nanoseconds"] / 1e9, totals["decisions"]
    return {
        "games": sum(each.games for each in counts),
        "lapses": {name: totals[name] for name in COUNTED},
        "usage": {name: totals[name] for name in USAGE},
        "seconds_per_decision": seconds / decisions if decisions else None,
    }
