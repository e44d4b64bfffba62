"""What the commands that train share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from uno_env import Rules

from ..players.spec import code_in, spec_of
from ..support.terminal import command_line, notify, say
from ..tournament.plan import rule_flags
from . import INTERRUPTED

if TYPE_CHECKING:
    from ..runs.session import Ending


def typed_command() -> str:
    return command_line([Path(sys.argv[0]).name, *sys.argv[1:]])


def _ranking_command(ending: "Ending") -> str:
    """At the table that it trained for, since `evaluate` takes none from its players."""
    rules = Rules.resolve(ending.plan.rules)
    flags = [] if rules == Rules() else rule_flags(rules)
    players = [spec_of(ending.folder), "champion", "greedy", "casual"]
    return command_line(["uno", "evaluate", *players, *flags, *["--trust-code"] * ending.has_code])


def _needs_trust(ending: "Ending") -> bool:
    """Whether resuming runs code, such as that of an opponent that is a user's run."""
    return ending.has_code or ending.plan.trust_code or bool(code_in(ending.plan.opponents))


def report_ending(ending: "Ending", go_on: str | None = None) -> None:
    """Says what was saved and what to run next. An interrupted command exits here."""
    folder = command_line([spec_of(ending.folder)])
    if ending.is_leader:
        saved = f"{ending.steps:,} steps in {ending.seconds:,.0f} s are saved in {folder}."
        if ending.interrupted:
            trust = " --trust-code" if _needs_trust(ending) else ""
            resume = go_on or f"uno train --resume {folder}{trust}"
            message = f"Stopped. {saved} Go on with: {resume}"
        else:
            message = saved if go_on else f"{saved} Rank it with: {_ranking_command(ending)}"
        say(message, stderr=ending.interrupted or go_on is not None)
        if ending.warning:
            notify(ending.warning)
    if ending.interrupted:
        raise typer.Exit(INTERRUPTED)
