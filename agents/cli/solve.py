"""`uno solve`: compute an equilibrium of a small table."""

from pathlib import Path
from typing import Annotated

import typer

from uno_env.support.files import user_path

from ..support.terminal import say
from . import options


def command(
    rules: Annotated[
        str, typer.Option(metavar="PRESET|FILE", help="tiny, small, or a file with a small deck.")
    ] = "tiny",
    changes: options.SetOption = None,
    target: Annotated[
        float, options.number_option("SHARE", "Stop once the exploitability is under this.")
    ] = 0.0005,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where it is kept.  [default: a folder in runs/]"),
    ] = None,
) -> None:
    """Find an equilibrium of a small table, and save it as a player. Run it again to resume."""
    table = options.table_rules(rules, None, changes)

    from ..analysis.solver.solve import solve
    from ..tournament.plan import short_hash

    named = Path("runs", f"solution-{table.preset_name}-{short_hash(table.to_dict())}")
    folder = user_path(out) if out else named
    summary = solve(table, folder, target)
    say(
        f"After {summary['iterations']:,} iterations over {summary['histories']:,} histories, the "
        f"exploitability is {summary['exploitability']:.6f}. {folder} is a player at this table."
    )
