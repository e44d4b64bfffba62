"""Who is entered in a tournament: players and groups of runs, as users name or give them."""

import glob
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from uno_env import UnoError
from uno_env.support.errors import quoted

from ..players.loader import PlayerLike, known_spec
from ..players.spec import spec_of, split_label
from ..support.run_files import PLAN_FILE, run_of
from ..support.storage import Formats, read_json
from .entrants import Entrant
from .groups import Group

_WEIGHTS = (".safetensors", ".zip")
# Every format of `run.json` has the seed under the same key.
_SEED_READERS = Formats[Callable[[Any], int]](
    dict.fromkeys((1, 2, 3), lambda stored: operator.index(stored["seed"]))
)


def labelled(
    entrants: Any, group: Any, dropped: Sequence[str] = ()
) -> tuple[dict[str, PlayerLike], tuple[Group, ...]]:
    """Return every player by its label, the groups' runs included, and the groups.

    `entrants` and `group` are as `evaluate` takes them. The labels in `dropped` are left out.
    """
    pairs: list[tuple[str, Any]]
    if isinstance(entrants, Mapping):
        pairs = [(str(label), _player(each)) for label, each in entrants.items()]
    else:
        pairs = [split_label(e) if isinstance(e, str) else _named(e) for e in listed(entrants)]
    groups, pairs = [], [pair for pair in pairs if pair[0] not in dropped]
    for name, sources in _by_name(group).items():
        found = [each for source in sources for each in _members(name, source)]
        kept = [each for each in found if each[0] not in dropped]
        is_found = len(kept) == len(found) and all(isinstance(source, str) for source in sources)
        found = kept
        if len(found) < 2:
            raise UnoError(
                f"The group {quoted(name)} has one run, which cannot show how seeds differ. Add "
                "runs with other seeds, or enter it as a player."
            )
        members = [(label or f"{name} {n}", each) for n, (label, each) in enumerate(found, 1)]
        labels = tuple(label for label, _ in members)
        groups.append(Group(name, (*(sources if is_found else map(glob.escape, labels)),), labels))
        pairs += members
    players: dict[str, PlayerLike] = {}
    for label, each in pairs:
        if label in players:
            other = f"other={known_spec(each) or '...'}"
            raise UnoError(f"{quoted(label)} is entered twice. Rename one, as in {other}.")
        players[label] = each
    for name in (each.name for each in groups if each.name in players):
        raise UnoError(f"{quoted(name)} names both a group and a player. Rename one.")
    return players, tuple(groups)


def with_seeds(group: Group, entrants: Sequence[Entrant]) -> Group:
    """Return the group with its runs' training seeds. Runs that share one are not independent."""
    by_label = {each.label: each for each in entrants}
    members = [by_label[label] for label in group.labels]
    if len({each.identity for each in members}) < len(members):
        raise UnoError(
            f"Two runs of the group {quoted(group.name)} are the same player. Train each with "
            "another --seed."
        )
    return group._replace(seeds=tuple(map(_training_seed, members)))


def _training_seed(entrant: Entrant) -> int | None:
    """Return the seed in the entrant's `run.json`, or None if it does not come from a run."""
    if entrant.source is None or entrant.is_code:
        return None
    if not (file := run_of(entrant.source) / PLAN_FILE).is_file():
        return None
    return read_json(file, _SEED_READERS)


def _by_name(group: Any) -> dict[str, list[Any]]:
    """Return each group's sources, from a mapping or from `NAME=PATTERN`s. Names may repeat."""
    if isinstance(group, Mapping):
        return {str(name): [*listed(sources)] for name, sources in group.items()}
    named: dict[str, list[Any]] = {}
    for text in listed(group):
        name, _, pattern = str(text).partition("=")
        if not name.strip() or not pattern:
            raise UnoError(
                f"Write a group as 'NAME=PATTERN', like 'fast=runs/lr8-*', not {text!r}."
            )
        named.setdefault(name, []).append(pattern)
    return named


def _members(name: str, source: Any) -> list[tuple[str | None, PlayerLike]]:
    """Return `(label, player)` for each run that a pattern matches, or for a given player."""
    if not isinstance(source, str | os.PathLike):
        return [(known_spec(_player(source)), _player(source))]
    pattern = os.path.expanduser(source)
    paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
    runs = [Path(path) for path in paths if os.path.isdir(path) or path.endswith(_WEIGHTS)]
    if not runs:
        raise UnoError(f"No run of the group {quoted(name)} matches {source}. Check the pattern.")
    return [(spec_of(run), run) for run in runs]


def _named(given: Any) -> tuple[str, PlayerLike]:
    """Return a label and the player. The label is its spec, or else the name of its class."""
    player = _player(given)
    return known_spec(player) or type(player).__name__, player


def _player(given: Any) -> Any:
    """Return the trained player if `given` is a result of `train`, and otherwise `given`."""
    return given.player if hasattr(given, "folder") and not hasattr(given, "act") else given


def listed(given: Any) -> Sequence[Any]:
    """Return a list or tuple as it is, None as an empty list, and anything else as `[given]`."""
    return given if isinstance(given, list | tuple) else [] if given is None else [given]
