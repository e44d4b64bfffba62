"""`uno evaluate`, which hands its flags to `uno_agents.evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uno_env.support.settings_file import key_values

from ..support.terminal import console, say
from . import PLAYER_FAILED, options


def _option(kind: Any, metavar: str, text: str) -> Any:
    parser = {int: options.whole(), float: options.number}.get(kind)
    return Annotated[kind | None, typer.Option(metavar=metavar, parser=parser, help=text)]


def _switch(name: str, text: str) -> Any:
    return Annotated[bool, typer.Option(name, help=text)]


_PLAYERS = typer.Argument(
    metavar="PLAYER...",
    help="random, casual, saver, greedy, champion, champion-2, a run folder, a checkpoint, an SB3 "
    ".zip, FILE.py:NAME, module:NAME or chat:MODEL. sample:PLAYER draws every move, argmax:PLAYER "
    "never draws, and search:PLAYER searches. LABEL=PLAYER renames one.",
)
# How each parameter of `evaluate` is typed and explained. Its default and its checks are there.
FLAGS = {
    "entrants": Annotated[list[str] | None, _PLAYERS],
    "rules": options.RulesOption,
    "players": options.PlayersOption,
    "set": options.SetOption,
    "games": _option(
        int, "N", "Games of each line-up.  [default: 10000; at most 1000000 with --sprt]"
    ),
    "precision": _option(
        float, "SHARE", "Play enough games for intervals of plus or minus this: 0.005."
    ),
    "sprt": _switch("--sprt", "Stop a comparison of two players once it is decided."),
    "margin": _option(float, "SHARE", "The edge over 0.5 that --sprt looks for.  [default: 0.01]"),
    "mixed": _switch("--mixed", "Seat different players together, not one against the rest."),
    "anchor": _option(str, "LABEL", "The player rated 0.  [default: casual, if entered]"),
    "group": _option(
        list[str],
        "NAME=PATTERN",
        "Enter the runs of one method, as in 'fast=runs/lr8-*', and compare it over their seeds. "
        "Repeatable.",
    ),
    "coach": _option(
        str, "SPEC", "Also grade each player's decisions with this coach, such as champion-2."
    ),
    "coach_games": _option(
        int, "N", "Games of each player to grade.  [default: 200, and 2000 in all]"
    ),
    "latex": _switch("--latex", "Also write tables and figures for a paper."),
    "record": _option(int, "N", "Keep N games of each line-up, with replay pages.  [default: 0]"),
    "seed": _option(int, "N", "Fixes the deals and all other randomness.  [default: 0]"),
    "out": _option(Path, "FOLDER", "Where results go.  [default: a folder in results/]"),
    "threads": options.ThreadsOption,
    "ray_address": _option(str, "HOST:PORT", "Play on this Ray cluster, not on local cores."),
    "trust_code": options.TrustOption,
    "on_fault": options.OnFaultOption,
    "decision_seconds": options.SecondsOption,
    "player_memory": options.MemoryOption,
    "drop": _option(list[str], "LABEL", "Leave out a player that is in --out. Repeatable."),
    "replace": _option(list[str], "LABEL", "Play a changed player's games anew. Repeatable."),
    "reuse": _option(
        list[str], "LABEL", "Keep a player's games in --out without checking it. Repeatable."
    ),
}


def command(**flags: Any) -> None:
    """Rank players in a round-robin.

    Seats are rotated over the same deals. Run it again on the same folder to resume, or with more
    players or games to add only those.
    """
    from ..reports.tables import print_summary
    from ..tournament.evaluate import LATEX_FOLDER, REPORT_FILE, evaluate

    flags["set"] = key_values("--set", flags["set"])
    results = evaluate(**{name: value for name, value in flags.items() if value is not None})
    print_summary(vars(results), console())
    say(f"\nReport: {results.folder / REPORT_FILE}")
    if flags["latex"]:
        say(f"For a paper: {results.folder / LATEX_FOLDER}")
    if results.faults:
        raise typer.Exit(PLAYER_FAILED)


command.__signature__ = options.signature_of(FLAGS)  # type: ignore[attr-defined]
