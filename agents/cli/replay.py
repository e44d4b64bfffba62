"""`uno replay`."""

from pathlib import Path
from typing import Annotated

import typer

from uno_env.support.files import user_path

from ..players.faults import Handling
from ..terminal import say
from .options import MemoryOption, SecondsOption, TrustOption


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
    decision_seconds: SecondsOption = None,
    player_memory: MemoryOption = None,
) -> None:
    """Write a page that steps through recorded games. It opens in any browser, offline."""
    from ..interactive.replay import write_replay

    handling = Handling().changed(locals())
    say(write_replay(user_path(record), game, coach, out and user_path(out), trust_code, handling))
