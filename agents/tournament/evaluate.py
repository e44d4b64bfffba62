"""`uno_agents.evaluate`: a tournament, from the flags of `uno evaluate` to the files it writes.

`load_player` turns each spec into a `Player`. The games are cut into chunks, and for each chunk
`ChunkRunner.play` asks the players for their moves, in this process or in a worker.
"""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from uno_env import UnoError
from uno_env.rules import RulesLike
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import whole_number
from uno_env.support.files import user_path

from ..analysis.appraisal import check_coach
from ..players.faults import FaultPolicy, FaultReport
from ..players.loader import PlayerLike, load_player
from ..players.player import Player, closing
from ..records.file import write_records
from ..records.record import Record
from ..reports.latex import write_latex
from ..reports.page import write_report
from ..reports.tables import summary, write_csv
from ..support.cores import torch_threads
from ..support.rule_flags import rules_from_flags
from ..support.storage import write_json
from ..support.terminal import command_line, notify
from ..ui.replay_page import write_replay_page
from .calls import announce_calls
from .entrants import as_list, entrant_of, players_by_label, unwrapped
from .folder import Folder
from .grading import grade_players
from .groups import find_groups
from .matchups import Entry
from .plan import MAX_RECORDED, TournamentPlan, games_and_margin
from .play import use_players
from .recordings import recorded_games, recording_name
from .replacements import Replacements
from .results import compile_results
from .resuming import ResumeFlags, open_folder
from .runner import play_missing_games
from .schedule import Lineup
from .workers.pool import WorkerPool

RESULTS_FILE, REPORT_FILE = "results.json", "report.html"
GAMES_FOLDER, LATEX_FOLDER = "games", "latex"
_TABLES = {
    "results.csv": "matchups",
    "groups.csv": "group_matchups",
    "partners.csv": "partnerships",
    "nash.csv": "nash",
    "coach.csv": "coach_losses",
    "coach_verdicts.csv": "coach_verdicts",
}


class Results(SimpleNamespace):
    """A tournament's results, with each key of `results.json` as an attribute.

    Printing it shows the summary of `uno evaluate`. `docs/tournaments.md` lists all keys. `low` and
    `high` always bound a 95% interval.

    Attributes:
        ratings: A dict for each player, the best first: `player`, `elo`, `low` and `high`.
        matchups: A dict for each ordered pair, with `player`, `opponent`, `games`, `win_rate`,
            `low` and `high` among its keys.
        verdicts: A dict for each pair, whose `verdict` says whether `player` is "better" than
            `opponent` or "not distinguishable".
        nash: With two seats or two teams, a dict for each player: `player`, its `weight` in the
            maximum-entropy Nash equilibrium, and its `nash_average`.
        cycles: A dict for each cycle, in which each of the `players` is better than the next.
        coach_losses: With a coach, a dict for each player, the best first, with `player`,
            `mean_loss`, `low` and `high` among its keys. `coach_verdicts` compares each pair.
        faults: A dict for each player that failed, with its `problem` and `position`.
        folder: The `Path` of the folder that holds the files.
        reused: The number of counted games that were in that folder already.
    """

    def __repr__(self) -> str:
        return summary(vars(self))


def evaluate(
    entrants: Mapping[str, PlayerLike] | Sequence[PlayerLike] = (),
    *,
    rules: RulesLike = "classic",
    players: int | None = None,
    set: Mapping[str, Any] | None = None,
    games: int | None = None,
    precision: float | None = None,
    sprt: bool = False,
    margin: float | None = None,
    mixed: bool = False,
    anchor: str | None = None,
    group: Mapping[str, Any] | Sequence[str] | None = None,
    coach: PlayerLike | None = None,
    coach_games: int | None = None,
    latex: bool = False,
    record: int = 0,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    ray_address: str | None = None,
    trust_code: bool = False,
    on_fault: str = "fail",
    decision_seconds: float | None = None,
    player_memory: float | None = None,
    drop: str | Sequence[str] | None = None,
    replace: str | Sequence[str] | None = None,
    reuse: str | Sequence[str] | None = None,
) -> Results:
    """Play a round-robin, write its report and other files, and return its results.

    This is `uno evaluate`, and each keyword is the flag of that name. All line-ups (who holds how
    many seats) play the same deals, once for each rotation of the seats. A second call on the same
    folder plays only the games that are missing.

    Args:
        entrants: The players, as a list or as a mapping from label to player. Each is a spec such
            as "greedy" (in a list also "LABEL=SPEC"), a path, an object with `act`, or what `train`
            returned. With the groups' runs, there must be 2 to 64.
        rules: A preset's name, a rule file, a mapping of options, or a `Rules`.
        players: The number of seats, in place of that in `rules`.
        set: Rule options to change, such as `{"stacking": "same"}`.
        games: The games of each line-up, rounded up to a multiple of the seats: 10,000 by default.
            With `sprt` it is the most to play, 1,000,000 by default.
        precision: In place of `games`, play enough for 95% intervals of about plus or minus this
            share, such as 0.005.
        sprt: Stop once a sequential test has decided. It needs two players at two seats, or two
            teams.
        margin: The edge over a win rate of 0.5 that `sprt` looks for, 0.01 by default.
        mixed: Seat different players together, instead of one against copies of another.
        anchor: The label of the player whose Elo is 0. By default it is the first of `casual`,
            `greedy` and `saver` that is entered, or else the last player.
        group: Methods to compare over their training seeds, each with two or more runs: a mapping
            from a name to a glob pattern or to a list of patterns and players, or a list of
            "NAME=PATTERN".
        coach: A player, such as "champion-2", that grades each entrant's decisions by playing
            every legal move out. It can be added to a tournament that has finished.
        coach_games: How many games of each player the coach grades, rounded up to a multiple of
            the seats. By default 200, and fewer for over ten players.
        latex: Also write tables and figures for a paper.
        record: How many games of each line-up to keep as records and replay pages.
        seed: Fixes the deals and the random numbers that the players are given.
        out: The folder to write to or resume. By default it is one in `results/`.
        threads: The most cores to use. By default all are used, or one if a text player is entered.
        ray_address: "HOST:PORT" or "auto", to play on a Ray cluster instead of local cores.
        trust_code: Allow a run of a user's model to execute the code that is stored with it.
        on_fault: What happens when a player crashes, hangs or answers wrongly. "fail" marks its
            matchups failed, "forfeit" loses it that game, and "random" moves for it.
        decision_seconds: The time that a user's player has for a decision. None is no limit.
        player_memory: The memory that a user's player may hold, in GB. None is no limit.
        drop: The label or labels of players in `out` to leave out.
        replace: The label or labels of changed players whose games in `out` are played anew.
        reuse: The label or labels of players whose games in `out` are kept without checking that
            the player is the same.

    Returns:
        A `Results`, with `ratings`, `matchups`, `verdicts` and the other keys of `results.json` as
        attributes. A player that fails in play raises nothing, and is listed in `faults`.

    Raises:
        UnoError: If an argument is invalid, or if `out` is in use, holds another tournament, or
            holds games of a player that has changed or is no longer entered. Also if the
            coach fails.
    """
    fault_policy = FaultPolicy.of(on_fault, decision_seconds, player_memory)
    table = rules_from_flags(rules, players, set)
    games, margin = games_and_margin(games, precision, sprt, margin)
    seed = whole_number("--seed", seed, 0, MAX_SEED)
    pool = WorkerPool(threads, ray_address)
    record = whole_number("--record", record, 0, MAX_RECORDED)
    if coach_games is not None:
        coach_games = whole_number("--coach-games", coach_games, 1, MAX_RECORDED)
        if coach is None:
            raise UnoError("--coach-games says how much a coach grades. Add --coach champion-2.")
    path = None if out is None else user_path(out)
    resume = ResumeFlags(path, as_list(drop), as_list(replace), as_list(reuse))
    groups, runs = find_groups(group, resume.drop)
    given = players_by_label(entrants, runs, resume.drop)
    resume.check(given)

    loaded, entered, coach = dict[str, Player](), {}, unwrapped(coach)
    grader = coach_entrant = None
    with closing(loaded.values()), contextlib.closing(pool), contextlib.ExitStack() as stack:
        if coach is not None:
            grader = stack.enter_context(contextlib.closing(load_player(coach, table, trust_code)))
            check_coach(grader)
            coach_entrant = entrant_of(coach, grader)
        for label, each in given.items():
            loaded[label] = load_player(
                each, table, trust_code, fault_policy, label=label, may_fail=True
            )
            entered[label] = entrant_of(each, *use_players(loaded, [label]))
        seeded = tuple(each.with_seeds(entered) for each in groups)
        plan = TournamentPlan(
            table,
            tuple(entered.values()),
            games,
            seed,
            bool(mixed),
            margin,
            record,
            anchor,
            seeded,
            fault_policy,
            coach_entrant,
            coach_games,
        )
        workers = pool.workers(plan, loaded)
        # Each core plays its own games, and torch's sums would vary with the number of threads.
        with torch_threads(1), open_folder(plan, resume, loaded, workers) as folder:
            announce_calls(folder)
            play_missing_games(folder, loaded, workers)
            grades = grade_players(folder, grader, pool) if grader else {}
            results = _write_results(folder, loaded, grades, latex)
            if not folder.failures:
                Replacements(folder.path).finish()
    for fault in results.faults:
        notify(
            f"Error: {FaultReport(**fault)}\nIts matchups are marked failed. Mend it or leave it "
            f"out, and run this again with --out {command_line([results.folder])} to keep the "
            "other games. --on-fault lets it play on."
        )
    return results


def _write_results(
    folder: Folder, players: dict[str, Player], grades: Entry, latex: bool
) -> Results:
    """Compile the results of the line-ups in which nobody failed, and write all their files."""
    plan, out = folder.plan, folder.path
    tallies = {key: tally for key, tally in folder.tallies.items() if not folder.has_failed(key)}
    reused = {lineup: tally.reused_deals * lineup.seats for lineup, tally in tallies.items()}
    results = compile_results(
        plan,
        {lineup: counts for lineup, tally in tallies.items() if (counts := tally.counts)},
        folder.failures,
        [fault for tally in tallies.values() for fault in tally.faults],
        {label: sum(reused[e] for e in reused if label in e.sides) for label in plan.code_players},
        [label for label, known in folder.provenance.items() if known.is_vouched_for],
    )
    results |= grades
    moves = {e: kept for e, tally in tallies.items() if (kept := tally.transcripts[: plan.record])}
    recorded = recorded_games(plan, players, moves)
    results["recordings"] = [_write_recording(out, *each) for each in recorded]
    write_json(out / RESULTS_FILE, results)
    write_report(out / REPORT_FILE, results, plan)
    if latex or (out / LATEX_FOLDER).is_dir():  # old tables must not outlive their results
        write_latex(out / LATEX_FOLDER, results, plan)
    for name, key in _TABLES.items():  # last, since a spreadsheet may have one locked
        write_csv(out / name, results, key)
    return Results(**results, folder=out, reused=sum(reused.values()))


def _write_recording(out: Path, lineup: Lineup, records: Sequence[Record]) -> dict[str, Any]:
    """Write a line-up's record file and replay page, and return their entry in `recordings`."""
    stem = f"{GAMES_FOLDER}/{recording_name(lineup)}"
    (out / GAMES_FOLDER).mkdir(exist_ok=True)
    write_records(out / f"{stem}.jsonl", records)
    write_replay_page(out / f"{stem}.html", records)
    return {
        "table": lineup.table(),
        **({"teams": str(lineup)} if lineup.has_mixed_team else {}),
        "games": len(records),
        "records": f"{stem}.jsonl",
        "replay": f"{stem}.html",
    }
