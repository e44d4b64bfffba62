"""Recording which files, environment variables and servers a player's code depends on.

An audit hook sees opened files, sockets and subprocesses, and a patch of `os.environ` sees
variables. A *mark* is the hash of a file's contents or of a variable's value, or `ABSENT`.
"""

import contextlib
import functools
import hashlib
import importlib.util
import inspect
import os
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

from ..support.storage import file_hash
from ..support.user_code.files import absolute, is_users
from ..support.user_code.imports import users_modules
from .state import plain_state

ABSENT = ""
# A larger file is known by its size and time, since hashing it would take seconds.
_LARGEST_HASHED = 64 * 2**20
_MOST_FILES = 10_000
_LONGEST_PATH = 1024
_CACHES = re.compile(r"__pycache__|\.nb[ic]\b|\.replies$")
# A new credential makes no new player, and its hash should not be stored.
_SECRET = re.compile(
    r"(KEYS?|SECRET|PASS(WORD|WD|PHRASE)?|_PWD|CREDENTIALS?|AUTH"
    r"|(?<!STOP_)(?<![EB]OS_)(?<!PAD_)(?<!MAX_)(?<!END_)TOKEN)$",
    re.IGNORECASE,
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_MACHINE_SPECIFIC = re.compile(
    r"^(CUDA|LC|NUMBA|RAY|SLURM|SSL|XDG)_|^PYTHON|THREADS|CACHE|PROXY|TE?MP$|TMPDIR"
    r"|^MASTER_|RANK$|WORLD_SIZE$|^(HOME|HOSTNAME|LANG|PATH|PWD|TERM|USER)$"
)
_CONNECTIONS = {"socket.connect", "socket.sendto", "subprocess.Popen", "os.system", "os.fork"}
_EVENTS = {"open", "sqlite3.connect", *_CONNECTIONS}
_USER, _IMPORT, _OURS, _LIBRARY = range(4)

Marks = frozenset[tuple[str, str]]  # (name, hash) pairs; a name whose hash changed has several


@dataclass(frozen=True)
class Inputs:
    """The files and variables that a player read, and the files that it wrote. `|` merges two."""

    files: Marks = frozenset()
    variables: Marks = frozenset()
    written: frozenset[str] = frozenset()
    # Whether it depends on what no hash shows: a server, a program, or a file that it also writes.
    is_opaque: bool = False

    def __or__(self, other: "Inputs") -> "Inputs":
        written = self.written | other.written
        files = frozenset(each for each in self.files | other.files if each[0] not in written)
        is_opaque = self.is_opaque or other.is_opaque
        return Inputs(files, self.variables | other.variables, written, is_opaque)

    def conflict_with(self, later: "Inputs") -> str | None:
        """Return the name of a file or variable that has another value in `later`, or None.

        Variables that normally differ between machines, such as `PATH`, are ignored.
        """
        files = (self | later).files
        latest, own = dict(files), {name for name, mark in self.variables if mark != ABSENT}
        changed = {name for name, mark in files if latest[name] != mark}
        # A player may set a variable itself, so one value in common is enough.
        other = own & dict(later.variables).keys() - dict(self.variables & later.variables).keys()
        return min(
            changed | {name for name in other if not _MACHINE_SPECIFIC.search(name)}, default=None
        )


class Watch:
    """A context manager that records one player's inputs while it is entered.

    It cannot see what C code opens, so a file whose name is in the player's state counts as read.
    """

    def __init__(self) -> None:
        self._files: set[tuple[str, str]] = set()
        self._variables: set[tuple[str, str]] = set()
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._is_opaque = self._has_named_files = False

    def __enter__(self) -> None:
        _install_hooks()
        _watches.append(self)

    def __exit__(self, *_: object) -> None:
        _watches.remove(self)

    def report(self, player: object) -> Inputs:
        """Return the inputs recorded so far, with the files that strings in `player` name."""
        if not self._has_named_files:
            self._has_named_files = True
            self._files.update((name, file_mark(name)) for name in _named_files(player))
        is_opaque = self._is_opaque or not self._read.isdisjoint(self._written)
        seen = Inputs(frozenset(self._files), frozenset(self._variables))
        return seen | Inputs(written=frozenset(self._written), is_opaque=is_opaque)

    def variables(self) -> Marks:
        """Return the variables recorded so far, but for those that differ by machine."""
        return frozenset(e for e in self._variables if not _MACHINE_SPECIFIC.search(e[0]))

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Record an audit event: an opened file, or a socket or subprocess, which no hash shows."""
        if event == "open":
            self._opened(arguments[0], arguments[2])
        elif event == "sqlite3.connect":
            self._opened(arguments[0], os.O_RDWR)
        else:
            self._is_opaque |= _nearest_caller() != _IMPORT

    def looked_up(self, name: str) -> None:
        """Record that a variable was read, if the user's code read it and it is no credential."""
        if not _SECRET.search(name) and _nearest_caller(_OURS) == _USER:
            self._variables.add((name, variable_mark(name)))

    def _opened(self, given: Any, flags: int) -> None:
        if not isinstance(given, str | bytes | os.PathLike):
            return
        name = os.fsdecode(given)
        with contextlib.suppress(ValueError):  # Python reads a cache in place of its source
            name = name if flags & os.O_WRONLY else importlib.util.source_from_cache(name)
        name = os.path.abspath(name)
        if not _is_input(name) or (not name.endswith(".py") and _nearest_caller() == _IMPORT):
            return
        if len(self._files) + len(self._written) > _MOST_FILES:
            self._is_opaque = True
            return
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(name)
        if not flags & os.O_WRONLY:
            self._read.add(name)
        if name not in self._written:
            self._files.add((name, file_mark(name)))


_watches: list[Watch] = []
_process_watch = Watch()
_busy = threading.local()  # hashing a file opens it too


def watch_process() -> None:
    """Record all inputs of this process from now on. Call this in a player's own subprocess."""
    _process_watch.__enter__()


def report_process(player: object) -> Inputs:
    """Return the inputs recorded since `watch_process`."""
    return _process_watch.report(player)


def variables_read() -> Marks:
    """Return the variables that this process's player has read since `watch_process`."""
    return _process_watch.variables()


def marks_now(_: object, files: list[str], variables: list[str]) -> Inputs:
    """Return the present hashes of the named files and variables.

    This is called in the player's process, with the player as its unused first argument.
    """
    return Inputs(
        frozenset((name, file_mark(name)) for name in files),
        frozenset((name, variable_mark(name)) for name in variables),
    )


def file_mark(name: str) -> str:
    """Return a file's hash, or its size and modification time if it is large, or `ABSENT`."""
    with _recording_paused(), contextlib.suppress(OSError):
        if os.path.isfile(name):
            stat = os.stat(name)
            return _file_mark(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return ABSENT


@functools.lru_cache(_MOST_FILES)
def _file_mark(name: str, size: int, modified: int, _changed: int) -> str:
    return file_hash(Path(name)) if size <= _LARGEST_HASHED else f"{size} bytes at {modified}"


def variable_mark(name: str) -> str:
    """Return the SHA-256 of an environment variable's value, or `ABSENT` if it is not set."""
    with _recording_paused():
        value = os.environ.get(name)
    if value is None:
        return ABSENT
    return hashlib.sha256(os.fsencode(_LOGIN_IN_URL.sub("", value))).hexdigest()


def _named_files(player: object) -> set[str]:
    """Return the files that the player's strings name, in the current folder or beside its code."""
    names = {each for each in plain_state(player) if isinstance(each, str) and "." in each}
    names = {each for each in names if len(each) < _LONGEST_PATH}
    folders = {"", *(str(file.parent) for file in users_modules().values())}
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return {name for name in map(os.path.abspath, filter(os.path.isfile, paths)) if _is_input(name)}


@functools.lru_cache(_MOST_FILES)
def _is_input(name: str) -> bool:
    """Return whether a file is the user's own, and not a library's or a cache."""
    return is_users(Path(name)) and not _CACHES.search(name) and name not in sys.path


def _nearest_caller(*also: int) -> int | None:
    """Return the kind of the innermost stack frame that is `_USER`, `_IMPORT` or one of `also`."""
    frame = inspect.currentframe()
    while frame is not None:
        file = frame.f_code.co_filename
        author = None if file == __file__ else _kind_of_code(file)
        if author in (_USER, _IMPORT, *also):
            return author
        frame = frame.f_back
    return None


@functools.cache
def _kind_of_code(file: str) -> int:
    """Return whether a source file is the user's, Python's importer, ours or a library's."""
    if file.startswith("<frozen"):
        return _IMPORT if "importlib" in file else _LIBRARY
    if is_users(absolute(file)):
        return _USER
    return _OURS if Path(file).is_relative_to(Path(__file__).parents[1]) else _LIBRARY


@contextlib.contextmanager
def _recording_paused() -> Iterator[None]:
    """Keep this thread's own reads, such as those for hashing, from counting as a player's."""
    before, _busy.now = getattr(_busy, "now", False), True
    try:
        yield
    finally:
        _busy.now = before


def _listeners() -> list[Watch]:
    """Return the innermost active watch in a list, which is empty if none is recording."""
    return [] if getattr(_busy, "now", False) else _watches[-1:]


@functools.cache
def _install_hooks() -> None:
    """Install the audit hook and patch `os.environ`, which has no audit event, once per process."""
    environ: Any = type(os.environ)
    look_up = environ.__getitem__

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            for watch in _listeners():
                with _recording_paused():
                    watch.hear(event, arguments)

    def get_item(self: object, name: Any) -> Any:
        if self is os.environ and isinstance(name, str) and not _is_listing(inspect.currentframe()):
            for watch in _listeners():
                watch.looked_up(name)
        return look_up(self, name)

    sys.addaudithook(hear)
    environ.__getitem__ = get_item


def _is_listing(lookup: FrameType | None) -> bool:
    """Return whether a lookup is part of copying or iterating over the whole environment.

    Such lookups are not recorded, since many variables differ from job to job.
    """
    caller = lookup and lookup.f_back
    return caller is not None and caller.f_code.co_name in ("__iter__", "copy")
