"""Reading numbers as people type them."""

import re
from fractions import Fraction

_NUMERAL = re.compile(
    r"""(?P<digits>[+-]?(?:
        [1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d*)?     # 10,000
        | \d+\.?\d* | \.\d+                      # 07, 5. and .004
    )(?:[eE][+-]?\d{1,3})?)[ ]?(?P<unit>[kKM%]?)""",
    re.VERBOSE | re.ASCII,
)
# The comma is a decimal point in 0,5, 0,004 and 1,25, but separates thousands in 1,500.
_DECIMAL_COMMA = re.compile(r"[+-]?(?:0,\d+|\d+,\d\d?)")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")
_UNITS: dict[str, int | Fraction] = {"": 1, "k": 1000, "K": 1000, "M": 10**6, "%": Fraction(1, 100)}
_MAX_LENGTH = 100


class MaybeThousands(float):
    """A number written like `10.000`, which may mean 10,000, so `whole_number` refuses it."""


def read_float(text: str) -> float:
    """Return `float(text)`, as a `MaybeThousands` if its point may separate thousands."""
    return MaybeThousands(text) if _MAYBE_THOUSANDS.fullmatch(text) else float(text)


def read_number(text: str) -> int | float | None:
    """Parse a number such as `1e6`, `10,000`, `.004`, `07`, `2M` or `0.5%`, or return None.

    A whole number is returned as an int: `2M` gives 2000000, and `0.5%` gives 0.005.
    """
    if len(text) > _MAX_LENGTH:
        return None
    # `split` also knows the no-break and thin spaces that come with a pasted number.
    text = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    match = _NUMERAL.fullmatch(re.sub(r"(?<=\d)_(?=\d)", "", text))
    if match is None:
        return None
    if _MAYBE_THOUSANDS.fullmatch(text):
        return MaybeThousands(text)
    number = Fraction(re.sub("[, ]", "", match["digits"])) * _UNITS[match["unit"]]
    return int(number) if number == int(number) else float(number)
