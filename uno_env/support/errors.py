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
    """Return the error for a name that is not in `valid`, with a suggestion or the choices."""
    by_plain = {plain(each): each for each in valid}
    message = f"Unknown {kind} {quoted(name)}."
    if isinstance(name, str) and (meant := _suggestion(name[:80], list(by_plain))):
        return UnoError(f"{message} Did you mean {by_plain[meant]!r}?")
    names = list(by_plain.values())
    if len(names) > 3 * _MOST_NAMES_LISTED:
        return UnoError(f"{message} Names look like {', '.join(names[::_MOST_NAMES_LISTED])}.")
    return UnoError(f"{message} Choose from: {', '.join(names)}.")


def _suggestion(name: str, valid: list[str]) -> str | None:
    """Return the one of the `plain` names in `valid` that the user probably meant, or None.

    A wrong guess is worse than a list of names, so a tie gives None.
    """
    typed = plain(name)
    # The barbie preset has pink for red. Mixing them up is likely, but is no small misspelling.
    recolored = {typed.replace("red", "pink"), typed.replace("pink", "red")}
    # One long word may be enough: `stack` in `stackDrawFour` points to `stacking`.
    words = {word.lower() for word in re.findall(r"[A-Za-z][a-z]{4,}", name)}
    words |= {f"{word}ing" for word in words}
    found = (
        [each for each in valid if each in recolored]
        or _closest(typed, valid)
        or [each for each in valid if each in words or (len(typed) > 3 and typed in each)]
    )
    return found[0] if len(found) == 1 else None


def _closest(typed: str, valid: list[str]) -> list[str]:
    """Return the valid names that are spelled most like `typed`, if any is close."""
    cutoff = 0.8 if len(typed) > 5 else 0.65  # one wrong letter is a large share of a short name
    ratios = {each: difflib.SequenceMatcher(None, each, typed).ratio() for each in valid}
    return [each for each in valid if ratios[each] == max(ratios.values()) >= cutoff]


def choose(kind: str, name: object, valid: Iterable[str]) -> str:
    """Return the name in `valid` that equals `name` but for case and separators.

    If none does, the `UnoError` calls `name` an unknown `kind`, such as "option" or "preset".
    """
    names = list(valid)
    if isinstance(name, str):
        wanted = plain(name)
        for each in names:
            if plain(each) == wanted:
                return each
    raise unknown_name(kind, name, names)


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Return `value`, a number or its text, as a float from `low` to `high`, or raise."""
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
