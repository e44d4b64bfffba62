"""The errors that a user's mistake raises, and the checks and wording that they share."""

import difflib
import numbers
import re
import reprlib
from collections.abc import Iterable

from .numerals import read_number

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80
_MOST_NAMES_LISTED = 12


class UnoError(ValueError):
    """Bad input. The message names the cause and the way out, and nothing was changed."""


class IllegalActionError(UnoError):
    """The action is not legal for the seat to move."""


def quoted(value: object) -> str:
    """A user's value as it is safe to print: short, with control characters escaped."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    return _SHORT.repr(value)


def plain(name: str) -> str:
    """A name without its letter case and separators, so `Draw Two` equals `draw_two`."""
    return re.sub(r"[\s_\-\u2010-\u2015]+", "", name).lower()


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> UnoError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    by_plain = {plain(each): each for each in valid}
    message = f"Unknown {kind} {quoted(name)}."
    if isinstance(name, str) and (meant := _meant(name[:80], list(by_plain))):
        return UnoError(f"{message} Did you mean {by_plain[meant]!r}?")
    names = list(by_plain.values())
    if len(names) > 3 * _MOST_NAMES_LISTED:
        return UnoError(f"{message} Names look like {', '.join(names[::_MOST_NAMES_LISTED])}.")
    return UnoError(f"{message} Choose from: {', '.join(names)}.")


def _meant(name: str, valid: list[str]) -> str | None:
    """A wrong guess is worse than the list of names, so it takes a clear sign and no tie."""
    typed = plain(name)
    # The other edition's first color is a likely slip, and is far off in spelling.
    recolored = (typed.replace("red", "pink"), typed.replace("pink", "red"))
    slips = {each: _slips(typed, each) for each in valid}
    fewest = min([*slips.values(), 1 + (len(typed) > 4)])
    # As `stack` in `stackDrawFour` is of `stacking`.
    stems = tuple(word.lower() for word in re.findall(r"[A-Za-z][a-z]{4,}", name))
    signs = (
        [each for each in valid if each in recolored],
        [each for each in valid if slips[each] == fewest < len(typed) - 1],
        [each for each in valid if len(typed) > 3 and typed in each],
        [each for each in valid if each.endswith("ing") and each.removesuffix("ing") in stems],
        [each for each in valid if each in stems],
    )
    found = next(filter(None, signs), [])
    return found[0] if len(found) == 1 else None


def _slips(typed: str, name: str) -> int:
    """About how many letters are wrong, missing, extra or out of place."""
    shared = difflib.SequenceMatcher(None, typed, name).get_matching_blocks()
    return max(len(typed), len(name)) - sum(block.size for block in shared)


def choose(kind: str, name: object, valid: Iterable[str]) -> str:
    """The member of `valid` that `name` spells, in any letter case and with any separators."""
    names = list(valid)
    if isinstance(name, str):
        wanted = plain(name)
        for each in names:
            if plain(each) == wanted:
                return each
    raise unknown_name(kind, name, names)


def real_number(name: str, value: object, low: float, high: float) -> float:
    """`value` as a float, if it is a number from `low` to `high` or the text of one."""
    number = _as_number(value)
    if number is not None and low <= number <= high:
        return float(number)
    raise UnoError(f"{name} must be a number from {low} to {high:,}, not {quoted(value)}.")


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`. `1e6` and `"07"` are."""
    number = _as_number(value)
    if number is not None and low <= number <= high and number == int(number):
        return int(number)
    raise UnoError(f"{name} must be a whole number from {low} to {high:,}, not {quoted(value)}.")


def _as_number(value: object) -> int | float | None:
    if isinstance(value, str):
        return read_number(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return None
    return int(value) if isinstance(value, numbers.Integral) else float(value)
