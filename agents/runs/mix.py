"""A mix of tables to train on, from a file or a list."""

from collections.abc import Mapping
from typing import Any

from uno_env import Rules, UnoError
from uno_env.rules import OPTIONS, named_settings
from uno_env.support.errors import whole_number
from uno_env.support.settings_file import read_settings

MAX_TABLES = 512


def read_mix(path: Any, changes: Mapping[str, Any]) -> list[Rules]:
    """Return the tables of a mix, each repeated as often as its weight.

    `path` is a file or a list of rules, and `changes` apply to every table. A list of `players`
    stands for a table of each size.
    """
    if isinstance(path, list | tuple):  # the tables themselves
        entries = [each if type(each) is dict else Rules.resolve(each).to_dict() for each in path]
        document, path = {"tables": entries}, "mix"
    else:
        document = read_settings(path)
    try:
        written = named_settings(document, ("tables",)).get("tables")
        if not (written and isinstance(written, list) and all(type(t) is dict for t in written)):
            raise UnoError("A mix is a list of rules named tables; in TOML, each under [[tables]].")
        tables: list[Rules] = []
        for entry in written:
            tables += _expand(entry, changes)
            if len(tables) > MAX_TABLES:
                raise UnoError(f"The weights add up to more than {MAX_TABLES}. Make them smaller.")
    except UnoError as error:
        raise UnoError(f"{path}: {error}") from None
    return tables


def _expand(entry: dict[str, Any], changes: Mapping[str, Any]) -> list[Rules]:
    """Return the tables of one entry of a mix: one for each size, repeated by its weight."""
    options = named_settings(entry, ("weight", "preset", *OPTIONS))
    weight = whole_number("weight", options.pop("weight", 1), 1, MAX_TABLES)
    players = options.get("players", 2)
    sizes = players[: MAX_TABLES + 1] if players and isinstance(players, list) else [players]
    return [Rules.resolve(options | {"players": size}, **changes) for size in sizes] * weight
