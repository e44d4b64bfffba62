"""The options that several commands share. Those that train take theirs from `runs.config`."""

import math
from collections.abc import Callable
from typing import Annotated

import typer

from uno_env import Rules
from uno_env.rules import PRESETS
from uno_env.support.errors import quoted
from uno_env.support.numerals import read_number
from uno_env.support.settings_file import key_values

from ..support.rule_flags import rules_from_flags

MAX_SEED = 2**63 - 1


def number(given: object) -> float:
    """Parse a flag's value as a number, however people write one."""
    parsed = read_number(str(given))
    try:
        return float(str(given) if parsed is None else parsed)
    except (ValueError, OverflowError):
        message = f"{quoted(given)} is not a number. Write one like 2, 0.5 or 1e6."
        raise typer.BadParameter(message) from None


def whole(low: float = -math.inf, high: float = math.inf) -> Callable[[object], int]:
    """Return a parser of a flag's value as a whole number in this range, however it is written."""

    def parse(given: object) -> int:
        parsed = read_number(str(given))
        if not isinstance(parsed, int):
            raise typer.BadParameter(
                f"{quoted(given)} is not a whole number. Write one like 4, 10,000 or 1e6."
            )
        if not low <= parsed <= high:
            raise typer.BadParameter(f"{quoted(given)} is not in the range {low:,} to {high:,}.")
        return parsed

    return parse


RulesOption = Annotated[
    str | None,
    typer.Option(
        "--rules",
        metavar="PRESET|FILE",
        help=f"{', '.join(PRESETS)}, or a TOML or JSON file.  [default: classic]",
    ),
]
PlayersOption = Annotated[
    int | None,
    typer.Option("--players", parser=whole(), metavar="N", help="Seats, 2 to 10.  [default: 2]"),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change one rule option, as in stacking=same. Repeatable.",
    ),
]
SeedOption = Annotated[
    int,
    typer.Option("--seed", parser=whole(0, MAX_SEED), metavar="N", help="Fixes all randomness."),
]
ThreadsOption = Annotated[
    int | None,
    typer.Option("--threads", parser=whole(1, 1024), metavar="N", help="The most cores to use."),
]
TrustOption = Annotated[
    bool,
    typer.Option("--trust-code", help="Run the code that a stored run of a user's model holds."),
]
OnFaultOption = Annotated[
    str | None,
    typer.Option(
        "--on-fault",
        metavar="WHAT",
        help="When a player crashes, hangs or answers wrongly: fail, forfeit that game, or move at "
        "random.  [default: fail]",
    ),
]
SecondsOption = Annotated[
    float | None,
    typer.Option(
        "--decision-seconds",
        parser=number,
        metavar="N",
        help="The time that a user's player has for a decision.",
    ),
]
MemoryOption = Annotated[
    float | None,
    typer.Option(
        "--player-memory",
        parser=number,
        metavar="GB",
        help="The memory that a user's player may hold.",
    ),
]


def table_rules(rules: str | None, players: int | None, changes: list[str] | None) -> Rules:
    """Return the rules that `--rules`, `--players` and `--set` describe together."""
    return rules_from_flags(rules, players, key_values("--set", changes))
