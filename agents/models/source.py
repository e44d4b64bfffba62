"""The text of a file that defines a user's class, for its run to keep.

A script or a notebook cannot be imported without running all of it. So a class from one is written
out with just the imports, helpers and plain constants that it uses.
"""

import ast
import builtins
import inspect
import linecache
import symtable
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from uno_env import UnoError

from ..terminal import notify
from ..user_code import run_module

_HEAD = "from __future__ import annotations"


class Code(NamedTuple):
    text: bytes
    origin: str  # the file that the class came from, or where else it was defined
    folder: str  # in which its imports were found
    file: Path | None = None  # that holds `text`, once a run does


def code_of(kind: type) -> Code:
    module, name = sys.modules.get(kind.__module__), kind.__name__
    file = getattr(module, "__file__", None)
    if file is None:
        origin, folder = "a notebook or an interactive session", Path.cwd()
    else:
        path = Path(file).resolve()
        depth = kind.__module__.count(".") + (path.stem == "__init__")
        origin, folder = str(path), path.parents[min(depth, len(path.parents) - 1)]
    is_importable = kind.__module__ != "__main__" and getattr(module, name, None) is kind
    if is_importable and origin.endswith(".py") and not getattr(module, "__package__", None):
        return Code(Path(origin).read_bytes(), origin, str(folder))
    try:
        text = _written_out(kind)
    except Exception as error:
        text = f"from {kind.__module__} import {name}\n"
        if not is_importable:
            notify(
                f"Warning: the run cannot keep the code of {name}, since {error}. It will load "
                f"only where {name} is defined as it is here. To load it anywhere, put the class "
                "in a file of its own and import it."
            )
    return Code(text.encode(), origin, str(folder))


def _written_out(kind: type) -> str:
    imports: dict[str, str] = {}
    constants: dict[str, str] = {}
    definitions: list[str] = []
    seen = {kind.__name__}

    def define(thing: Any) -> None:
        source = _source_of(thing)
        namespace = _namespace_of(thing)
        for name in _free_names(symtable.symtable(f"{_HEAD}\n{source}", "", "exec")):
            if name in seen or name.startswith("__"):
                continue
            seen.add(name)
            if name in namespace:
                bind(name, namespace[name])
            elif not hasattr(builtins, name):
                raise UnoError(f"it uses {name}, which was not found")
        definitions.append(source)

    def bind(name: str, value: Any) -> None:
        if isinstance(value, ModuleType):
            imports[name] = f"import {_renamed(value.__name__, name)}"
        elif isinstance(value, type | FunctionType) and value.__module__ == kind.__module__:
            if value.__name__ != name:
                raise UnoError(f"it uses {name}, which no def or class statement of that name made")
            define(value)
        elif home := _home_of(value):
            imports[name] = f"from {home} import {_renamed(value.__name__, name)}"
        elif _is_literal(value):
            constants[name] = f"{name} = {value!r}"
        else:
            raise UnoError(f"it uses {name}, which is not a module, a definition or a plain value")

    define(kind)
    groups = [_HEAD, *("\n".join(sorted(each.values())) for each in (imports, constants) if each)]
    text = "\n\n".join(groups) + "".join(f"\n\n\n{each.rstrip()}" for each in definitions) + "\n"
    run_module(text.encode(), Path(f"{kind.__name__}.py"))  # raises if it cannot stand alone
    return text


def _methods(thing: Any) -> list[FunctionType]:
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    return [inspect.unwrap(each) for each in members if isinstance(each, FunctionType)]


def _source_of(thing: Any) -> str:
    """`inspect` finds no class in a notebook, but a method knows its cell and its line."""
    for method in _methods(thing):
        code = method.__code__
        lines = linecache.getlines(code.co_filename)
        for node in ast.walk(ast.parse("".join(lines))):
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == thing.__name__:
                first = min(each.lineno for each in [node, *node.decorator_list])
                if first <= code.co_firstlineno <= (node.end_lineno or first):
                    return textwrap.dedent("".join(lines[first - 1 : node.end_lineno]))
    try:
        return textwrap.dedent(inspect.getsource(thing))
    except (OSError, TypeError):
        raise UnoError(f"Python has not kept the source of {thing.__name__}") from None


def _namespace_of(thing: Any) -> Mapping[str, Any]:
    names = dict(getattr(sys.modules.get(thing.__module__), "__dict__", {}))
    for method in _methods(thing):
        names = method.__globals__ | names | dict(inspect.getclosurevars(method).nonlocals)
    return names


def _free_names(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_global() and symbol.is_referenced():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _free_names(child)


def _home_of(value: Any) -> str | None:
    """The shortest module that offers it, since longer ones are a library's own business."""
    parts = str(getattr(value, "__module__", "")).split(".")
    homes = (".".join(parts[: length + 1]) for length in range(len(parts)))
    name = getattr(value, "__name__", "")
    return next((h for h in homes if getattr(sys.modules.get(h), name, ...) is value), None)


def _is_literal(value: Any) -> bool:
    try:
        return bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError, RuntimeError):
        return False


def _renamed(name: str, alias: str) -> str:
    return name if name == alias else f"{name} as {alias}"
