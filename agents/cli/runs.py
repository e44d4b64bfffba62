"""What the commands that train share."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from uno_env import Rules, UnoError

from ..players.spec import spec_of
from ..terminal import printable
from ..tournament.plan import rule_flags
from ..training.plan import Budget
from . import INTERRUPTED

if TYPE_CHECKING:
    from ..training.session import Ending

MAX_MINUTES = 1_000_000


def budget_of(minutes: float | None, steps: int | None) -> Budget | None:
    if minutes is None:
        return None if steps is None else Budget(steps=steps)
    if steps is not None:
        raise UnoError("Give --minutes or --steps, not both.")
    if not 0 < minutes <= MAX_MINUTES:
        raise UnoError(f"--minutes must be above 0 and at most {MAX_MINUTES:,}, not {minutes}.")
    return Budget(seconds=60 * minutes)


def command_line() -> str:
    return shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]])


def _ranking_command(ending: "Ending") -> str:
    """At the table that it trained for, since `evaluate` takes none from its players."""
    rules = Rules.resolve(ending.plan.rules)
    flags = [] if rules == Rules() else rule_flags(rules)
    return shlex.join(["uno", "evaluate", spec_of(ending.folder), "greedy", "casual", *flags])


def report_ending(ending: "Ending", go_on: str | None = None) -> None:
    """Says what was saved and what to run next. An interrupted command exits here."""
    folder = shlex.quote(spec_of(ending.folder))
    if ending.is_leader:
        saved = f"{ending.steps:,} steps in {ending.seconds:,.0f} s are saved in {folder}."
        if ending.interrupted:
            message = f"Stopped. {saved} Go on with: {go_on or f'uno train --resume {folder}'}"
        else:
            message = saved if go_on else f"{saved} Rank it with: {_ranking_command(ending)}"
        print(
            printable(message),
            file=sys.stderr if ending.interrupted or go_on else sys.stdout,
            flush=True,
        )
        if ending.warning:
            print(ending.warning, file=sys.stderr)
    if ending.interrupted:
        raise typer.Exit(INTERRUPTED)
