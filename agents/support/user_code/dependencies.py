"""Recording the files, environment variables and servers that a user's code depends on.

A tournament uses this to tell whether a player has changed, and a run to find the data files of a
user's model. An audit hook sees opened files, sockets and subprocesses, and a patch of `os.environ`
sees variables.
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
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from ..storage import file_hash
from .files import absolute, is_user_file
from .imports import user_modules
from .state_hash import state_values

ABSENT = ""  # in place of the hash of a missing file or an unset variable
# A larger file is known by its size and time, since hashing it would take seconds.
_LARGEST_HASHED = 64 * 2**20
_MAX_FILES = 10_000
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

Hashes = frozenset[tuple[str, str]]  # (name, hash) pairs; a name whose hash changed has several
_Author = Literal["user", "importlib", "uno_agents", "library"]


@dataclass(frozen=True)
class Dependencies:
    """The files and variables that code read, and the files that it wrote. `|` merges two."""

    files: Hashes = frozenset()
    variables: Hashes = frozenset()
    written: frozenset[str] = frozenset()
    # Whether it depends on what no hash shows: a server, a program, or a file that it also writes.
    is_opaque: bool = False

    def __or__(self, other: "Dependencies") -> "Dependencies":
        written = self.written | other.written
        files = frozenset(each for each in self.files | other.files if each[0] not in written)
        is_opaque = self.is_opaque or other.is_opaque
        return Dependencies(files, self.variables | other.variables, written, is_opaque)

    def conflict_with(self, later: "Dependencies") -> str | None:
        """Return the name of a file or variable that has another value in `later`, or None.

        Variables that normally differ between machines, such as `PATH`, are ignored.
        """
        files = (self | later).files
        one_hash = dict(files)
        changed_files = {name for name, digest in files if one_hash[name] != digest}
        # A player may set a variable itself, so one value in common is enough.
        agreeing = dict(self.variables & later.variables).keys()
        were_set = {name for name, digest in portable(self.variables) if digest != ABSENT}
        changed_variables = (were_set & dict(later.variables).keys()) - agreeing
        return min(changed_files | changed_variables, default=None)


class DependencyRecorder:
    """A context manager that records what the code inside it depends on. It can be entered again.

    Only the user's own files count. Files that C extensions open are not seen.
    """

    def __init__(self) -> None:
        self.files: set[tuple[str, str]] = set()  # (absolute path, hash when it was opened)
        self.variables: set[tuple[str, str]] = set()  # (name, hash of its value)
        self.read: dict[str, str] = {}  # the path as it was given to `open` -> the absolute one
        self.written: set[str] = set()
        self._databases: set[str] = set()  # SQLite's, which may be both read and written
        self._is_opaque = self._has_named_files = False

    def __enter__(self) -> "DependencyRecorder":
        _install_hooks()
        _recorders.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _recorders.remove(self)

    def report(self, player: object) -> Dependencies:
        """Return the dependencies recorded so far.

        A file whose name `player` holds as a string counts as read, since C code may open it.
        """
        if not self._has_named_files:
            self._has_named_files = True
            self.files.update((name, _hash_file(name)) for name in _named_files(player))
        changeable = self._databases | self.written.intersection(self.read.values())
        return Dependencies(frozenset(self.files), frozenset(self.variables)) | Dependencies(
            written=frozenset(self.written | self._databases),
            is_opaque=self._is_opaque or bool(changeable),
        )

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Record an audit event: an opened file or database, a connection or a subprocess."""
        if event in _CONNECTIONS:
            self._is_opaque |= _caller("user", "importlib") != "importlib"
            return
        if not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        given = os.fsdecode(arguments[0])
        flags = arguments[2] if event == "open" else os.O_RDWR
        if not flags & os.O_WRONLY:
            with contextlib.suppress(ValueError):  # Python reads a `.pyc` in place of its source
                given = importlib.util.source_from_cache(given)
        path = os.path.abspath(given)
        if not _is_dependency(path):
            return
        if not path.endswith(".py") and _caller("user", "importlib") == "importlib":
            return
        if len(self.files) + len(self.written) > _MAX_FILES:
            self._is_opaque = True
        elif event == "sqlite3.connect":
            self._databases.add(path)
        else:
            if flags & (os.O_WRONLY | os.O_RDWR):
                self.written.add(path)
            if not flags & os.O_WRONLY:
                self.read[given] = path
            if path not in self.written:
                self.files.add((path, _hash_file(path)))

    def on_variable(self, name: str) -> None:
        """Record that a variable was read, if the user's code read it and it is no credential."""
        if not _SECRET.search(name) and _caller("user", "importlib", "uno_agents") == "user":
            self.variables.add((name, _hash_variable(name)))


_recorders: list[DependencyRecorder] = []  # those that are entered; only the last one records
_thread = threading.local()


def current_hashes(_player: object, files: list[str], variables: list[str]) -> Dependencies:
    """Return the current hashes of the named files and variables.

    It takes the player only because every function that is run in a player's process does.
    """
    return Dependencies(
        frozenset((name, _hash_file(name)) for name in files),
        frozenset((name, _hash_variable(name)) for name in variables),
    )


def portable(variables: Hashes) -> Hashes:
    """Return the variables without those that normally differ between machines."""
    return frozenset(each for each in variables if not _MACHINE_SPECIFIC.search(each[0]))


def _hash_file(name: str) -> str:
    """Return a file's hash, or its size and modification time if it is large, or `ABSENT`."""
    with _recording_paused(), contextlib.suppress(OSError):
        if os.path.isfile(name):
            stat = os.stat(name)
            return _cached_hash(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return ABSENT


@functools.lru_cache(_MAX_FILES)
def _cached_hash(name: str, size: int, modified: int, _changed: int) -> str:
    return file_hash(Path(name)) if size <= _LARGEST_HASHED else f"{size} bytes at {modified}"


def _hash_variable(name: str) -> str:
    """Return the SHA-256 of a variable's value, without any login in a URL, or `ABSENT`."""
    with _recording_paused():
        value = os.environ.get(name)
    if value is None:
        return ABSENT
    return hashlib.sha256(os.fsencode(_LOGIN_IN_URL.sub("", value))).hexdigest()


def _named_files(player: object) -> set[str]:
    """Return the files that the player's strings name, in the current folder or beside its code."""
    names = {each for each in state_values(player) if isinstance(each, str) and "." in each}
    names = {each for each in names if len(each) < _LONGEST_PATH}
    folders = {"", *(str(file.parent) for file in user_modules().values())}
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return set(filter(_is_dependency, map(os.path.abspath, filter(os.path.isfile, paths))))


@functools.lru_cache(_MAX_FILES)
def _is_dependency(name: str) -> bool:
    """Return whether a file is the user's own, and not a library's or a cache."""
    return is_user_file(Path(name)) and not _CACHES.search(name) and name not in sys.path


def _caller(*authors: _Author) -> _Author | None:
    """Return which of `authors` has the innermost frame on the call stack, if any has one."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
    callers = (_author_of(file) for file in files if file != __file__)
    return next((each for each in callers if each in authors), None)


@functools.cache
def _author_of(file: str) -> _Author:
    """Return whose code a source file is."""
    if file.startswith("<frozen"):
        return "importlib" if "importlib" in file else "library"
    if is_user_file(absolute(file)):
        return "user"
    return "uno_agents" if Path(file).is_relative_to(Path(__file__).parents[2]) else "library"


@contextlib.contextmanager
def _recording_paused() -> Iterator[None]:
    """Keep this thread's own reads, such as those for hashing, from being recorded."""
    before, _thread.is_paused = getattr(_thread, "is_paused", False), True
    try:
        yield
    finally:
        _thread.is_paused = before


def _active_recorder() -> DependencyRecorder | None:
    return None if getattr(_thread, "is_paused", False) else next(reversed(_recorders), None)


@functools.cache
def _install_hooks() -> None:
    """Install the audit hook and patch `os.environ`, which has no audit event, once per process."""
    environ: Any = type(os.environ)
    usual_getitem = environ.__getitem__

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and (recorder := _active_recorder()):
            with _recording_paused():
                recorder.on_event(event, arguments)

    def getitem(self: object, name: Any) -> Any:
        recorder = _active_recorder() if self is os.environ and isinstance(name, str) else None
        if recorder and not _is_listing(inspect.currentframe()):
            recorder.on_variable(name)
        return usual_getitem(self, name)

    sys.addaudithook(audit)
    environ.__getitem__ = getitem


def _is_listing(lookup: FrameType | None) -> bool:
    """Return whether a lookup is part of copying or iterating over the whole environment.

    Such lookups are not recorded, since many variables differ from job to job.
    """
    caller = lookup and lookup.f_back
    return caller is not None and caller.f_code.co_name in ("__iter__", "copy")
