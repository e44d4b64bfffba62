"""What `uno train` and `uno exploit` share: their flags, and what they say at the end."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from pydantic.fields import FieldInfo

from uno_env import Rules

from ..players.spec import code_in, spec_of
from ..runs.config import RunConfig
from ..support.terminal import command_line, notify, say
from ..tournament.plan import rule_flags
from . import INTERRUPTED

if TYPE_CHECKING:
    from ..runs.session import TrainingResult


def with_flags(config: type[RunConfig]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a Typer option for each field of `config`, in place of its `**flags`.

    The command gets each flag as it was typed, or None, and the config checks them.
    """

    def decorate(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        flags = [_option(name, field) for name, field in config.model_fields.items()]
        command.__signature__ = inspect.Signature([*own, *flags])
        return command

    return decorate


def _option(name: str, field: FieldInfo) -> inspect.Parameter:
    extra: Any = field.json_schema_extra or {"metavar": "N", "repeats": False}
    annotation: Any = bool if field.annotation is bool else str
    text = str(field.description)
    if extra["repeats"]:
        annotation, text = list[str], f"{text} Repeatable."
    if field.default not in (None, {}) and annotation is not bool:
        text = f"{text}  [default: {field.default}]"
    option = typer.Option(None, RunConfig.label(name), metavar=extra["metavar"] or None, help=text)
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=option, annotation=annotation | None)


def typed_command() -> str:
    """Return the command line that started this process."""
    return command_line([Path(sys.argv[0]).name, *sys.argv[1:]])


def report_result(result: "TrainingResult", go_on: str | None = None) -> None:
    """Say what was saved and what to run next. An interrupted command exits here.

    `go_on` says how to continue an interrupted run, for a command other than `uno train`.
    """
    folder = command_line([spec_of(result.folder)])
    if result.is_leader:
        saved = f"{result.steps:,} steps in {result.seconds:,.0f} s are saved in {folder}."
        if result.interrupted:
            trust = " --trust-code" if _resuming_runs_code(result) else ""
            resume = go_on or f"uno train --resume {folder}{trust}"
            message = f"Stopped. {saved} Go on with: {resume}"
        else:
            message = saved if go_on else f"{saved} Rank it with: {_ranking_command(result)}"
        say(message, stderr=result.interrupted or go_on is not None)
        if result.warning:
            notify(result.warning)
    if result.interrupted:
        raise typer.Exit(INTERRUPTED)


def _ranking_command(result: "TrainingResult") -> str:
    """Return a `uno evaluate` command that ranks the run at the table that it trained for."""
    rules = Rules.resolve(result.plan.rules)
    flags = [] if rules == Rules() else rule_flags(rules)
    trust = ["--trust-code"] if _has_users_model(result) else []
    players = [spec_of(result.folder), "champion", "greedy", "casual"]
    return command_line(["uno", "evaluate", *players, *flags, *trust])


def _has_users_model(result: "TrainingResult") -> bool:
    return result.plan.model is not None and result.plan.model.code is not None


def _resuming_runs_code(result: "TrainingResult") -> bool:
    """Whether resuming needs `--trust-code`, for the algorithm, the model or an opponent."""
    plan = result.plan
    has_users_class = not isinstance(plan.algo, str) or _has_users_model(result)
    return has_users_class or plan.trust_code or bool(code_in(plan.opponents))
