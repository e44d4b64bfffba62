"""`uno evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..support.terminal import console, printable
from . import PLAYER_FAILED
from .options import (
    MemoryOption,
    OnFaultOption,
    PlayersOption,
    RulesOption,
    SecondsOption,
    SeedOption,
    SetOption,
    ThreadsOption,
    TrustOption,
    number,
    table_rules,
    whole,
)


def command(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PLAYER...",
            help="random, casual, saver, greedy, champion, champion-2, search:PLAYER, a run "
            "folder, a checkpoint, an SB3 .zip, FILE.py:NAME or module:NAME. LABEL=PLAYER renames "
            "one.",
        ),
    ] = None,
    rules: RulesOption = None,
    players: PlayersOption = None,
    changes: SetOption = None,
    games: Annotated[
        int | None,
        typer.Option(
            parser=whole(),
            metavar="N",
            help="Games of each matchup or mixed line-up.  [default: 10000; at most 1000000 "
            "with --sprt]",
        ),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(
            parser=number,
            metavar="SHARE",
            help="Play enough games for intervals of plus or minus this: 0.005.",
        ),
    ] = None,
    sprt: Annotated[
        bool, typer.Option("--sprt", help="Stop a comparison of two players once it is decided.")
    ] = False,
    margin: Annotated[
        float | None,
        typer.Option(
            parser=number,
            metavar="SHARE",
            help="The edge over 0.5 that --sprt looks for.  [default: 0.01]",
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
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=PATTERN",
            help="Enter the runs of one method, as in 'fast=runs/lr8-*', and compare it over "
            "their seeds. Repeatable.",
        ),
    ] = None,
    latex: Annotated[
        bool, typer.Option("--latex", help="Also write tables and figures for a paper.")
    ] = False,
    record: Annotated[
        int,
        typer.Option(
            parser=whole(),
            metavar="N",
            help="Keep N games of each matchup, with replay pages.",
        ),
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
    trust_code: TrustOption = False,
    on_fault: OnFaultOption = None,
    decision_seconds: SecondsOption = None,
    player_memory: MemoryOption = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Leave out a player that is in --out. Repeatable."),
    ] = None,
    replace: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Play a changed player's games anew. Repeatable."),
    ] = None,
    reuse: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL",
            help="Keep a player's games in --out without checking that it is the same. Repeatable.",
        ),
    ] = None,
) -> None:
    """Rank players in a round-robin.

    Seats are rotated over the same deals. Run it again on the same folder to resume, or with more
    players or games to add only those.
    """
    flags = dict(locals())
    flags["rules"] = table_rules(rules, players, flags.pop("changes"))

    from ..reports.tables import print_summary
    from ..tournament.evaluate import LATEX_FOLDER, REPORT_FILE, evaluate

    results = evaluate(flags.pop("specs") or [], **flags)
    print_summary(vars(results), console())
    files = f"\nReport: {results.folder / REPORT_FILE}"
    files += f"\nFor a paper: {results.folder / LATEX_FOLDER}" * latex
    console().print(printable(files), soft_wrap=True)
    if results.faults:
        raise typer.Exit(PLAYER_FAILED)
