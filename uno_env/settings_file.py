"""Reading the TOML and JSON files that users write, however their editor saved them."""

import codecs
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from .errors import UnoError, quoted

MAX_BYTES = 1_000_000
MAX_DEPTH = 16
# Strings and comments are matched so that the brackets inside them do not count.
_NESTING_TOKENS = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|\'[^\'\n]*+\'?|#[^\n]*+|[\[\]{}.\n,=]')


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The top-level table of a `.toml` or `.json` file."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise UnoError(f"Give the path of a .toml or a .json file, not {quoted(path)}.")
    file = Path(os.path.expanduser(path))
    suffix = file.suffix.lower()
    if suffix not in (".toml", ".json"):
        raise UnoError(f"{file} must be a .toml or a .json file.")
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnoError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if not content.removeprefix(codecs.BOM_UTF8).strip():
        raise UnoError(f"{file} is empty. Check that it was saved.")
    if len(content) > MAX_BYTES:
        raise UnoError(f"{file} is over the limit of 1 MB. Check that it is the right file.")
    try:
        settings = parse_settings(_decode(content), suffix)
    except ValueError as error:
        raise UnoError(f"{file} is not valid {suffix[1:].upper()}: {error}") from None
    if not isinstance(settings, dict):
        raise UnoError(f'{file} must hold one object, as in {{"preset": "classic"}}.')
    return settings


def parse_settings(text: str, suffix: str) -> Any:
    _refuse_deep_nesting(text)
    if suffix == ".toml":
        return tomllib.loads(text)
    return json.loads(text, object_pairs_hook=_without_repeats)


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16")
    else:
        # Every valid name is ASCII, so a legacy encoding can only garble a comment.
        text = content.decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")


def _refuse_deep_nesting(text: str) -> None:
    """The parsers recurse on brackets, and take quadratic time on a long dotted key."""
    brackets = dots = 0
    for match in _NESTING_TOKENS.finditer(text):
        token = match.group()
        brackets += (token in "[{") - (token in "]}")
        dots = 0 if token in "\n,=" else dots + (token == ".")
        if brackets + dots > MAX_DEPTH:
            raise ValueError(f"it nests deeper than the limit of {MAX_DEPTH} levels.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {quoted(key)} is given twice. Remove one.")
        table[key] = value
    return table
