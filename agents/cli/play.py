"""`uno play`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from uno_env import UnoError
from uno_env.support.files import user_path

from ..players.faults import Handling
from ..players.guest import closing, invite
from ..players.spec import CHAMPION_2, Spec
from ..terminal import command_line, say
from .options import (
    MAX_SEED,
    MemoryOption,
    OnFaultOption,
    PlayersOption,
    RulesOption,
    SecondsOption,
    SetOption,
    TrustOption,
    number,
    table_rules,
    whole,
)


def command(
    opponents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OPPONENT",
            help="One player for all other seats, or one for each.  [default: champion-2]",
        ),
    ] = None,
    rules: RulesOption = None,
    players: PlayersOption = None,
    changes: SetOption = None,
    seat: Annotated[
        int, typer.Option(parser=whole(), metavar="N", help="Your seat; seat 0 starts.")
    ] = 0,
    seed: Annotated[
        int | None,
        typer.Option(
            parser=whole(0, MAX_SEED),
            metavar="N",
            help="Fixes the deal.  [default: a new one]",
        ),
    ] = None,
    coach: Annotated[
        str, typer.Option(metavar="SPEC", help="The player that gives hints and reviews.")
    ] = CHAMPION_2,
    pause: Annotated[
        float | None,
        typer.Option(
            parser=number,
            metavar="SECONDS",
            help="The wait before each opponent's move.  "
            "[default: 0.6 in a terminal, 0.9 in the browser]",
        ),
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the finished game, for uno replay.")
    ] = None,
    browser: Annotated[
        bool, typer.Option("--browser", help="Play on a page that only this machine can open.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(
            parser=whole(1, 65535),
            metavar="N",
            help="That page's port.  [default: a free one]",
        ),
    ] = None,
    trust_code: TrustOption = False,
    on_fault: OnFaultOption = None,
    decision_seconds: SecondsOption = None,
    player_memory: MemoryOption = None,
) -> None:
    """Play in the terminal or the browser. For a match, add --set target_score=500."""
    from ..interactive.play import TerminalGame
    from ..interactive.seated import seat_opponents
    from ..records.file import claim_file, write_records

    handling = Handling().changed(locals())
    if port is not None and not browser:
        raise UnoError("--port is for the table in the browser. Add --browser.")
    specs = opponents or [CHAMPION_2]
    table = table_rules(
        rules, len(specs) + 1 if players is None and specs[1:] else players, changes
    )
    if file := record and user_path(record):
        claim_file(file)
    if browser:
        from ..interactive.server import play_in_browser
        from ..interactive.sitting import Setup

        Spec.parse(coach).file()  # a mistyped coach would show only at the first hint
        setup = Setup(table, specs, coach, seat, seed, pause, file, trust_code, handling)
        play_in_browser(setup, port)
    else:
        seated = seat_opponents(table, seat, specs, trust_code, handling)
        with closing(seated.values()):
            invite_coach = functools.partial(invite, coach, coach, table, trust_code, handling)
            game = TerminalGame(table, seed, seated, invite_coach, pause)
            if not game.play() or not file:
                return
            write_records(file, [game.seated.record()])
    if file and file.exists():
        say(f"Watch it again with: uno replay {command_line([file])}")
