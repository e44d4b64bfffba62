"""`uno evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..terminal import console, printable, usable_cores
from .options import PlayersOption, RulesOption, SeedOption, SetOption, ThreadsOption, table_rules

PLAYER_FAILED = 1


def command(
    specs: Annotated[
        list[str],
        typer.Argument(
            metavar="PLAYER...",
            help="random, casual, saver, greedy, champion, search:PLAYER, a run folder, a "
            "checkpoint, an SB3 .zip, FILE.py:NAME or module:NAME. LABEL=PLAYER renames one.",
        ),
    ],
    rules: RulesOption = None,
    players: PlayersOption = None,
    changes: SetOption = None,
    games: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Games of each matchup or mixed line-up.  [default: 10000; at most 1000000 "
            "with --sprt]",
        ),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Play enough games for intervals of plus or minus this: 0.005."
        ),
    ] = None,
    sprt: Annotated[
        bool, typer.Option("--sprt", help="Stop a comparison of two players once it is decided.")
    ] = False,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="The edge over 0.5 that --sprt looks for.  [default: 0.01]"
        ),
    ] = None,
    mixed: Annotated[
        bool,
        typer.Option("--mixed", help="Seat different players together, not one against the rest."),
    ] = False,
    anchor: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="The player rated 0.  [default: casual, if entered]"),
    ] = None,
    record: Annotated[
        int, typer.Option(metavar="N", help="Keep N games of each matchup, with replay pages.")
    ] = 0,
    seed: SeedOption = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where results go.  [default: a folder in results/]"),
    ] = None,
    threads: ThreadsOption = None,
    ray_address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Play on this Ray cluster, not on local cores."),
    ] = None,
) -> None:
    """Rank players in a round-robin.

    Seats are rotated over the same deals. Run it again on the same folder to resume, or with more
    players or games to add only those.
    """
    from ..evaluation import REPORT_FILE, run_tournament
    from ..players.faults import Fault
    from ..reports.tables import print_summary
    from ..terminal import notify
    from ..tournament.entrants import enter
    from ..tournament.plan import TournamentPlan, games_and_margin

    table = table_rules(rules, players, changes)
    games, margin = games_and_margin(games, precision, sprt, margin)
    entrants, policies = enter(specs, table)
    plan = TournamentPlan(table, entrants, games, seed, mixed, margin, record, anchor)
    folder = out.expanduser() if out else plan.default_folder()
    cores = min(threads or usable_cores(), usable_cores())
    results = run_tournament(plan, policies, folder, cores, ray_address)
    print_summary(results)
    console().print(printable(f"\nReport: {folder / REPORT_FILE}"), soft_wrap=True)
    for fault in results["faults"]:
        notify(
            f"Error: {Fault(**fault)}\nIts matchups are marked failed. Mend it and run this again."
        )
    if results["faults"]:
        raise typer.Exit(PLAYER_FAILED)
