"""`uno replay`."""

from pathlib import Path
from typing import Annotated

import typer

from uno_env import UnoError
from uno_env.support.files import user_path

from ..analysis.search import MAX_DEALS
from ..players.faults import FaultPolicy
from .options import MemoryOption, SecondsOption, TrustOption, whole


def command(
    record: Annotated[
        Path,
        typer.Argument(metavar="RECORD", help="A .jsonl file that --record wrote."),
    ],
    game: Annotated[
        int | None,
        typer.Option(
            parser=whole(),
            metavar="N",
            help="Only this game, from 1.  [default: the first 100]",
        ),
    ] = None,
    coach: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Review: what each move cost, as this player judges."),
    ] = None,
    deals: Annotated[
        int | None,
        typer.Option(
            parser=whole(2, MAX_DEALS),
            metavar="N",
            help="The coach's deals for a decision.  [default: 200, or 1000 for a scripted one]",
        ),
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
    from ..ui.replay import write_replay

    fault_policy = FaultPolicy.of(decision_seconds=decision_seconds, player_memory=player_memory)
    if deals is not None and coach is None:
        raise UnoError("--deals is for a review. Add --coach champion-2.")
    page = out and user_path(out)
    write_replay(user_path(record), game, coach, page, deals, trust_code, fault_policy)
