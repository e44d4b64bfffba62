"""`uno play`."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from uno_env import UnoError
from uno_env.support.files import user_path
from uno_env.text.words import counted

from ..players.faults import FaultPolicy
from ..players.loader import load_player
from ..players.player import closing
from ..players.spec import CHAMPION_2, Spec
from ..records.keeper import RecordKeeper
from ..support.terminal import command_line, notify, say
from . import NOT_SAVED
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
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Keep the finished games, for uno replay.  "
            "[default in the browser: uno-games-N.jsonl]",
        ),
    ] = None,
    browser: Annotated[
        bool, typer.Option("--browser", help="Play on a page that only you can open.")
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
    from ..ui.play import TerminalGame
    from ..ui.seated import seat_opponents

    fault_policy = FaultPolicy.of(on_fault, decision_seconds, player_memory)
    if port is not None and not browser:
        raise UnoError("--port is for the table in the browser. Add --browser.")
    specs = opponents or [CHAMPION_2]
    table = table_rules(
        rules, len(specs) + 1 if players is None and specs[1:] else players, changes
    )
    with _keeping_games(record and user_path(record)) as keeper:
        if browser:
            from ..ui.server import play_in_browser
            from ..ui.session import Setup

            Spec.parse(coach).file()  # a mistyped coach would show only at the first hint
            setup = Setup(table, specs, coach, seat, seed, pause, keeper, trust_code, fault_policy)
            play_in_browser(setup, port)
        else:
            seated = seat_opponents(table, seat, specs, trust_code, fault_policy)
            with closing(seated.values()):
                load_coach = functools.partial(load_player, coach, table, trust_code, fault_policy)
                game = TerminalGame(table, seed, seated, load_coach, pause)
                if game.play() and record:
                    with contextlib.suppress(OSError):  # it is tried again at the end
                        keeper.add(game.seated.record())


@contextlib.contextmanager
def _keeping_games(path: Path | None) -> Iterator[RecordKeeper]:
    """However the table closes, say where its finished games are."""
    keeper = RecordKeeper(path)
    try:
        yield keeper
    finally:
        try:
            keeper.close()
        except OSError as error:
            cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
            place = keeper.path or "the current folder"
            notify(f"Error: The games could not be written to {place}: {cause.strerror}.")
            with contextlib.suppress(OSError):
                notify(f"They are in {keeper.rescue()} instead. Move that file to keep it.")
            raise typer.Exit(NOT_SAVED) from None
        if keeper.records:
            games = counted(len(keeper.records), "game")
            replay = command_line(["uno", "replay", keeper.path])
            say(f"Kept {games} in {keeper.path}. DependencyRecorder it again with: {replay}")
