"""Reading numbers as people type them."""

import re
from decimal import Decimal

_NUMERAL = re.compile(
    r"""(?P<digits>[+-]?(?:
        [1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d*)?     # 10,000
        | \d+\.?\d* | \.\d+                      # 07, 5. and .004
    )(?:[eE][+-]?\d{1,3})?)[ ]?(?P<unit>[kKM%]?)""",
    re.VERBOSE | re.ASCII,
)
# 0,5 and 0,004 have a decimal comma. 1,500 has not.
_DECIMAL_COMMA = re.compile(r"[+-]?(?:0,\d+|\d+,\d\d?)")
_EXPONENTS = {"": 0, "k": 3, "K": 3, "M": 6, "%": -2}
_LONGEST = 100


def read_number(text: str) -> int | float | None:
    """The number in a text such as `1e6`, `10,000`, `.004`, `07`, `2M` or `0.5%`, or else None."""
    if len(text) > _LONGEST:
        return None
    # `split` also knows the no-break and thin spaces that come with a pasted number.
    text = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    match = _NUMERAL.fullmatch(re.sub(r"(?<=\d)_(?=\d)", "", text))
    if match is None:
        return None
    number = Decimal(re.sub("[, ]", "", match["digits"])).scaleb(_EXPONENTS[match["unit"]])
    return int(number) if number == int(number) else float(number)
