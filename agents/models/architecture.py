"""The recipe for a model: its class and arguments, as a run or a checkpoint stores them."""

import dataclasses
import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uno_env import UnoError
from uno_env.actions import ACTION_COUNT
from uno_env.support.errors import choose, plain, quoted, unknown_name

from ..support.user_code import as_uno_error, import_name
from .bundling import bundle_code, locate_code
from .calls import model_error
from .finalize import finalize
from .layers import on_cpu, seeded
from .lookahead.network import LookaheadScorer
from .model import Model
from .move_scorer.network import CorrectedScorer, MoveScorer, NarrowScorer
from .note_taker.network import NoteTaker
from .recurrent import Recurrent
from .stored_code import StoredCode
from .views import INPUTS

MOVE_SCORER, TRAINED_BY_DEFAULT, NOTE_TAKER = "move-scorer-1", "move-scorer-4", "note-taker-1"
BUILT_IN: dict[str, type[Model]] = {
    MOVE_SCORER: MoveScorer,
    "move-scorer-2": NarrowScorer,
    "move-scorer-3": CorrectedScorer,
    TRAINED_BY_DEFAULT: LookaheadScorer,
    "recurrent-1": Recurrent,
    NOTE_TAKER: NoteTaker,
}


@dataclass(frozen=True)
class Architecture:
    """A recipe for a model: a built-in or a user's class, and its constructor's arguments.

    One that is read from a file has a user's class only as `code`, until `trusted` runs that.
    """

    name: str = MOVE_SCORER  # a key of `BUILT_IN`, or the name of a user's class
    options: dict[str, Any] = field(default_factory=dict)  # the arguments after inputs and actions
    code: StoredCode | None = None  # None for a built-in class
    given: type[Model] | None = None  # the user's class, if it was passed in or has been loaded
    is_trusted: bool = field(default=False, compare=False)  # `code` may be run to get the class

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without the class, if another process can load it from the stored code.

        The user's own files may have changed by then.
        """
        can_load = self.is_trusted and self.code is not None and self.code.bundle is not None
        return vars(self) | {"given": None} if can_load else vars(self)

    @classmethod
    def of(cls, model: object) -> "Architecture":
        """Return the architecture of a class, a built-in name, `FILE.py:NAME` or `module:NAME`."""
        if isinstance(model, str):
            source, _, name = model.rpartition(":")
            if not source or not name.isidentifier():
                return cls(_built_in_name(model))
            with as_uno_error(f"Importing {source}"):
                model = import_name(source, name)
        model_class = _checked_class(model)
        for name, built_in in BUILT_IN.items():
            if built_in is model_class:
                return cls(name)
        return cls(model_class.__name__, {}, locate_code(model_class), model_class)

    @property
    def model_class(self) -> type[Model]:
        """The model's class. Raises `UnoError` if getting it would run untrusted code."""
        return self.trusted(False).given or BUILT_IN[self.name]

    def trusted(self, trust_code: bool) -> "Architecture":
        """Return the architecture with its class loaded. No other method runs stored code.

        Raises:
            UnoError: If there is code to run, and neither `trust_code` nor `is_trusted` allows it.
        """
        if self.given is not None:
            return self
        if (code := self.code) is None:
            if self.name not in BUILT_IN:
                raise UnoError(f"The architecture {quoted(self.name)} is unknown. Upgrade uno-env.")
            return self
        if not (trust_code or self.is_trusted):
            raise code.refusal(self.name)
        loaded = _checked_class(code.load(self.name))
        return dataclasses.replace(self, given=loaded, is_trusted=True)

    def bundled(self) -> "Architecture":
        """Return the architecture with the modules and data files that a new run stores of it.

        Call `with_options` first, since this builds the model.
        """
        if self.code is None or self.code.bundle is not None:
            return self
        code = bundle_code(
            self.model_class, lambda cls: dataclasses.replace(self, given=cls).build()
        )
        return dataclasses.replace(self, code=code, is_trusted=True)

    def same_code(self, stored: "Architecture") -> bool:
        """Whether `stored` has the same class and code. Call `with_options` on this one first."""
        if self.name != stored.name:
            return False
        if stored.code is None or (code := self.bundled().code) is None:
            return self.code == stored.code
        return code.is_same_as(stored.code)

    def with_options(self, changes: Mapping[str, Any]) -> "Architecture":
        """Return the architecture with `changes` checked and applied to its options.

        Defaults that are numbers or strings are recorded too, so that editing one cannot change a
        stored run.
        """
        named, takes_kwargs = _parameters(self.model_class)
        options = {
            name: each.default
            for name, each in named.items()
            if isinstance(each.default, int | float | str) and _is_json(each.default)
        }
        options |= {
            key: value for key, value in self.options.items() if takes_kwargs or key in named
        }
        for key, value in changes.items():
            if not named and not takes_kwargs:
                raise UnoError(f"{self.name} takes no arguments after inputs and actions.")
            if not _is_json(value):
                raise UnoError(
                    f"A run must store model.{key}, so give a number, a word or a list of them, "
                    f"not {quoted(value)}."
                )
            is_exact = takes_kwargs or key in named
            name = key if is_exact else choose(f"argument of {self.name}:", key, named)
            options[name] = json.loads(json.dumps(value))
        for name, each in named.items():
            if name not in options and each.default is each.empty:
                raise UnoError(
                    f"{self.name} needs its argument {name}. Add --tune model.{name}=..."
                )
        return dataclasses.replace(self, options=options)

    def build(self, seed: int = 0) -> Model:
        """Return a new, checked model on the CPU, with its weights initialized from `seed`."""
        model_class = self.model_class
        if model_class.view not in INPUTS:
            raise unknown_name(f"view of {self.name}:", model_class.view, INPUTS)
        call = f" when it was made as {self.name}(inputs, actions, **{self.options})."
        with on_cpu(), seeded(seed), as_uno_error(f"The model {self.name}", call):
            model = model_class(INPUTS[model_class.view], ACTION_COUNT, **self.options)
        if model.view != model_class.view:
            raise model_error(model, "sets its view in __init__. Set it on the class.")
        size = model.state_size
        has_memory = hasattr(model, "remember") or (bool(size) and hasattr(model, "update_state"))
        if type(size) is not int or size < 0 or bool(size) != has_memory:
            raise model_error(
                model, "needs both a whole state_size and remember(state, events), or neither."
            )
        return finalize(model, seed)

    def metadata(self) -> dict[str, Any]:
        """Describe the architecture for a checkpoint or `run.json`."""
        code = self.code.metadata() if self.code else None
        return {"architecture": self.name, "options": self.options, "code": code}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any], code_file: Path) -> "Architecture":
        """Read a stored architecture. A user's code is read from `code_file`, but not run."""
        name, code = str(metadata["architecture"]), metadata["code"]
        if code is not None:
            code = StoredCode.from_metadata(code, name, code_file)
        return cls(name, dict(metadata["options"]), code)


def _built_in_name(text: str) -> str:
    """Return the built-in architecture that `text` names, with or without its version number."""
    for name in BUILT_IN:
        if plain(text) in (plain(name), plain(name.rpartition("-")[0])):
            return name
    if text.endswith(".py"):
        raise UnoError(f"Name the model's class too, as in {text}:NAME.")
    raise UnoError(f"{unknown_name('model', text, BUILT_IN)} Name your own as FILE.py:NAME.")


def _checked_class(model: object) -> type[Model]:
    """Return `model`, or raise `UnoError` unless it is a subclass of `Model`."""
    if isinstance(model, Model):
        name = type(model).__name__
        raise UnoError(f'Give the class, as in model={name}, tune={{"model.width": 64}}.')
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise UnoError(f"A model is a subclass of uno_agents.Model, and {quoted(model)} is not.")
    return model


def _parameters(model_class: type[Model]) -> tuple[dict[str, inspect.Parameter], bool]:
    """Return the constructor's parameters after `actions`, and whether it takes `**kwargs`."""
    found = list(inspect.signature(model_class.__init__).parameters.values())[1:]
    positional = [each for each in found if each.kind <= each.POSITIONAL_OR_KEYWORD]
    named = positional[2:] + [each for each in found if each.kind == each.KEYWORD_ONLY]
    return {each.name: each for each in named}, any(e.kind == e.VAR_KEYWORD for e in found)


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
