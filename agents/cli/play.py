"""`uno play`: a person plays, in the terminal or in the browser."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from uno_env import UnoError
from uno_env.support.files import user_path
from uno_env.text.words import counted

from ..players.faults import FaultPolicy
from ..players.spec import CHAMPION_2, Spec
from ..records.keeper import RecordKeeper
from ..support.terminal import command_line, console, notify, say
from ..ui.human_game import Pace, Setup
from ..ui.server import play_in_browser
from ..ui.terminal_game import TerminalGame
from . import NOT_SAVED, options

TERMINAL_PAUSE, BROWSER_PAUSE = 0.6, 0.9


def command(
    opponents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OPPONENT",
            help="One player for all other seats, or one for each.  [default: champion-2]",
        ),
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seat: Annotated[int, options.whole_option("Your seat; seat 0 starts.")] = 0,
    seed: Annotated[
        int | None,
        options.whole_option("Fixes the deal.  [default: a new one]", 0, options.MAX_SEED),
    ] = None,
    coach: Annotated[
        str, typer.Option(metavar="SPEC", help="The player that gives hints and reviews.")
    ] = CHAMPION_2,
    pause: Annotated[
        float | None,
        options.number_option(
            "SECONDS",
            "The wait before each opponent's move.  "
            f"[default: {TERMINAL_PAUSE} in a terminal, {BROWSER_PAUSE} in the browser]",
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
        int | None, options.whole_option("That page's port.  [default: a free one]", 1, 65535)
    ] = None,
    trust_code: options.TrustOption = False,
    on_fault: options.OnFaultOption = None,
    decision_seconds: options.SecondsOption = None,
    player_memory: options.MemoryOption = None,
) -> None:
    """Play in the terminal or the browser. For a match, add --set target_score=500."""
    fault_policy = FaultPolicy.of(on_fault, decision_seconds, player_memory)
    if port is not None and not browser:
        raise UnoError("--port is for the table in the browser. Add --browser.")
    specs = opponents or [CHAMPION_2]
    if players is None and len(specs) > 1:
        players = len(specs) + 1
    if pause is None:
        pause = BROWSER_PAUSE if browser else TERMINAL_PAUSE if console().is_terminal else 0
    table = options.table_rules(rules, players, changes)
    setup = Setup(table, specs, coach, seat, seed, Pace(pause), trust_code, fault_policy)
    with _keeping_games(record and user_path(record)) as keeper, contextlib.closing(setup):
        if browser:
            Spec.parse(coach).file()  # a mistyped coach would show only at the first hint
            play_in_browser(setup, keeper, port)
        elif (game := TerminalGame(setup)).play() and record:
            with contextlib.suppress(OSError):  # it is tried again at the end
                keeper.add(game.record())


@contextlib.contextmanager
def _keeping_games(path: Path | None) -> Iterator[RecordKeeper]:
    """Yield a keeper of the finished games. However the block ends, say where they were saved."""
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
            say(f"Kept {games} in {keeper.path}. Watch it again with: {replay}")
