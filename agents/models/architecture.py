"""Which class a model is, with which arguments, and whether its code may be run."""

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

from ..support.run_files import CODE_FOLDER
from ..support.user_code import import_name, raised
from ..support.user_code.pickles import PYTHON
from .calls import model_error
from .completion import completed
from .keeping import code_of, kept_code
from .layers import on_cpu, seeded
from .model import FixedMemory, Model
from .move_scorer.network import CorrectedScorer, MoveScorer, NarrowScorer
from .note_taker.network import NoteTaker
from .recurrent import Recurrent
from .source import NO_FILE, Code
from .views import INPUTS

MOVE_SCORER, TRAINED_BY_DEFAULT, NOTE_TAKER = "move-scorer-1", "move-scorer-3", "note-taker-1"
BUILT_IN: dict[str, type[Model]] = {
    MOVE_SCORER: MoveScorer,
    "move-scorer-2": NarrowScorer,
    TRAINED_BY_DEFAULT: CorrectedScorer,
    "recurrent-1": Recurrent,
    NOTE_TAKER: NoteTaker,
}


@dataclass(frozen=True)
class Architecture:
    """A recipe for a model: a built-in or a user's class, and its constructor's arguments."""

    name: str = MOVE_SCORER  # a built-in one's, or that of a user's class
    options: dict[str, Any] = field(default_factory=dict)  # the arguments after inputs and actions
    code: Code | None = None
    given: type[Model] | None = None  # a user's class, once they have given or trusted it
    is_trusted: bool = field(default=False, compare=False)  # `given` is what `code` defines

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without the class, if another process can load it from the stored code.

        The user's own files may have changed by then.
        """
        is_kept = self.is_trusted and self.code is not None and self.code.kept is not None
        return vars(self) | {"given": None} if is_kept else vars(self)

    @classmethod
    def of(cls, model: object) -> "Architecture":
        """Return the architecture of a class, a built-in name, `FILE.py:NAME` or `module:NAME`."""
        if isinstance(model, str):
            source, _, name = model.rpartition(":")
            if not source or not name.isidentifier():
                return cls(_built_in_name(model))
            try:
                model = import_name(source, name)
            except UnoError:
                raise
            except (Exception, SystemExit) as error:
                raise UnoError(f"Importing {source} {raised(error)}.") from error
        kind = _checked_class(model)
        for name in (name for name, each in BUILT_IN.items() if each is kind):
            return cls(name)
        return cls(kind.__name__, {}, code_of(kind), kind)

    @property
    def kind(self) -> type[Model]:
        """The model's class. Raises `UnoError` if getting it would run untrusted code."""
        if self.given is not None:
            return self.given
        if self.is_trusted:
            return self.trusted(True).kind
        if (code := self.code) is not None:
            assert code.file is not None
            more = (
                f" and {code.file.with_name(CODE_FOLDER)}" if code.kept and code.kept.files else ""
            )
            raise UnoError(
                f"Loading the model {self.name} would run the code in {code.file}{more}, which "
                f"came from {code.origin}. Read it, and if you trust it, pass --trust-code "
                "(trust_code=True in Python)."
            )
        if self.name not in BUILT_IN:
            raise UnoError(f"The architecture {quoted(self.name)} is unknown. Upgrade uno-env.")
        return BUILT_IN[self.name]

    def trusted(self, trust_code: bool) -> "Architecture":
        """Return the architecture with its class at hand. Only this runs stored code."""
        if self.code is None or self.given is not None or not (trust_code or self.is_trusted):
            self.kind  # noqa: B018  # refuses what is not trusted
            return self
        kind = _checked_class(self.code.load(self.name))
        return dataclasses.replace(self, given=kind, is_trusted=True)

    def kept(self) -> "Architecture":
        """Return the architecture with all the code that a new run stores.

        Call `with_options` first, since this builds the model.
        """
        if self.code is None or self.code.kept is not None:
            return self
        code = kept_code(self.kind, lambda kind: dataclasses.replace(self, given=kind).build())
        return dataclasses.replace(self, code=code, is_trusted=True)

    def same_code(self, stored: "Architecture") -> bool:
        """Whether `stored` has the same class and code. Call `with_options` on this one first."""
        if self.name != stored.name or self.code is None or stored.code is None:
            return (self.name, self.code) == (stored.name, stored.code)
        code, kept = self.kept().code, stored.code.kept
        assert code is not None
        assert code.kept is not None
        if kept is None:  # format 1 can be compared only where it copied a file
            is_copy = code.kept.python is None and Path(code.kept.entry).name != NO_FILE
            return not is_copy or code.text == stored.code.text
        if kept.python not in (None, PYTHON):  # bytecode differs between versions
            return code.text == stored.code.text
        return code.kept.is_same_model(kept)

    def with_options(self, changes: Mapping[str, Any]) -> "Architecture":
        """Return the architecture with `changes` checked and applied to its options.

        Defaults that are numbers or strings are recorded too, so that editing one cannot change a
        stored run.
        """
        named, takes_any = _parameters(self.kind)
        options = {
            name: each.default
            for name, each in named.items()
            if isinstance(each.default, int | float | str) and _is_plain(each.default)
        }
        options |= {key: value for key, value in self.options.items() if takes_any or key in named}
        for key, value in changes.items():
            if not named and not takes_any:
                raise UnoError(f"{self.name} takes no arguments after inputs and actions.")
            if not _is_plain(value):
                raise UnoError(
                    f"A run must store model.{key}, so give a number, a word or a list of them, "
                    f"not {quoted(value)}."
                )
            is_exact = takes_any or key in named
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
        kind = self.kind
        if kind.view not in INPUTS:
            raise unknown_name(f"view of {self.name}:", kind.view, INPUTS)
        with on_cpu(), seeded(seed):
            try:
                model = kind(INPUTS[kind.view], ACTION_COUNT, **self.options)
            except UnoError:
                raise
            except (Exception, SystemExit) as error:
                raise UnoError(
                    f"The model {self.name} {raised(error)} when it was made as "
                    f"{self.name}(inputs, actions, **{self.options})."
                ) from error
        if model.view != kind.view:
            raise model_error(model, "sets its view in __init__. Set it on the class.")
        size = model.state_size
        has_memory = hasattr(model, "remember") or isinstance(model, FixedMemory)
        if type(size) is not int or size < 0 or bool(size) != has_memory:
            raise model_error(
                model, "needs both a whole state_size and remember(state, events), or neither."
            )
        return completed(model, seed)

    def facts(self) -> dict[str, Any]:
        """Describe the architecture for a checkpoint or `run.json`."""
        code = self.code and self.code.facts()
        return {"architecture": self.name, "options": self.options, "code": code}

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any], code_file: Path) -> "Architecture":
        """Read what `facts` wrote, and the code beside it. Nothing is run."""
        name, options, code = str(facts["architecture"]), dict(facts["options"]), facts["code"]
        return cls(name, options, None if code is None else Code.from_facts(code, name, code_file))


def _built_in_name(text: str) -> str:
    """Return the built-in architecture that `text` names, with or without its version number."""
    for name in BUILT_IN:
        if plain(text) in (plain(name), plain(name.rpartition("-")[0])):
            return name
    if text.endswith(".py"):
        raise UnoError(f"Name the model's class too, as in {text}:NAME.")
    raise UnoError(f"{unknown_name('model', text, BUILT_IN)} Name your own as FILE.py:NAME.")


def _checked_class(model: object) -> type[Model]:
    if isinstance(model, Model):
        name = type(model).__name__
        raise UnoError(f'Give the class, as in model={name}, tune={{"model.width": 64}}.')
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise UnoError(f"A model is a subclass of uno_agents.Model, and {quoted(model)} is not.")
    return model


def _parameters(kind: type[Model]) -> tuple[dict[str, inspect.Parameter], bool]:
    """Return the constructor's parameters after `actions`, and whether it takes `**kwargs`."""
    found = list(inspect.signature(kind.__init__).parameters.values())[1:]
    placed = [each for each in found if each.kind <= each.POSITIONAL_OR_KEYWORD]
    named = placed[2:] + [each for each in found if each.kind == each.KEYWORD_ONLY]
    return {each.name: each for each in named}, any(e.kind == e.VAR_KEYWORD for e in found)


def _is_plain(value: object) -> bool:
    """Whether the value can be stored as JSON."""
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
