"""Reading the settings that users write: TOML and JSON files, and KEY=VALUE flags."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import UnoError, quoted
from .files import open_text
from .numerals import read_float, read_number

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 16
# Strings and comments are matched so that the brackets inside them do not count.
_NESTING_TOKENS = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|\'[^\'\n]*+\'?|#[^\n]*+|[\[\]{}.\n,=]')


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the top-level table of a `.toml` or `.json` file, or raise `UnoError`."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise UnoError(f"Give the path of a .toml or a .json file, not {quoted(path)}.")
    file = Path(os.path.expanduser(path))
    suffix = file.suffix.lower()
    if suffix not in (".toml", ".json"):
        raise UnoError(f"{file} must be a .toml or a .json file.")
    try:
        with open_text(file) as stream:
            text = stream.read(MAX_CHARACTERS + 1).replace("\N{NO-BREAK SPACE}", " ")
    except OSError as error:
        raise UnoError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if not text.strip():
        raise UnoError(f"{file} is empty. Check that it was saved.")
    if len(text) > MAX_CHARACTERS:
        raise UnoError(f"{file} is over the limit of 1 MB. Check that it is the right file.")
    try:
        settings = _parse(text, suffix)
    except ValueError as error:
        raise UnoError(f"{file} is not valid {suffix[1:].upper()}: {error}") from None
    if not isinstance(settings, dict):
        raise UnoError(f'{file} must hold one object, as in {{"preset": "classic"}}.')
    return settings


def _parse(text: str, suffix: str) -> Any:
    """Parse TOML if `suffix` is `.toml`, and otherwise JSON. Invalid text raises `ValueError`."""
    _refuse_deep_nesting(text)
    if suffix == ".toml":
        return tomllib.loads(text, parse_float=read_float)
    return json.loads(text, parse_float=read_float, object_pairs_hook=_without_repeats)


def key_values(flag: str, pairs: Sequence[str] | None) -> dict[str, Any]:
    """Parse the KEY=VALUE arguments of the command-line flag `flag` into a dict."""
    values = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not equals:
            raise UnoError(f"{flag} takes KEY=VALUE, not {pair!r}.")
        values[key.strip()] = _parse_value(text.strip())
    return values


def _parse_value(text: str) -> Any:
    """Parse a number or a TOML or JSON value. Any other text is returned as it is."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for suffix, document in ((".toml", f"value = {text}"), (".json", f'{{"value": {text}}}')):
        try:
            return _parse(document, suffix)["value"]
        except ValueError:
            continue
    # TOML and JSON refuse .004 and 07. 256,256 stays text until a setting asks for a number.
    number = read_number(text) if re.fullmatch(r"[\d.eE+-]+", text) else None
    return text if number is None else number


def _refuse_deep_nesting(text: str) -> None:
    """Raise `ValueError` if brackets and dotted keys nest deeper than `MAX_DEPTH`.

    The parsers recurse on brackets, and take quadratic time on a long dotted key.
    """
    brackets = dots = 0
    for match in _NESTING_TOKENS.finditer(text):
        token = match.group()
        if token in "[{":
            brackets += 1
        elif token in "]}":
            brackets -= 1
        elif token == ".":
            dots += 1
        elif token in "\n,=":
            dots = 0
        if brackets + dots > MAX_DEPTH:
            raise ValueError(f"it nests deeper than the limit of {MAX_DEPTH} levels.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object's pairs as a dict. `json` alone lets a repeated key overwrite."""
    settings = {}
    for key, value in pairs:
        if key in settings:
            raise ValueError(f"the key {quoted(key)} is given twice. Remove one.")
        settings[key] = value
    return settings
