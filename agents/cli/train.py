"""`uno train`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .runs import report_ending, typed_command


def command(
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    mix: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Train on the tables listed in this file.")
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(
            parser=options.number, metavar="N", help="How long to train from now.  [default: 2]"
        ),
    ] = None,
    steps: options.StepsOption = None,
    out: options.RunFolderOption = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Go on with the run in this folder.")
    ] = None,
    algo: Annotated[
        str | None, typer.Option(metavar="NAME", help="ppo or maskable-ppo.  [default: ppo]")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="recurrent, note-taker, or your own network as FILE.py:NAME.  "
            "[default: move-scorer-3]",
        ),
    ] = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="self, past, styles or any player. Repeat it for a pool.  [default: self]",
        ),
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Start from a champion's or a run's weights.")
    ] = None,
    tune: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="Change a setting, as in model.width=256. Repeatable."
        ),
    ] = None,
    keep_every: Annotated[
        int | None,
        typer.Option(
            parser=options.whole(), metavar="STEPS", help="Keep a snapshot, a player, this often."
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take flags from a TOML file, or from a run's run.json."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(parser=options.whole(0, options.MAX_SEED), metavar="N", help="[default: 0]"),
    ] = None,
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
    trust_code: options.TrustOption = False,
    on_fault: options.OnFaultOption = None,
    decision_seconds: options.SecondsOption = None,
    player_memory: options.MemoryOption = None,
) -> None:
    """Train an agent, by self-play unless an opponent is named."""
    flags = dict(locals())
    flags |= {"set": flags.pop("changes"), "trust_code": trust_code or None}

    from ..runs.train import run_training

    report_ending(run_training(flags, typed_command()))
