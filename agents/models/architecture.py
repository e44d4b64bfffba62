"""Which class a model is, with which arguments, and whether its code may be run."""

import dataclasses
import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch.nn.parameter import is_lazy

from uno_env import UnoError
from uno_env.actions import ACTION_COUNT
from uno_env.support.errors import choose, plain, quoted, unknown_name

from ..storage import MissingFileError
from ..user_code import import_name, look_in, member, raised, run_module
from .calls import critic_parts, model_error
from .layers import Layers, on_cpu, seeded
from .model import FixedMemory, Model
from .move_scorer.critic import AllHandsCritic
from .move_scorer.network import MoveScorer, NarrowScorer
from .note_taker.network import NoteTaker
from .recurrent import Recurrent
from .source import Code, code_of
from .views import INPUTS

MOVE_SCORER, TRAINED_BY_DEFAULT, NOTE_TAKER = "move-scorer-1", "move-scorer-2", "note-taker-1"
BUILT_IN: dict[str, type[Model]] = {
    MOVE_SCORER: MoveScorer,
    TRAINED_BY_DEFAULT: NarrowScorer,
    "recurrent-1": Recurrent,
    NOTE_TAKER: NoteTaker,
}


@dataclass(frozen=True)
class Architecture:
    name: str = MOVE_SCORER  # a built-in one's, or that of a user's class
    options: dict[str, Any] = field(default_factory=dict)  # its constructor's later arguments
    code: Code | None = None
    given: type[Model] | None = None  # a user's class, once they have given or trusted it

    @classmethod
    def of(cls, model: object) -> "Architecture":
        """From a class, a built-in name, `FILE.py:NAME` or `module:NAME`."""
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
        if self.given is not None:
            return self.given
        if self.code is not None:
            raise UnoError(
                f"Loading the model {self.name} would run the code in {self.code.file}, which came "
                f"from {self.code.origin}. Read it, and if you trust it, pass --trust-code "
                "(trust_code=True in Python)."
            )
        if self.name not in BUILT_IN:
            raise UnoError(f"The architecture {quoted(self.name)} is unknown. Upgrade uno-env.")
        return BUILT_IN[self.name]

    def trusted(self, trust_code: bool) -> "Architecture":
        """With its class at hand. This is the only place where stored code is run."""
        code = self.code
        if code is None or self.given is not None or not trust_code:
            self.kind  # noqa: B018  # refuses what is not trusted
            return self
        assert code.file is not None
        look_in(Path(code.folder))
        look_in(code.file.parent.resolve())  # for helpers that were copied along with the run
        original = Path(code.origin) if Path(code.origin).is_absolute() else None
        try:
            module = run_module(code.text, code.file.resolve(), original)
        except (Exception, SystemExit) as error:
            raise UnoError(
                f"{code.file} {raised(error)}. Mend that file, or put what it imports beside it."
            ) from error
        return dataclasses.replace(self, given=_checked_class(member(module, self.name, code.file)))

    def with_options(self, changes: Mapping[str, Any]) -> "Architecture":
        """Plain defaults are noted too, so that a change to one cannot change a stored run."""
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
        """On the CPU, with the first weights that the seed gives."""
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
        weights = list(model.parameters())
        if not weights or any(map(is_lazy, weights)):
            raise model_error(model, "must make all its layers, with their sizes, in __init__.")
        if getattr(model, "critic", None) is None:
            model.critic = AllHandsCritic(Layers(seed))
        critic_parts(model)
        return model.float().eval()

    def facts(self) -> dict[str, Any]:
        """As checkpoints and `run.json` have it. The code's text is a file of its own."""
        code = self.code and {"origin": self.code.origin, "folder": self.code.folder}
        return {"architecture": self.name, "options": self.options, "code": code}

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any], code_file: Path) -> "Architecture":
        """Nothing is run."""
        name, options, code = str(facts["architecture"]), dict(facts["options"]), facts["code"]
        if code is None:
            return cls(name, options)
        try:
            text = code_file.read_bytes()
        except OSError as error:
            raise MissingFileError(
                f"Cannot read {code_file}, which defines the model {name}: {error.strerror}. "
                "Copy it there from the run's folder."
            ) from None
        return cls(name, options, Code(text, str(code["origin"]), str(code["folder"]), code_file))


def _built_in_name(text: str) -> str:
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
    """Those after `inputs` and `actions`, and whether it takes any keyword."""
    found = list(inspect.signature(kind.__init__).parameters.values())[1:]
    placed = [each for each in found if each.kind <= each.POSITIONAL_OR_KEYWORD]
    named = placed[2:] + [each for each in found if each.kind == each.KEYWORD_ONLY]
    return {each.name: each for each in named}, any(e.kind == e.VAR_KEYWORD for e in found)


def _is_plain(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
