"""Opening a tournament's folder, and deciding which of its stored games still count."""

import contextlib
import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from uno_env import UnoError
from uno_env.support.errors import quoted, unknown_name

from ..players.player import Player
from ..support.storage import InUseError, holds_files, locked
from ..support.terminal import command_line, notify
from .change_detection import check_code_players
from .comparison import Doubt
from .folder import ELSEWHERE, PLAN_FILE, Folder
from .plan import TournamentPlan
from .play import Workers
from .replacements import Replacements


class ChangedPlayerError(UnoError):
    """A folder's stored games are not, or may not be, those of the player as it is now."""


class DoubtfulPlayerError(UnoError):
    """Nothing shows that costly stored work is the player's, so the user must decide."""


class ResumeFlags(NamedTuple):
    """The folder in `--out`, and the labels in `--drop`, `--replace` and `--reuse`."""

    out: Path | None = None
    drop: Collection[str] = ()
    replace: Collection[str] = ()
    reuse: Collection[str] = ()
    card_folder: Path | None = None  # the benchmark's folder, if `out` is that of one of its tasks

    def check(self, labels: Collection[str]) -> None:
        """Refuse flags that clash, that name a player not in `labels`, or that lack `--out`."""
        for flag, named in (("--replace", self.replace), ("--reuse", self.reuse)):
            if unknown := [label for label in named if label not in labels]:
                raise unknown_name(f"player for {flag}:", unknown[0], labels)
        if both := {*self.replace} & {*self.reuse}:
            raise UnoError(f"--replace and --reuse both name {quoted(min(both))}. Give only one.")
        if self.out is None and (self.drop or self.replace or self.reuse):
            raise UnoError(
                "--drop, --replace and --reuse speak of a folder's games. Name it with --out."
            )


NO_FLAGS = ResumeFlags()


@contextlib.contextmanager
def open_folder(
    plan: TournamentPlan, flags: ResumeFlags, players: dict[str, Player], workers: Workers
) -> Iterator[Folder]:
    """Lock and yield the tournament's folder, after checking that its code players are unchanged.

    In `--out`, a player that fails the check starts its games anew if it may be replaced. Otherwise
    this raises `UnoError`, and the folder stays as it is.
    """
    if flags.out is None:
        yield from _open_default_folder(plan, players, workers)
        return
    with _locked_folder(flags.out, plan, [*flags.drop, *flags.replace], flags.reuse) as folder:
        replacements = Replacements(flags.card_folder or flags.out)
        replaced = [plan.by_label[label] for label in flags.replace if label in folder.provenance]
        new = [each for each in replaced if not replacements.has_begun(each)]
        replaceable = {*flags.replace, *folder.replaceable}
        doubts = check_code_players(folder, players, workers, flags.reuse, replaceable)
        if (label := min(doubts.keys() - replaceable, default=None)) is not None:
            # Paid replies are not given up on mere doubt, so no caller may take that for a change.
            is_paid = folder.journals(label) and not doubts[label].has_changed
            error = DoubtfulPlayerError if is_paid else ChangedPlayerError
            raise error(f"{_describe(folder, label, doubts[label])} {_ways_out(label)}")
        for label in filter(folder.journals, doubts):
            replacements.refuse_to_restart(plan.by_label[label], doubts[label])
        models = [each for each in new if each.info.reads_text or folder.journals(each.label)]
        for label, doubt in doubts.items():
            notify(f"{_describe(folder, label, doubt)} Its games are played anew.")
            folder.start_anew(label)
        for entrant in models:
            folder.save()  # the plan comes first, since it marks the folder as a tournament's
            replacements.add(entrant)
        yield folder


def _open_default_folder(
    plan: TournamentPlan, players: dict[str, Player], workers: Workers
) -> Iterator[Folder]:
    """Yield the first of NAME, NAME-2, ... that no job is using and whose code players all pass.

    Raises `UnoError` rather than abandon a language model's unfinished games on mere doubt.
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
            doubts = check_code_players(folder, players, workers, (), folder.replaceable)
            if not doubts:
                if notice:
                    notify(f"{notice} This tournament is in {path}.")
                yield folder
                return
            for label, doubt in doubts.items():
                notice = _describe(folder, label, doubt)
                # Journals hold a language model's replies. A new folder would pay for them again.
                if folder.journals(label) and folder.games_left() and not doubt.has_changed:
                    raise DoubtfulPlayerError(f"{notice} {_ways_out(label, '--out', path)}")


@contextlib.contextmanager
def _locked_folder(
    path: Path, plan: TournamentPlan, released: Collection[str] = (), reused: Collection[str] = ()
) -> Iterator[Folder]:
    """Lock a folder, and read it as `Folder` does with these arguments."""
    if path.exists() and not path.is_dir():
        raise UnoError(f"{path} is a file, and --out names a folder. {ELSEWHERE}")
    if holds_files(path) and not (path / PLAN_FILE).exists():
        raise UnoError(f"{path} holds files that are not a tournament's. {ELSEWHERE}")
    with locked(path):
        yield Folder(path, plan, released, reused)


def _describe(folder: Folder, label: str, doubt: Doubt) -> str:
    """Return the sentence that tells the user why a player's stored games do not count."""
    return doubt.sentence(label, f"played in {folder.path}")


def _ways_out(*words: object) -> str:
    """Return the sentences that offer `--replace` and `--reuse`, each followed by `words`."""
    return (
        f"Play its games anew with --replace {command_line(words)}, or choose another --out. If "
        f"you know that it is the same, keep them with --reuse {command_line(words)}."
    )
