"""Printing to a terminal without letting users' text act on it."""

import os

from rich.console import Console


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """As after `| head`. Nobody is reading, but the files are still to be written."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def printable(text: str) -> str:
    """`text` with control characters, line breaks apart, spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def console(stderr: bool = False) -> Console:
    """Markup is off, so `[bold]` in a label is text. Style with `rich.text.Text`."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


def say(message: str, stderr: bool = False) -> None:
    console(stderr).print(printable(message), soft_wrap=True)


def notify(message: str) -> None:
    say(message, stderr=True)
