"""`uno train`."""

from pathlib import Path
from typing import Annotated

import typer

from uno_env import UnoError

from . import options
from .runs import budget_of, command_line, report_ending


def command(
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    mix: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Train on the tables listed in this file.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="How long to train from now.  [default: 2]")
    ] = None,
    steps: options.StepsOption = None,
    out: options.RunFolderOption = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Go on with the run in this folder.")
    ] = None,
    algo: Annotated[
        str | None, typer.Option(metavar="NAME", help="ppo or maskable-ppo.  [default: ppo]")
    ] = None,
    opponent: Annotated[
        str | None, typer.Option(metavar="SPEC", help="self, or any player.  [default: self]")
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Start from champion's or a run's weights.")
    ] = None,
    tune: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Change a setting, as in width=256. Repeatable."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=options.MAX_SEED, metavar="N", help="[default: 0]"),
    ] = None,
    device: options.DeviceOption = "auto",
    threads: options.ThreadsOption = None,
) -> None:
    """Train an agent, by self-play unless an opponent is named."""
    budget = budget_of(minutes, steps)
    table = options.table_rules(rules, players, changes)
    fixed_by_run = {
        "rules": rules, "players": players, "set": changes, "mix": mix, "out": out, "algo": algo,
        "opponent": opponent, "init": init, "tune": tune, "seed": seed,
    }  # fmt: skip
    for flag in (name for name, value in fixed_by_run.items() if resume and value is not None):
        raise UnoError(
            f"--{flag} cannot change in a resumed run. Leave it out, or start a new run from "
            f"these weights with --init {resume}."
        )
    if mix is not None and (rules, players) != (None, None):
        raise UnoError("A mix names its own rules and players. Leave out --rules and --players.")

    from ..training import run_folder, session
    from ..training.mix import read_mix
    from ..training.plan import RunPlan

    if resume is not None:
        report_ending(session.resume(resume, budget, command_line(), device, threads))
        return
    tables = read_mix(mix, options.rule_changes(None, changes)) if mix else []
    plan = RunPlan(
        algo=algo or "ppo",
        rules=(tables[0] if tables else table).to_dict(),
        mix=[each.to_dict() for each in tables],
        opponent="self" if (opponent or "self").lower() == "self" else str(opponent),
        init=init,
        seed=seed or 0,
        settings=options.key_values("--tune", tune),
        budget=budget or RunPlan.budget,
        commands=[command_line()],
    )
    folder = out or run_folder.unused_folder(Path("runs"), "run")
    report_ending(session.start(plan, folder, device, threads))
