"""`uno dataset`, which hands its flags to `uno_agents.dataset`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from ..support.terminal import say
from . import options


def command(
    spec: Annotated[
        str, typer.Argument(metavar="SPEC", help="The player whose decisions are written.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .npz for arrays, or a .jsonl for prompts.")
    ],
    decisions: Annotated[
        int | None, options.whole_option("Rows.  [default: 1000000 in .npz, 10000 in .jsonl]")
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    opponent: Annotated[
        str | None, typer.Option(metavar="PLAYER", help="Who it plays.  [default: itself]")
    ] = None,
    view: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="In .npz: raw, canonical, or compact for raw int8.  [default: raw]"
        ),
    ] = None,
    reward: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="In .npz: win, points or shaped.  [default: win]"),
    ] = None,
    coach: Annotated[
        str | None,
        typer.Option(metavar="PLAYER", help="In .jsonl: who values the moves, as champion-2."),
    ] = None,
    deals: Annotated[
        int | None, options.whole_option("The coach's deals for each move.  [default: 200]")
    ] = None,
    seed: options.SeedOption = 0,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file if it exists.")
    ] = False,
    reuse: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Resume without checking that this player is the same."),
    ] = None,
    trust_code: options.TrustOption = False,
) -> None:
    """Write a player's decisions as a dataset. Run it again to resume."""
    from ..datasets.dataset import dataset

    file = dataset(
        spec,
        out,
        decisions,
        rules=options.table_rules(rules, players, changes),
        opponent=opponent,
        view=view,
        reward=reward,
        coach=coach,
        deals=deals,
        seed=seed,
        overwrite=overwrite,
        reuse=reuse,
        trust_code=trust_code,
    )
    say(f"Wrote {file} ({decimal(file.stat().st_size)}): model-labelled decisions of {spec}.")
