"""Printing to a terminal without letting users' text act on it."""

import os
import platform
import re
import shlex
from collections.abc import Iterable

from rich.console import Console


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """As after `| head`. Nobody is reading, but the files are still to be written."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def printable(text: str) -> str:
    """`text` with control characters, line breaks apart, spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def command_line(words: Iterable[object]) -> str:
    """The words as one line that the user can paste into this system's shell."""
    texts = map(str, words)
    if platform.system() == "Windows":
        return " ".join(map(_quoted_for_windows, texts))
    return shlex.join(texts)


def _quoted_for_windows(word: str) -> str:
    """`subprocess.list2cmdline` would leave `&`, `|` and brackets for the shell to act on."""
    if re.fullmatch(r"[\w=:./\\-]+", word):
        return word
    escaped = re.sub(r'(\\*)("|\Z)', lambda found: 2 * found[1] + 2 * found[2], word)
    return f'"{escaped}"'


def console(stderr: bool = False) -> Console:
    """Markup is off, so `[bold]` in a label is text. Style with `rich.text.Text`."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


def say(message: str, stderr: bool = False) -> None:
    console(stderr).print(printable(message), soft_wrap=True)


def notify(message: str) -> None:
    say(message, stderr=True)
