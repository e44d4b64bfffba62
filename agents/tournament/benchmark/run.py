"""`uno_agents.benchmark`: from the flags of `uno benchmark` to the card that it writes."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from uno_env import UnoError
from uno_env.support.errors import choose, real_number
from uno_env.support.files import user_path

from ...players.faults import FaultPolicy
from ...players.loader import PlayerLike
from ...reports.card_files import write_card_latex, write_card_page
from ...reports.card_text import card_notes, card_summary, failures
from ...support.storage import InUseError, write_json
from ...support.terminal import command_line, notify
from ..calls import announce
from ..entrants import as_list, players_by_label
from ..groups import Group, find_groups
from ..matchups import Entry
from ..replacements import Replacements
from ..results import versions
from ..resuming import ChangedPlayerError, DoubtfulPlayerError, ResumeFlags
from ..workers.pool import WorkerPool
from .candidate import Candidate
from .card_folder import (
    CARD_FILE,
    CARD_FORMATS,
    LATEX_FOLDER,
    PAGE_FILE,
    default_folders,
    open_card_folder,
    work_folder,
)
from .exact import Exact
from .games import Games
from .over_seeds import check_seeds, group_results
from .position_track import Positions
from .protocol import PROTOCOL
from .track import NO_SCORE, Track

TRACKS: dict[str, type[Track]] = {each.name: each for each in (Games, Exact, Positions)}
_LEAST_SHARE = 0.000001


class Card(SimpleNamespace):
    """A benchmark's result, with each key of `card.json` as an attribute.

    Printing it shows the summary of `uno benchmark`. `docs/benchmark.md` lists all keys.

    Attributes:
        score: The score of the one player or group. It is None if that failed in a task, or if the
            card has several, whose scores are in `players` and `groups`.
        low: The lower end of the score's 95% interval.
        high: The upper end.
        tasks: A dict for each task, with `task`, `score`, `low` and `high` among its keys.
        players: A dict for each player, with those four keys, its `sha256` and its `faults`. On
            `games` it also has the scores `classic` and `other`, and on `exact` `sampled`.
        groups: A dict for each group, with those four keys, its `iqm` and its `profile`.
        comparisons: A dict for each group and each other group or player, with the `difference`
            of their scores, and the `chance` that the first is better in a task.
        folder: The `Path` of the folder that holds the files.
    """

    def __repr__(self) -> str:
        return card_summary(vars(self))


def benchmark(
    player: PlayerLike | Sequence[PlayerLike] | Mapping[str, PlayerLike] = (),
    *,
    track: str = "games",
    group: Mapping[str, Any] | Sequence[str] | None = None,
    share: float = 1,
    latex: bool = False,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    ray_address: str | None = None,
    trust_code: bool = False,
    on_fault: str = "fail",
    decision_seconds: float | None = None,
    player_memory: float | None = None,
    drop: str | Sequence[str] | None = None,
    replace: str | Sequence[str] | None = None,
    reuse: str | Sequence[str] | None = None,
) -> Card:
    """Score a player by the benchmark's fixed protocol, write its card, and return the card.

    This is `uno benchmark`, and each keyword is the flag of that name. A second call on the same
    folder does only what is missing.

    Args:
        player: A spec such as "greedy" or "LABEL=SPEC", a path, an object with `act`, or what
            `train` returned. A list or a mapping from label to player puts several on one card.
        track: "games" scores win rates, so that `casual` is 0 and `champion-2` is 100. "exact" is
            the exploitability at two small tables, and "positions" the mean loss on fixed
            positions, in percentage points of the chance of winning. In these two, lower is better.
        group: Methods to score over their training seeds, as for `evaluate`.
        share: For a slow player, the share of the deals or positions to play. They are the first
            ones, and the card says so.
        latex: Also write tables and figures for a paper.
        out: The folder to write to or resume. By default it is one in `results/`.
        threads: The most cores on which to play games.
        ray_address: "HOST:PORT" or "auto", to play games on a Ray cluster instead of local cores.
        trust_code: Allow a run of a user's model to execute the code that is stored with it.
        on_fault: What happens when a player crashes, hangs or answers wrongly. "fail" leaves the
            task without a score, "forfeit" loses it that game, and "random" moves for it.
        decision_seconds: The time that a user's player has for a decision. None is no limit.
        player_memory: The memory that a user's player may hold, in GB. None is no limit.
        drop: The label or labels of players on the card in `out` to leave out.
        replace: The label or labels of changed players to measure anew.
        reuse: The label or labels of players whose stored results are kept without a check.

    Returns:
        A `Card`, with `score`, `low`, `high`, `tasks` and the other keys of `card.json` as
        attributes. A player that fails in a task raises nothing, and has no score.

    Raises:
        UnoError: If an argument is invalid, or if `out` is in use, holds something else, or holds
            results of a player that has changed or is no longer named.
    """
    fault_policy = FaultPolicy.of(on_fault, decision_seconds, player_memory)
    kind = TRACKS[choose("track", track, TRACKS)]
    share = real_number("--share", share, _LEAST_SHARE, 1)
    if kind is Exact and share < 1:
        raise UnoError("The track exact cannot be done in part. Leave out --share.")
    if kind is not Games and ray_address is not None:
        raise UnoError(f"The track {kind.name} runs in one process. Leave out --ray-address.")
    path = None if out is None else user_path(out)
    resume = ResumeFlags(path, as_list(drop), as_list(replace), as_list(reuse))
    groups, runs = find_groups(group, resume.drop)
    given = players_by_label(player, runs, resume.drop, is_tournament=False)
    resume.check(given)

    with contextlib.closing(WorkerPool(threads, ray_address)) as pool:
        chosen = kind(PROTOCOL, share, pool)
        candidates = [
            Candidate(label, each, chosen.first_table, trust_code, fault_policy)
            for label, each in given.items()
        ]
        groups = [each.with_seeds({e.label: e.entrant for e in candidates}) for each in groups]
        for each in groups:
            check_seeds(each)
        for folder in [path] if path else default_folders(chosen, candidates, groups):
            try:
                with open_card_folder(folder, chosen, candidates, resume) as flags:
                    card = _measure(chosen, candidates, groups, folder, flags)
                    _write(folder, card, latex)
                    if not failures(card):
                        Replacements(folder).finish()
                break
            except (InUseError, ChangedPlayerError):
                if path:
                    raise
                notify(f"{folder} is in use, or holds the player as it was before.")
            except DoubtfulPlayerError as error:
                if not path:  # the message names one task's folder
                    error.add_note(
                        f"To go on with this benchmark, give --out {command_line([folder])}."
                    )
                raise
    for failure in failures(card):
        notify(f"Error: {failure}")
    return Card(**card, folder=folder)


def _measure(
    track: Track,
    candidates: Sequence[Candidate],
    groups: Sequence[Group],
    out: Path,
    resume: ResumeFlags,
) -> Entry:
    """Measure every player, and return the document of `card.json`."""
    for each in candidates:
        if each.entrant.info.reads_text:
            calls = track.expected_calls(each, work_folder(out, track, each.label), resume)
            announce(each.label, calls)
    results = {}
    for each in candidates:
        result = track.measure(each, work_folder(out, track, each.label), resume)
        results[each.label] = each.describe() | result
    methods = group_results(track, groups, results)
    alone = [e for e in candidates if not any(e.label in group.labels for group in groups)]
    subjects = [*methods["groups"], *(results[each.label] for each in alone)]
    headline = subjects[0] if len(subjects) == 1 else NO_SCORE | {"tasks": None}
    card = {
        **CARD_FORMATS.stamp(),
        "protocol": track.describe_protocol(),
        "track": track.name,
        "share": track.share,
        **{key: headline[key] for key in (*NO_SCORE, "tasks")},
        "players": list(results.values()),
        **methods,
        "verdicts": track.verdicts([results[each.label] for each in alone]),
        "command": _command(track, candidates, groups, alone),
        "versions": dict(versions()),
        **vars(candidates[0].fault_policy),
    }
    return card | {"notes": card_notes(card)}


def _command(
    track: Track,
    candidates: Sequence[Candidate],
    groups: Sequence[Group],
    alone: Sequence[Candidate],
) -> str:
    """Return a command that makes the same card."""
    words = ["--track", track.name]
    words += ["--share", f"{track.share:.12g}"] if track.share < 1 else []
    words += ["--trust-code"] if any(each.entrant.model_code for each in candidates) else []
    words += candidates[0].fault_policy.flags()
    words += [f"--group={each.name}={pattern}" for each in groups for pattern in each.patterns]
    specs = ((each.label, each.entrant.spec) for each in alone)
    players = [spec if label == spec else f"{label}={spec}" for label, spec in specs]
    if any(each.startswith("-") for each in players):
        return command_line(["uno", "benchmark", *words, "--", *players])
    return command_line(["uno", "benchmark", *players, *words])


def _write(folder: Path, card: Entry, latex: bool) -> None:
    write_json(folder / CARD_FILE, card)
    write_card_page(folder / PAGE_FILE, card)
    if latex or (folder / LATEX_FOLDER).is_dir():  # old tables must not outlive their card
        write_card_latex(folder / LATEX_FOLDER, card)
