"""`--coach`: grading a sample of each player's decisions, and comparing the players' mean losses.

A decision's *loss* is the chance of winning that its move gave up, beside the coach's own move.
"""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uno_env import UnoError
from uno_env.text.words import counted

from ..analysis.grades import choices, decision_losses
from ..analysis.mean_loss import Losses
from ..players.faults import FaultReport, PlayerError
from ..players.player import Player
from ..records.record import Record
from ..support.storage import Formats, read_json
from ..support.terminal import notify
from .folder import GRADES_FOLDER, Folder, write_compactly
from .matchups import Entry
from .plan import TournamentPlan, short_hash
from .play import ChunkRunner
from .progress import ProgressBar
from .recordings import records_of
from .statistics import judge
from .workers.pool import WorkerPool

# The decisions that may be graded, for each game of `--coach-games`. Most rounds hold fewer of one
# player's, and a match holds many more.
DECISIONS_A_GAME = 30
_DECISIONS_A_JOB = 50
_SECONDS_BETWEEN_SAVES = 3.0

Grades = dict[str, list[float]]  # each job's losses, by its key
FORMATS: Formats[Callable[[Any], Grades]] = Formats(
    {1: lambda stored: {key: [*map(float, each)] for key, each in stored["losses"].items()}}
)


class Job(NamedTuple):
    """Some decisions of one player in one game, which a worker grades in one go."""

    key: str  # a hash of the game and the steps, so that a grade never passes for another game's
    record: Record
    steps: list[int]  # places in the record's moves
    deal: int
    game: int  # its number among the player's graded games
    weight: float  # how many of the player's decisions in that game each step stands for

    def losses(self, coach: Player) -> list[float]:
        (by_move,) = decision_losses(coach, [self.record], steps=[self.steps])
        return [float(by_move[step]) for step in self.steps]


def grade_players(folder: Folder, coach: Player, pool: WorkerPool) -> dict[str, list[Entry]]:
    """Grade what the folder lacks, and return `coach_losses` and `coach_verdicts` of the results.

    A coach that fails raises `PlayerError`. The grades so far are saved, as they are on Ctrl-C.
    """
    jobs = {label: [*_jobs(folder, label)] for label in folder.plan.labels}
    try:
        grades = _grade(folder, coach, pool, {job.key: job for own in jobs.values() for job in own})
    except PlayerError as error:
        error.add_note(
            f"It was grading. The games are saved in {folder.path}, so run this again with "
            "another --coach, or with none."
        )
        raise
    return _compare({label: own for label, own in jobs.items() if own}, grades)


def _jobs(folder: Folder, label: str) -> Iterator[Job]:
    """Yield the jobs that grade a player, on the first deals and against each opponent in turn.

    A deal is used against a second opponent only if there are too few deals.
    """
    plan, seats = folder.plan, folder.plan.rules.players
    lineups = [e for e in plan.lineups if plan.measures(e, label) and not folder.has_failed(e)]
    deals = min([plan.coach_deals, *(folder.tallies[each].deals for each in lineups)])
    turns, games = itertools.product(range(len(lineups)), range(deals)), []
    for turn, deal in itertools.islice(turns, plan.coach_deals):
        lineup = lineups[(deal + turn) % len(lineups)]
        moves = folder.tallies[lineup].transcripts[: (deal + 1) * seats]
        games += [(deal, record) for record in records_of(plan, lineup, moves, deal * seats)]
    for number, (deal, record) in enumerate(games):
        own = [seat for seat, each in enumerate(record.players) if each == label]
        steps = np.array([step for step, _ in choices(record, own)], np.int64)
        most = DECISIONS_A_GAME * plan.coach_deals * seats // len(games)
        sample = sorted(np.random.default_rng(record.seed).permutation(steps)[:most].tolist())
        for first in range(0, len(sample), _DECISIONS_A_JOB):
            part = sample[first : first + _DECISIONS_A_JOB]
            key = short_hash([record.seed, [move.action for move in record.moves], part], 16)
            yield Job(key, record, part, deal, number, len(steps) / len(sample))


def _grade(folder: Folder, coach: Player, pool: WorkerPool, jobs: Mapping[str, Job]) -> Grades:
    """Return the grades of all these jobs, computing and saving those that the folder lacks."""
    entrant = folder.plan.coach
    assert entrant is not None
    file = folder.path / GRADES_FOLDER / f"{short_hash(entrant.identity, 16)}.json"
    grades = _stored_grades(file, coach, jobs)
    missing = [job for key, job in jobs.items() if key not in grades]
    if not missing:
        return grades
    total, left = (sum(len(job.steps) for job in each) for each in (jobs.values(), missing))
    earlier = f", after {total - left:,} that are already graded" if left < total else ""
    games = counted(1 + max(job.game for job in jobs.values()), "game")
    notify(
        f"Grading {counted(left, 'decision')} with {coach.label}{earlier}, from {games} of each "
        "player. --coach-games sets the most."
    )
    plan = TournamentPlan(folder.plan.rules, (entrant,))
    workers, last_save = pool.workers(plan, {entrant.label: coach}, _attempt), time.monotonic()
    try:
        with (
            ProgressBar(total - left, total, "decisions") as bar,
            contextlib.closing(workers(iter(missing))) as results,
        ):
            for job, result in results:
                if isinstance(result, FaultReport):
                    raise PlayerError(result)
                grades[job.key] = result
                bar.advance(len(result))
                if time.monotonic() >= last_save + _SECONDS_BETWEEN_SAVES:
                    write_compactly(file, FORMATS.stamp() | {"losses": grades})
                    last_save = time.monotonic()
    except KeyboardInterrupt:
        notify(f"Interrupted. The same command goes on from what is in {folder.path}.")
        raise
    finally:
        write_compactly(file, FORMATS.stamp() | {"losses": grades})
    return grades


def _stored_grades(file: Path, coach: Player, jobs: Mapping[str, Job]) -> Grades:
    """Return the grades in the file, if the coach gives those of one job there again.

    A coach may have changed in ways that its identity does not show, as in a file that it reads.
    """
    try:
        grades = read_json(file, FORMATS) if file.exists() else {}
    except UnoError:
        notify(f"{file} is damaged, so the games are graded again.")
        return {}
    known = [job for key, job in jobs.items() if key in grades]
    if not known:
        return {}
    # A move that the coach makes too has no loss, and so shows little of the coach.
    job = max(known, key=lambda job: np.count_nonzero(grades[job.key]))
    is_whole = all(len(grades[each.key]) == len(each.steps) for each in known)
    if is_whole and np.allclose(job.losses(coach), grades[job.key], atol=1e-5):
        return grades
    notify(f"{coach.label} no longer gives the grades in {file}, so the games are graded again.")
    return {}


def _attempt(runner: ChunkRunner, job: Job) -> list[float] | FaultReport:
    """Return a job's losses, or the fault of the coach, which is the runner's only player."""
    (coach,) = runner.players.values()
    try:
        return job.losses(coach)
    except PlayerError as error:
        return error.fault


def _compare(jobs: Mapping[str, Sequence[Job]], grades: Grades) -> dict[str, list[Entry]]:
    """Return each player's mean loss, the least first, and a verdict on each pair."""
    graded, rows = {}, list[Entry]()
    for label, own in jobs.items():
        decisions = [(job.deal, loss, job.weight) for job in own for loss in grades[job.key]]
        graded[label] = Losses(*np.transpose(decisions))
        mean, low, high, _ = graded[label].mean()
        games, deals = len({job.game for job in own}), len({job.deal for job in own})
        rows.append(
            {"player": label, "games": games, "deals": deals, "decisions": len(decisions)}
            | {"mean_loss": mean, "low": low, "high": high}
        )
    rows.sort(key=lambda row: row["mean_loss"])
    verdicts = []
    for player, opponent in itertools.combinations([row["player"] for row in rows], 2):
        gap, low, high, p_value = graded[opponent].minus(graded[player])
        pair = {"player": player, "opponent": opponent}
        verdicts.append(pair | {"gap": gap, "low": low, "high": high, "p_value": p_value})
    judge(verdicts)
    return {"coach_losses": rows, "coach_verdicts": verdicts}
