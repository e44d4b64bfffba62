"""Choosing a tournament's folder, and deciding which of its games still count."""

import contextlib
import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from uno_env import UnoError
from uno_env.support.errors import quoted

from ..storage import InUseError, holds_files, locked
from ..terminal import command_line, notify
from .folder import ELSEWHERE, PLAN_FILE, Folder
from .plan import TournamentPlan
from .sameness import Doubt, Examiner


class Consent(NamedTuple):
    """The labels that the user gave with the flags of these names."""

    drop: Collection[str] = ()
    replace: Collection[str] = ()
    reuse: Collection[str] = ()


@contextlib.contextmanager
def open_folder(
    path: Path, plan: TournamentPlan, examiner: Examiner, consent: Consent
) -> Iterator[Folder]:
    """The folder, locked. One that holds other work is refused and left as it is."""
    with _locked_folder(path, plan, [*consent.drop, *consent.replace]) as folder:
        expendable = {*consent.replace, *folder.mendable()}
        doubts = examiner.doubts(folder, consent.reuse, expendable)
        if (label := min(doubts.keys() - expendable, default=None)) is not None:
            raise UnoError(f"{_words(folder, label, doubts[label])} {_ways_out(label)}")
        for label, doubt in doubts.items():
            notify(f"{_words(folder, label, doubt)} Its games are played anew.")
            folder.renew(label, examiner.present(folder, label))
        yield folder


@contextlib.contextmanager
def open_default_folder(plan: TournamentPlan, examiner: Examiner) -> Iterator[Folder]:
    """The command's first folder that no job is using and that holds no other player's games."""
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
                notice = _words(folder, label, doubt)
                # Starting over would pay again for what may well be the same model's games.
                if folder.journals_of(label) and not (doubt.is_change or folder.is_finished()):
                    raise UnoError(f"{notice} {_ways_out(label, path)}")


@contextlib.contextmanager
def _locked_folder(
    path: Path, plan: TournamentPlan, released: Collection[str] = ()
) -> Iterator[Folder]:
    if path.exists() and not path.is_dir():
        raise UnoError(f"{path} is a file, and --out names a folder. {ELSEWHERE}")
    if holds_files(path) and not (path / PLAN_FILE).exists():
        raise UnoError(f"{path} holds files that are not a tournament's. {ELSEWHERE}")
    with locked(path):
        yield Folder(path, plan, released)


def _words(folder: Folder, label: str, doubt: Doubt) -> str:
    found = "has changed since it" if doubt.is_change else "may not be the player that"
    return f"{quoted(label)} {found} played in {folder.path}: {doubt.reason}."


def _ways_out(label: str, out: Path | None = None) -> str:
    reuse = command_line(["--reuse", label, *(["--out", out] if out else [])])
    replace = command_line(["--replace", label, *(["--out", out] if out else [])])
    return (
        f"Play its games anew with {replace}, or choose another --out. If you know that it is the "
        f"same, keep them with {reuse}."
    )
