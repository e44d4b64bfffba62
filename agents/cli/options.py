"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uno_env import Rules, UnoError
from uno_env.rules import PRESETS
from uno_env.support.settings_file import parse_settings

MAX_SEED = 2**63 - 1

RulesOption = Annotated[
    str | None,
    typer.Option(
        "--rules",
        metavar="PRESET|FILE",
        help=f"{', '.join(PRESETS)}, or a TOML or JSON file.  [default: classic]",
    ),
]
PlayersOption = Annotated[
    int | None, typer.Option("--players", metavar="N", help="Seats, 2 to 10.  [default: 2]")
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
    int, typer.Option("--seed", min=0, max=MAX_SEED, metavar="N", help="Fixes all randomness.")
]
ThreadsOption = Annotated[
    int | None,
    typer.Option("--threads", min=1, max=1024, metavar="N", help="The most cores to use."),
]
StepsOption = Annotated[
    int | None,
    typer.Option(
        "--steps", min=1, max=10**15, metavar="N", help="Train until the run has this many steps."
    ),
]
RunFolderOption = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="FOLDER", help="The run's folder.  [default: a new one in runs/]"
    ),
]
DeviceOption = Annotated[str, typer.Option("--device", metavar="NAME", help="auto, cpu or cuda.")]


def table_rules(rules: str | None, players: int | None, changes: list[str] | None) -> Rules:
    return Rules.resolve(rules or "classic", **rule_changes(players, changes))


def rule_changes(players: int | None, changes: list[str] | None) -> dict[str, Any]:
    options = key_values("--set", changes)
    if players is not None and options.setdefault("players", players) != players:
        raise UnoError("--players and --set players disagree. Give only one.")
    return options


def key_values(flag: str, pairs: list[str] | None) -> dict[str, Any]:
    values = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not equals:
            raise UnoError(f"{flag} takes KEY=VALUE, not {pair!r}.")
        values[key.strip()] = _value(text.strip())
    return values


def _value(text: str) -> Any:
    """A value as TOML or JSON writes it; anything else is a word."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for suffix, document in ((".toml", f"value = {text}"), (".json", f'{{"value": {text}}}')):
        try:
            return parse_settings(document, suffix)["value"]
        except ValueError:
            continue
    return text
