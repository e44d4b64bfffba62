"""The options that several commands share. Those that train take theirs from `runs.config`."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any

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


def number_option(metavar: str, help: str) -> Any:
    """Return a Typer option that takes a number."""
    return typer.Option(parser=number, metavar=metavar, help=help)


def whole_option(help: str, low: float = -math.inf, high: float = math.inf) -> Any:
    """Return a Typer option that takes a whole number in this range."""
    return typer.Option(parser=whole(low, high), metavar="N", help=help)


# An option's flag is the name of the parameter that it annotates, unless it is given here.
RulesOption = Annotated[
    str | None,
    typer.Option(
        metavar="PRESET|FILE",
        help=f"{', '.join(PRESETS)}, or a TOML or JSON file.  [default: classic]",
    ),
]
PlayersOption = Annotated[int | None, whole_option("Seats, 2 to 10.  [default: 2]")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change one rule option, as in stacking=same. Repeatable.",
    ),
]
SeedOption = Annotated[int, whole_option("Fixes all randomness.", 0, MAX_SEED)]
ThreadsOption = Annotated[int | None, whole_option("The most cores to use.", 1, 1024)]
TrustOption = Annotated[
    bool,
    typer.Option("--trust-code", help="Run the code that a stored run of a user's model holds."),
]
OnFaultOption = Annotated[
    str | None,
    typer.Option(
        metavar="WHAT",
        help="When a player crashes, hangs or answers wrongly: fail, forfeit that game, or move at "
        "random.  [default: fail]",
    ),
]
SecondsOption = Annotated[
    float | None, number_option("N", "The time that a user's player has for a decision.")
]
MemoryOption = Annotated[
    float | None, number_option("GB", "The memory that a user's player may hold.")
]


def table_rules(rules: str | None, players: int | None, changes: list[str] | None) -> Rules:
    """Return the rules that `--rules`, `--players` and `--set` describe together."""
    return rules_from_flags(rules, players, key_values("--set", changes))


def signature_of(flags: Mapping[str, Any]) -> inspect.Signature:
    """Return the signature from which Typer reads these annotated flags. Each defaults to None."""
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Signature(
        [inspect.Parameter(name, kind, default=None, annotation=e) for name, e in flags.items()]
    )
