"""Reading the value of `--algo`, and keeping a user's algorithm with its code."""

import dataclasses
import functools
import inspect
import itertools
from dataclasses import dataclass
from typing import Any

from uno_env import UnoError
from uno_env.support.errors import choose, quoted

from ..algorithms.algorithm import Algorithm
from ..algorithms.built_in import BUILT_IN
from ..models.architecture import Architecture
from ..models.bundling import bundle_algorithm, current_fingerprint
from ..models.model import Model
from ..models.stored_code import StoredCode
from ..support.user_code import as_uno_error, import_name
from ..support.user_code.imports import namespace_of

MASKABLE_PPO = "maskable-ppo"
# A class is identified by its code and by the globals that it uses. Training may change those, as
# by appending to a notebook's list of losses, and the run must still resume with that class. So for
# each run of this process, this holds its code's digest and the class's fingerprint after training.
_left_by_training: set[tuple[str, str]] = set()


@dataclass(frozen=True)
class UserAlgorithm:
    """A user's subclass of `Algorithm`, with the code that its run stores.

    One that is read from a run has only `code`, and cannot be loaded until it is `trusted`.
    """

    name: str  # of the class
    code: StoredCode
    trusted_code: StoredCode | None = None  # from which any process may load the class
    given: type[Algorithm] | None = None  # the class, if the user passed or named it

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the class, since the user's own files may have changed since."""
        return UserAlgorithm, (self.name, self.code, self.trusted_code)

    @functools.cached_property
    def algorithm_class(self) -> type[Algorithm]:
        """The class. Raises `UnoError` if getting it would run untrusted code."""
        if self.trusted_code is None:
            raise self.code.refusal(self.name)
        return self.given or _checked_class(self.trusted_code.load(self.name))

    def class_beside(self, model: Architecture) -> type[Algorithm]:
        """Return the class, with its module's name for `model` rebound to the class in training.

        An algorithm and a model from one file are each loaded from a copy of it. Otherwise the
        algorithm would know a twin of the model's class, and `isinstance` would fail.
        """
        cls = self.algorithm_class
        is_one_file = model.code is not None and model.code.origin == self.code.origin
        bases = model.given.__mro__ if is_one_file and model.given else ()
        scopes = (each.__globals__ for _, each in inspect.getmembers(cls, inspect.isfunction))
        for names, base in itertools.product(scopes, bases):
            twin = names.get(base.__name__)
            is_copy = namespace_of(names.get("__name__")) is not None  # never the user's own module
            if is_copy and isinstance(twin, type) and issubclass(twin, Model):
                names[base.__name__] = base
        return cls

    def trusted(self, trust_code: bool) -> "UserAlgorithm":
        """Return the algorithm ready to load. Raises if it is a run's, without `trust_code`."""
        if self.trusted_code is not None:
            return self
        if not trust_code:
            raise self.code.refusal(self.name)
        return dataclasses.replace(self, trusted_code=self.code)

    def has_code_of(self, stored: "UserAlgorithm") -> bool:
        """Whether this class, which the user has given, is the one that a `stored` run trains."""
        return self.code.is_same_as(stored.code) or self._as_it_is(stored.code) in _left_by_training

    def note_training(self) -> None:
        """Remember the class's fingerprint after training, so that `has_code_of` accepts it."""
        if state := self._as_it_is(self.code):
            _left_by_training.add(state)

    def _as_it_is(self, code: StoredCode) -> tuple[str, str] | None:
        """Return the digest of `code` and the given class's fingerprint, if there are both."""
        fingerprint = current_fingerprint(self.given) if self.given else None
        return (code.bundle.digest, fingerprint) if code.bundle and fingerprint else None


def read_algorithm(given: object) -> str | UserAlgorithm:
    """Return a built-in algorithm's name or a user's algorithm, for a value of `algo`.

    That is a name, `FILE.py:NAME`, `module:NAME`, a class, or a result of this function.
    """
    if isinstance(given, UserAlgorithm):
        return given
    if isinstance(given, str):
        source, _, name = given.strip().rpartition(":")
        if not source or not name.isidentifier():
            return _built_in_name(given)
        with as_uno_error(f"Importing {source}"):
            given = import_name(source, name)
    algorithm_class = _checked_class(given)
    for name, built_in in BUILT_IN.items():
        if built_in is algorithm_class:
            return name
    code = bundle_algorithm(algorithm_class)
    return UserAlgorithm(algorithm_class.__name__, code, code, algorithm_class)


def is_same_algorithm(given: str | UserAlgorithm, stored: str | UserAlgorithm) -> bool:
    """Whether the algorithm that the user has `given` is that of a `stored` run, code and all."""
    if isinstance(given, str) or isinstance(stored, str):
        return given == stored
    return given.name == stored.name and given.has_code_of(stored)


def _built_in_name(text: str) -> str:
    if text.endswith(".py"):
        raise UnoError(f"Name the algorithm's class too, as in {text}:NAME.")
    try:
        return choose("algorithm", text, (*BUILT_IN, MASKABLE_PPO))
    except UnoError as error:
        raise UnoError(f"{error} Name your own as FILE.py:NAME.") from None


def _checked_class(given: object) -> type[Algorithm]:
    """Return `given`, or raise `UnoError` unless it is a subclass of `Algorithm`."""
    if isinstance(given, Algorithm):
        name = type(given).__name__
        raise UnoError(f"Give the class, as in algo={name}, and its settings in tune.")
    if not (isinstance(given, type) and issubclass(given, Algorithm)):
        shown = given.__name__ if isinstance(given, type) else quoted(given)
        raise UnoError(f"An algorithm is a subclass of uno_agents.Algorithm, and {shown} is not.")
    return given
