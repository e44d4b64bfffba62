"""`uno replay`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import TrustOption


def command(
    record: Annotated[
        Path,
        typer.Argument(metavar="RECORD", help="A .jsonl file that --record wrote."),
    ],
    game: Annotated[
        int | None,
        typer.Option(metavar="N", help="Only this game, from 1.  [default: the first 100]"),
    ] = None,
    coach: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Show what this player thinks of every seat's moves."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page to write.  [default: beside the record]"),
    ] = None,
    trust_code: TrustOption = False,
) -> None:
    """Write a page that steps through recorded games. It opens in any browser, offline."""
    from ..interactive.replay import write_replay
    from ..terminal import printable

    typer.echo(printable(write_replay(record, game, coach, out, trust_code)))
