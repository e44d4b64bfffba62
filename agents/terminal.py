"""Printing to a terminal without letting users' text act on it."""

from rich.console import Console


def printable(text: str) -> str:
    """`text` with control characters, line breaks apart, spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def console(stderr: bool = False) -> Console:
    """Markup is off, so `[bold]` in a label is text. Style with `rich.text.Text`."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


def notify(message: str) -> None:
    console(stderr=True).print(printable(message), soft_wrap=True)
