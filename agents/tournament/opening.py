"""Choosing a tournament's folder, and deciding which of its games still count."""

import contextlib
import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from uno_env import UnoError
from uno_env.support.errors import quoted

from ..support.storage import InUseError, holds_files, locked
from ..support.terminal import command_line, notify
from .folder import ELSEWHERE, PLAN_FILE, Folder
from .plan import TournamentPlan
from .sameness import Doubt, Examiner


class Consent(NamedTuple):
    """The player labels that the user gave with `--drop`, `--replace` and `--reuse`."""

    drop: Collection[str] = ()
    replace: Collection[str] = ()
    reuse: Collection[str] = ()


@contextlib.contextmanager
def open_folder(
    path: Path, plan: TournamentPlan, examiner: Examiner, consent: Consent
) -> Iterator[Folder]:
    """Lock and yield the folder that `--out` names, after checking its code players.

    A player that fails the check starts its games anew if `--replace` names it, or if it is free to
    be mended (`Folder.mendable`). Otherwise this raises `UnoError`, and the folder stays as it is.
    """
    with _locked_folder(path, plan, [*consent.drop, *consent.replace]) as folder:
        expendable = {*consent.replace, *folder.mendable()}
        doubts = examiner.doubts(folder, consent.reuse, expendable)
        if (label := min(doubts.keys() - expendable, default=None)) is not None:
            raise UnoError(f"{_describe_doubt(folder, label, doubts[label])} {_ways_out(label)}")
        for label, doubt in doubts.items():
            notify(f"{_describe_doubt(folder, label, doubt)} Its games are played anew.")
            folder.renew(label, examiner.present(folder, label))
        yield folder


@contextlib.contextmanager
def open_default_folder(plan: TournamentPlan, examiner: Examiner) -> Iterator[Folder]:
    """Lock and yield a folder for a command without `--out`.

    This is the first of NAME, NAME-2, ... that no job is using and whose code players all pass the
    check. Raises `UnoError` rather than abandon a language model's unfinished games on mere doubt.
    """
    first, notice = plan.default_folder(), ""
    for number in itertools.count(1):
        path = first.with_name(f"{first.name}-{number}") if number > 1 else first
        with contextlib.ExitStack() as stack:
            try:
                folder = stack.enter_context(_locked_folder(path, plan))
            except InUseError:
                notice = f"Another job is using {path}."
                continue
            doubts = examiner.doubts(folder, (), folder.mendable())
            if not doubts:
                if notice:
                    notify(f"{notice} This tournament is in {path}.")
                yield folder
                return
            for label, doubt in doubts.items():
                notice = _describe_doubt(folder, label, doubt)
                # Journals hold a language model's replies. A new folder would pay for them again.
                if folder.journals_of(label) and not (doubt.is_change or folder.is_finished()):
                    raise UnoError(f"{notice} {_ways_out(label, path)}")


@contextlib.contextmanager
def _locked_folder(
    path: Path, plan: TournamentPlan, released: Collection[str] = ()
) -> Iterator[Folder]:
    """Lock and read a folder. The players in `released` may have changed, or be left out."""
    if path.exists() and not path.is_dir():
        raise UnoError(f"{path} is a file, and --out names a folder. {ELSEWHERE}")
    if holds_files(path) and not (path / PLAN_FILE).exists():
        raise UnoError(f"{path} holds files that are not a tournament's. {ELSEWHERE}")
    with locked(path):
        yield Folder(path, plan, released)


def _describe_doubt(folder: Folder, label: str, doubt: Doubt) -> str:
    """Return the sentence that tells the user why a player's stored games do not count."""
    found = "has changed since it" if doubt.is_change else "may not be the player that"
    return f"{quoted(label)} {found} played in {folder.path}: {doubt.reason}."


def _ways_out(label: str, out: Path | None = None) -> str:
    """Return the sentences that offer `--replace` and `--reuse` for a player."""
    reuse = command_line(["--reuse", label, *(["--out", out] if out else [])])
    replace = command_line(["--replace", label, *(["--out", out] if out else [])])
    return (
        f"Play its games anew with {replace}, or choose another --out. If you know that it is the "
        f"same, keep them with {reuse}."
    )
