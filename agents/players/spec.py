"""A spec is the text that names a player. This is the one place that reads it."""

import contextlib
import os
import re
import symtable
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from uno_env import SCRIPTED_PLAYERS, UnoError
from uno_env.support.errors import unknown_name
from uno_env.support.files import user_path

from ..support.run_files import NETWORK_FILE, SB3_FILE
from .published import PUBLISHED

CHAMPION, CHAMPION_2 = SHIPPED = "champion", "champion-2"
SELF, PAST, STYLES = "self", "past", "styles"  # opponents that exist only in training
_NAMES = (*SCRIPTED_PLAYERS, *SHIPPED, SELF, PAST, STYLES)
_WEIGHTS = Path(__file__).parent / "weights"
_SEARCH = re.compile(r"search(?:@(?P<deals>[^:]*))?:", re.IGNORECASE)
_ACTS = re.compile(r"(?P<acts>sample|argmax):", re.IGNORECASE)
_PREFIXES = re.compile(f"(?:{_SEARCH.pattern}|{_ACTS.pattern})*", re.IGNORECASE)
_CHAT = re.compile(r"chat:", re.IGNORECASE)
CHAT_SETTING = re.compile(r",\s*([\w-]+)\s*=")  # a model's name may have any sign but these two
_CODE = re.compile(r"(?P<place>.+\.py|[\w.]{2,}):(?P<name>\w+)")


@dataclass(frozen=True)
class Spec:
    """A parsed spec: `[search[@DEALS]:][sample:|argmax:]PLACE[:NAME]`, or `chat:PLACE`."""

    place: str  # a built-in player, a path, a module, or a language model with its settings
    name: str | None = None  # of the function or class, if the player is code
    is_search: bool = False
    deals: str | None = None  # the search's budget, as it was written
    acts: str | None = None  # "sample" or "argmax", which overrides how the player acts
    is_chat: bool = False

    @classmethod
    def parse(cls, text: str) -> "Spec":
        search = _SEARCH.match(text)
        rest = text[search.end() :] if search else text
        if _SEARCH.match(rest):
            raise UnoError("A search inside a search would never finish. Write search: once.")
        acts, rest = _split_acts(rest)
        if acts and _SEARCH.match(rest):
            raise UnoError(
                f"A search has no probabilities for {acts}: to act on. Write search:{acts}:PLAYER "
                "for a search whose player acts that way."
            )
        if acts and _split_acts(rest)[0]:
            raise UnoError(f"A player acts in one way. Write sample: or argmax: once in {text}.")
        if _is_chat(rest):
            if search or acts:
                raise UnoError(
                    f"A language model only names its moves, so leave out {split_prefixes(text)[0]}"
                    " before chat:. To make it sample, write chat:MODEL,temperature=1."
                )
            return cls(rest.partition(":")[2], is_chat=True)
        # A run named `exp:lr1` is not the name lr1 in the module exp.
        code = None if _is_saved(rest) else _CODE.fullmatch(rest)
        place, name = (code["place"], code["name"]) if code else (rest, None)
        return cls(place, name, search is not None, search["deals"] if search else None, acts)

    def __str__(self) -> str:
        if self.is_chat:
            return f"chat:{self.place}"
        player = self.place if self.name is None else f"{self.place}:{self.name}"
        player = player if self.acts is None else f"{self.acts}:{player}"
        search = "search" if self.deals is None else f"search@{self.deals}"
        return f"{search}:{player}" if self.is_search else player

    @property
    def is_scripted(self) -> bool:
        return self.name is None and not self.is_chat and self.place.lower() in SCRIPTED_PLAYERS

    @property
    def is_published(self) -> bool:
        """Whether it names one of `PUBLISHED`. A user's run or file of that name comes first."""
        has_name = self.name is None and not self.is_chat and self.place.lower() in PUBLISHED
        return has_name and not (_in_folder(self.place) or _saved_file(self.place))

    @property
    def module(self) -> str | None:
        """The module in `module:NAME`."""
        return None if self.name is None or self.place.endswith(".py") else self.place

    def file(self) -> Path | None:
        """Return the player's file of weights or code, or None if the spec names no file."""
        if self.is_scripted or self.is_published or self.module or self.is_chat:
            return None
        return user_path(self.place) if self.name else weights_file(self.place)


def _split_acts(text: str) -> tuple[str | None, str]:
    """Return the word of a leading `sample:` or `argmax:`, or None, and the rest of the text.

    The whole text may also be a path, or `module:NAME` for a module that is called `sample`.
    """
    prefix = _ACTS.match(text)
    if prefix is None or _is_saved(text):
        return None, text
    word, rest = prefix["acts"], text[prefix.end() :]
    may_be_code = rest.isidentifier() and rest.lower() not in _NAMES and not _is_saved(rest)
    return (None, text) if may_be_code and _module_file(word) else (word.lower(), rest)


def _is_chat(text: str) -> bool:
    """Whether the text is `chat:MODEL`, and not a path or a name that a module `chat` defines."""
    if not _CHAT.match(text) or _is_saved(text):
        return False
    module, _, name = text.partition(":")
    if name.isidentifier() and (file := _module_file(module)):
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            source = Path(file).read_text("utf-8-sig", "replace")
            return name not in symtable.symtable(source, file, "exec").get_identifiers()
    return True


def _module_file(name: str) -> str | None:
    """Return the file that importing `name` would run, or None."""
    module = PathFinder.find_spec(name, [os.getcwd(), *sys.path])
    return module.origin if module else None  # a folder without `__init__.py` has no origin


def ends_in_setting(text: str) -> bool:
    """Whether the text is a `chat:` spec whose last `=` is that of a setting."""
    return _is_chat(text) and any("=" not in text[e.end() :] for e in CHAT_SETTING.finditer(text))


def split_prefixes(text: str) -> tuple[str, str]:
    """Return any leading `search:`, `sample:` and `argmax:` as they are written, and the rest."""
    prefixes = _PREFIXES.match(text)
    assert prefixes is not None
    return prefixes[0], text[prefixes.end() :]


def spec_of(path: os.PathLike[str]) -> str:
    """Return the spec of a path, with `./` before one that would be read as a built-in name."""
    text = os.fspath(path)
    has_prefix = split_prefixes(text)[0] or _CHAT.match(text)
    is_name = text.lower() in _NAMES or Spec(text).is_published or has_prefix
    return os.path.join(os.curdir, text) if is_name else text


def code_in(players: Iterable[object]) -> list[Spec]:
    """Return the parsed specs of those players that run code, or that spend an API key."""
    specs = (Spec.parse(each) for each in players if isinstance(each, str))
    return [spec for spec in specs if spec.name is not None or spec.is_chat]


def split_label(text: str) -> tuple[str, str]:
    """Return the label and the spec in `LABEL=SPEC`. A bare spec is its own label."""
    label, equals, spec = text.partition("=")
    player = split_prefixes(text)[1]
    # A run's folder is often named like `lr=0.1`, and a language model's settings look the same.
    if not equals or _is_saved(text) or _is_saved(player) or _is_chat(player):
        return text, text
    if os.path.dirname(label) and spec and not _is_known(spec):
        return text, text  # a path that is missing, which the loader will name whole
    if not label.strip() or not spec:
        raise UnoError(f"Write a renamed player as LABEL=SPEC, not {text!r}.")
    return label, spec


def _is_known(spec: str) -> bool:
    """Whether the spec names a built-in player, code, or weights that exist."""
    try:
        Spec.parse(spec).file()
    except UnoError:
        return False
    return True


def weights_file(place: str) -> Path:
    """Return the checkpoint of a shipped player, of a run folder, or at a path."""
    if place.lower() in SHIPPED:
        return _WEIGHTS / f"{place.lower()}.safetensors"
    if file := _in_folder(place):
        return file
    path = Path(os.path.expanduser(place))
    if path.suffix == ".py":
        raise UnoError(f"Name the function or class that makes the player, as in {place}:NAME.")
    if file := _saved_file(place):
        return file
    if place and os.path.isdir(path):
        raise UnoError(f"{place} holds no {NETWORK_FILE} or {SB3_FILE}. Name a run folder.")
    if path.suffix or len(path.parts) > 1:
        raise UnoError(f"There is no run folder or checkpoint at {place}. Check the path.")
    raise unknown_name("player", place, (*SCRIPTED_PLAYERS, *SHIPPED, *PUBLISHED))


def shipped_name(file: Path) -> str | None:
    """Return the name of the shipped player whose weights `file` holds, or None."""
    return file.stem if file.parent == _WEIGHTS else None


def _is_saved(text: str) -> bool:
    """Whether `text` is the path of a file or a folder that exists."""
    return os.path.exists(os.path.expanduser(text)) or _saved_file(text) is not None


def _in_folder(place: str) -> Path | None:
    """Return the player's file in the run folder `place`, or None."""
    files = (Path(os.path.expanduser(place), name) for name in (NETWORK_FILE, SB3_FILE))
    return next(filter(os.path.isfile, files), None) if place else None


def _saved_file(name: str) -> Path | None:
    """Return the file of that name, or the one to which `model.save(name)` added `.zip`."""
    path = os.path.expanduser(name)
    return next((Path(each) for each in (path, f"{path}.zip") if os.path.isfile(each)), None)
