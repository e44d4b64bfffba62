"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from uno_env import Rules
from uno_env.rules import PRESETS
from uno_env.support.settings_file import key_values

from ..tables import table_of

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
DeviceOption = Annotated[
    str | None, typer.Option("--device", metavar="NAME", help="auto, cpu or cuda.  [default: auto]")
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
        "--decision-seconds", metavar="N", help="The time that a user's player has for a decision."
    ),
]
MemoryOption = Annotated[
    float | None,
    typer.Option("--player-memory", metavar="GB", help="The memory that a user's player may hold."),
]


def table_rules(rules: str | None, players: int | None, changes: list[str] | None) -> Rules:
    return table_of(rules, players, key_values("--set", changes))
