"""Reading the figures in the tables that the suites print."""

import re

NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?"
# Such as "1.20 (1.10 to 1.30)", "3 of 8 (9.0% to 76.0%)" or "50.0% of 2 games (1.3% to 98.7%)".
INTERVAL = re.compile(rf"({NUMBER})(%?)(?: of ({NUMBER}))?(?: games)? \(({NUMBER})%? to ({NUMBER})")


def number(cell):
    """Return the first number in a cell."""
    return float(re.search(NUMBER, cell)[0].replace(",", ""))


def interval(cell):
    """Return a cell's low end, estimate and high end. A count of a total is given in percent."""
    estimate, percent, total, low, high = INTERVAL.search(cell).groups()
    is_count = total and not percent
    value = 100 * number(estimate) / number(total) if is_count else number(estimate)
    return number(low), value, number(high)


def rows(table):
    """Return each row as a dict from the columns' titles to its cells."""
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def measured(targets):
    """Return the measured figures in a table of targets."""
    return [number(row["measured"]) for row in rows(targets)]


def assert_is_sound(table):
    """Assert what holds in any table: full rows, and intervals that contain their estimates."""
    assert rows(table)
    for cell in (cell for row in table.rows for cell in row):
        assert not re.search(r"\b(nan|inf)\b", cell), cell
        if INTERVAL.search(cell):
            low, estimate, high = interval(cell)
            assert low <= estimate <= high, cell
            assert "%" not in cell or 0 <= low < high <= 100, cell
