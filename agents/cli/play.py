"""`uno play`."""

import functools
import shlex
from pathlib import Path
from typing import Annotated

import typer

from uno_env.support.files import user_path

from ..players.faults import Handling
from ..players.guest import closing, invite
from ..terminal import say
from .options import (
    MAX_SEED,
    MemoryOption,
    OnFaultOption,
    PlayersOption,
    RulesOption,
    SecondsOption,
    SetOption,
    TrustOption,
    table_rules,
)


def command(
    opponents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OPPONENT",
            help="One player for all other seats, or one for each.  [default: champion]",
        ),
    ] = None,
    rules: RulesOption = None,
    players: PlayersOption = None,
    changes: SetOption = None,
    seat: Annotated[int, typer.Option(metavar="N", help="Your seat; seat 0 starts.")] = 0,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=MAX_SEED, metavar="N", help="Fixes the deal.  [default: a new one]"
        ),
    ] = None,
    coach: Annotated[
        str, typer.Option(metavar="SPEC", help="The player that gives hints.")
    ] = "champion",
    pause: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="The wait before each opponent's move.  [default: 0.6 in a terminal]",
        ),
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the finished game, for uno replay.")
    ] = None,
    trust_code: TrustOption = False,
    on_fault: OnFaultOption = None,
    decision_seconds: SecondsOption = None,
    player_memory: MemoryOption = None,
) -> None:
    """Play in the terminal. For a match, add --set target_score=500."""
    from ..interactive.play import TerminalGame, seat_opponents
    from ..records.file import claim_file, write_records

    handling = Handling().changed(locals())
    specs = opponents or ["champion"]
    table = table_rules(
        rules, len(specs) + 1 if players is None and specs[1:] else players, changes
    )
    seated = seat_opponents(table, seat, specs, trust_code, handling)
    with closing(seated.values()):
        invite_coach = functools.partial(invite, coach, coach, table, trust_code, handling)
        game = TerminalGame(table, seed, seated, invite_coach, pause)
        if file := record and user_path(record):
            claim_file(file)
        if game.play() and file:
            write_records(file, [game.record()])
            say(f"Watch it again with: uno replay {shlex.quote(str(file))}")
