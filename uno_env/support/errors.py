"""The errors that a user's mistake raises, and the checks and wording that they share."""

import difflib
import numbers
import re
import reprlib
from collections.abc import Iterable

from .numerals import MaybeThousands, read_number

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80
_MOST_NAMES_LISTED = 12


class UnoError(ValueError):
    """Raised for bad input. The message gives the cause and the remedy, and nothing was changed."""


class IllegalActionError(UnoError):
    """The action is not legal for the seat to move."""


def quoted(value: object) -> str:
    """Return a repr of a user's value that is safe to print: short, control characters escaped."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    return _SHORT.repr(value)


def plain(name: str) -> str:
    """Return a name in lower case without separators, so that `Draw Two` equals `draw_two`."""
    return re.sub(r"[\s_\-\u2010-\u2015]+", "", name).lower()


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> UnoError:
    """Return the error for a name that is not in `valid`. It suggests one, or lists the choices."""
    by_plain = {plain(each): each for each in valid}
    message = f"Unknown {kind} {quoted(name)}."
    if isinstance(name, str) and (meant := _meant(name[:80], list(by_plain))):
        return UnoError(f"{message} Did you mean {by_plain[meant]!r}?")
    names = list(by_plain.values())
    if len(names) > 3 * _MOST_NAMES_LISTED:
        return UnoError(f"{message} Names look like {', '.join(names[::_MOST_NAMES_LISTED])}.")
    return UnoError(f"{message} Choose from: {', '.join(names)}.")


def _meant(name: str, valid: list[str]) -> str | None:
    """Return the valid name that `name` is probably a mistake for, or None.

    A wrong guess is worse than a list of names, so a guess needs clear evidence and no tie.
    """
    typed = plain(name)
    # The barbie preset has pink for red. Mixing them up is likely, but is no small misspelling.
    recolored = (typed.replace("red", "pink"), typed.replace("pink", "red"))
    slips = {each: _slips(typed, each) for each in valid}
    fewest = min([*slips.values(), 1 + (len(typed) > 4)])
    # The long words in the name: `stack` in `stackDrawFour` points to `stacking`.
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
    """Estimate how many letters of `typed` are wrong, missing, extra or out of place."""
    shared = difflib.SequenceMatcher(None, typed, name).get_matching_blocks()
    return max(len(typed), len(name)) - sum(block.size for block in shared)


def choose(kind: str, name: object, valid: Iterable[str]) -> str:
    """Return the member of `valid` that `name` spells, ignoring case and separators, or raise."""
    names = list(valid)
    if isinstance(name, str):
        wanted = plain(name)
        for each in names:
            if plain(each) == wanted:
                return each
    raise unknown_name(kind, name, names)


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Return a number or its text as a float, or raise unless it is from `low` to `high`."""
    number = _as_number(value)
    if number is not None and low <= number <= high:
        return float(number)
    raise UnoError(f"{name} must be a number from {low} to {high:,}, not {quoted(value)}.")


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, or raise unless it is a whole number from `low` to `high`.

    Floats and text such as `1e6` and `"07"` are accepted.
    """
    number = _as_number(value)
    if isinstance(number, MaybeThousands):
        raise UnoError(f"{name} is {number:.3f}. Write {number:.0f} or {1000 * number:.0f}.")
    if number is not None and low <= number <= high and number == int(number):
        return int(number)
    raise UnoError(f"{name} must be a whole number from {low} to {high:,}, not {quoted(value)}.")


def _as_number(value: object) -> int | float | None:
    if isinstance(value, str):
        return read_number(value)
    if isinstance(value, float):
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return None
    return int(value) if isinstance(value, numbers.Integral) else float(value)
