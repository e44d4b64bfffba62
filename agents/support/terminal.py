"""Printing to a terminal, so that escape codes and markup in users' text have no effect."""

import os
import platform
import re
import shlex
from collections.abc import Iterable

from rich.console import Console


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Discard further output, as after `| head`, and go on, so that files are still written."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def printable(text: str) -> str:
    """Return `text` with its control characters escaped, except for newlines."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def command_line(words: Iterable[object]) -> str:
    """Quote and join the words into a command that the user can paste into this system's shell."""
    texts = map(str, words)
    if platform.system() == "Windows":
        return " ".join(map(_quoted_for_windows, texts))
    return shlex.join(texts)


def _quoted_for_windows(word: str) -> str:
    """Quote a word for cmd.exe. `subprocess.list2cmdline` would leave `&` and `|` unquoted."""
    if re.fullmatch(r"[\w=:./\\-]+", word):
        return word
    escaped = re.sub(r'(\\*)("|\Z)', lambda found: 2 * found[1] + 2 * found[2], word)
    return f'"{escaped}"'


def console(stderr: bool = False) -> Console:
    """Return a Rich console without markup, so that `[bold]` in a label is plain text.

    Use `rich.text.Text` for styles.
    """
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


def say(message: str, stderr: bool = False) -> None:
    """Print a message, with its control characters escaped."""
    console(stderr).print(printable(message), soft_wrap=True)


def notify(message: str) -> None:
    """Print a message on standard error, as `say` does."""
    say(message, stderr=True)
