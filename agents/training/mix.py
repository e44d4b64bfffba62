"""A mix of tables to train on, read from a file."""

import os
from collections.abc import Mapping
from typing import Any

from uno_env import Rules, UnoError
from uno_env.errors import choose, plain, whole_number
from uno_env.settings_file import read_settings

MAX_TABLES = 512


def read_mix(path: str | os.PathLike[str], changes: Mapping[str, Any]) -> list[Rules]:
    """Each table as often as its weight. A list of `players` stands for a table of each size."""
    document = read_settings(path)
    try:
        entries = {choose("key", key, ["tables"]): value for key, value in document.items()}
        written = entries.get("tables")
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
    options, weight, sizes = {}, 1, [2]
    for key, value in entry.items():
        if plain(key) == "weight":
            weight = whole_number("weight", value, 1, MAX_TABLES)
        elif plain(key) == "players":
            sizes = value[: MAX_TABLES + 1] if value and isinstance(value, list) else [value]
        else:
            options[key] = value
    return [Rules.resolve(options | {"players": size}, **changes) for size in sizes] * weight
