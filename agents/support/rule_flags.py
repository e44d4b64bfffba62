"""Combining the flags `--rules`, `--players` and `--set` into one `Rules`."""

from collections.abc import Mapping
from typing import Any

from uno_env import Rules, UnoError
from uno_env.rules import OPTIONS, RANGES, RulesLike, named_settings
from uno_env.support.errors import quoted, whole_number


def rules_from_flags(
    rules: RulesLike | None, players: int | None, changes: Mapping[str, Any] | None
) -> Rules:
    """Return `rules` ("classic" if None) with `players` seats and the options in `changes`."""
    if not isinstance(changes, Mapping | None):
        raise UnoError(f'set takes options, as in {{"stacking": "same"}}, not {quoted(changes)}.')
    options = named_settings(changes or {}, OPTIONS)
    if players is not None:
        seats = whole_number("players", players, *RANGES["players"])
        if options.setdefault("players", seats) != seats:
            raise UnoError("--players and --set players disagree. Give only one.")
    return Rules.resolve(rules or "classic", **options)
