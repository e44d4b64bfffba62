"""Store and load, with cloudpickle, a class that cannot be imported, such as a notebook's."""

import ast
import contextlib
import inspect
import io
import linecache
import os
import pickle
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from .files import is_user_file
from .fingerprint import class_fingerprint, reduce_cache
from .imports import ModuleName, Namespace, plain_name
from .static_imports import imports_in_bytecode

# Bytecode runs only in the minor version of Python that compiled it.
PYTHON_VERSION = "{}.{}".format(*sys.version_info)


class PickledClass(NamedTuple):
    """A pickled class, with its hash, its imports and its source."""

    content: bytes
    fingerprint: str
    bytecode: list[str]  # a hash of each of its functions' code, without the values that they use
    imports: set[str]  # the names that its functions may import when they are called
    source: str  # of its classes and functions, where Python has kept that


def pickle_class(cls: type, by_value: Iterable[str] = ()) -> PickledClass:
    """Pickle the class `cls` with all that it uses.

    What it uses of the modules named in `by_value` is stored in the pickle, with the current values
    of their globals. Other modules are imported again on loading.
    """
    stream = io.BytesIO()
    with _by_value(by_value):
        (pickler := _Pickler(stream)).dump(cls)
        digest = class_fingerprint(cls)
    sources = dict.fromkeys(filter(None, map(_source_of, pickler.definitions)))
    source = "\n\n".join(reversed(sources))
    return PickledClass(
        stream.getvalue(), digest, sorted(pickler.bytecode), pickler.imports, source
    )


def unpickle_class(
    content: bytes, namespace: Namespace, module: ModuleType, old_folder: Path
) -> Any:
    """Load a pickled class as if `module` defined it. This runs the pickle's code.

    Its imports are resolved in `namespace`. Globals that are paths in `old_folder`, where the class
    was defined, are redirected to the copies beside `module`.
    """
    unpickler, file = _Unpickler(content, namespace, module), Path(str(module.__file__))
    cls = unpickler.load()
    cls.__module__ = module.__name__
    for names in unpickler.globals:
        for name, value in names.items():
            if isinstance(value, str | Path) and Path(value).is_relative_to(old_folder):
                copy = file.parent / Path(value).relative_to(old_folder)
                if os.path.exists(copy.parent if name == "__file__" else copy):
                    names[name] = type(value)(copy)
    return cls


@contextlib.contextmanager
def _by_value(names: Iterable[str]) -> Iterator[None]:
    """Make cloudpickle store the named modules by value inside the block."""
    added = (set(names) & set(sys.modules)) - cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as registered:
        for module in {sys.modules[name] for name in added}:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A cloudpickler that lists the definitions that it stores, and the imports in their code."""

    def __init__(self, stream: io.BytesIO):
        super().__init__(stream)
        self.imports: set[str] = set()
        self.definitions: list[Any] = []
        self.bytecode: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleName):
            return str, (plain_name(obj),)
        if cache := reduce_cache(obj):
            return cache
        if isinstance(obj, CodeType):
            self.imports.update(imports_in_bytecode(obj))
            self.bytecode.add(class_fingerprint(obj))
        reduced = super().reducer_override(obj)
        if reduced is NotImplemented or len(reduced) < 3:  # not a function or class by value
            return reduced
        if obj.__qualname__.rpartition("<locals>.")[2].isidentifier():  # no method or lambda
            self.definitions.append(obj)
        if isinstance(obj, FunctionType):
            return reduced
        # Drop cloudpickle's tracking id, or loading in this process would overwrite the original.
        make, (*arguments, _, extra), *rest = reduced
        return make, (*arguments, None, extra), *rest


class _Unpickler(pickle.Unpickler):
    """An unpickler that imports the user's modules from a namespace."""

    def __init__(self, content: bytes, namespace: Namespace, module: ModuleType):
        super().__init__(io.BytesIO(content))
        self._namespace, self._module = namespace, module
        self.globals: list[dict[str, Any]] = []  # of the user's functions

    def find_class(self, module: str, name: str) -> Any:
        """Look up a global, and wrap cloudpickle's helpers that import or make functions."""
        found = super().find_class(self._import_name(module), name)
        if not module.startswith("cloudpickle"):
            return found
        if name == "subimport":
            return lambda imported: found(self._import_name(imported))
        if name == "_make_function":
            return lambda code, names, *rest: found(code, self._moved_globals(names), *rest)
        return found

    def _import_name(self, module: str) -> str:
        """Return the name to import `module` by: its private one if the namespace owns it."""
        if self._namespace.owns(module):
            return self._namespace.private_name(module)
        loaded = sys.modules.get(module.partition(".")[0])
        if module == "__main__" or (loaded is not None and loaded.__spec__ is None):
            raise ImportError(f"no other process can import what it uses of {module}")
        return module

    def _moved_globals(self, names: dict[str, Any]) -> dict[str, Any]:
        """Move a function's globals into the new module, so that its imports use the namespace."""
        if names.get("__name__") is not self._module.__name__:
            self.globals.append(names)
            names["__name__"] = self._module.__name__
            if self._namespace.owns(names.get("__package__") or ""):
                names["__package__"] = self._import_name(names["__package__"])
        return names


def _source_of(obj: Any) -> str:
    """Return the source of a class or function, or "" if Python no longer has it.

    `inspect` cannot find a class in a notebook, so the class is located by its methods' lines.
    """
    candidates = vars(obj).values() if isinstance(obj, type) else [obj]
    codes = [each.__code__ for each in candidates if isinstance(each, FunctionType)]
    if isinstance(obj, FunctionType) and not is_user_file(Path(codes[0].co_filename)):
        return ""  # a library made it, as pydantic does a method of `Settings`
    for code in codes:
        lines = linecache.getlines(code.co_filename)
        with contextlib.suppress(SyntaxError):
            for node in ast.walk(ast.parse("".join(lines))):
                if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == obj.__name__:
                    first = min(each.lineno for each in [node, *node.decorator_list])
                    if first <= code.co_firstlineno <= (node.end_lineno or first):
                        return textwrap.dedent("".join(lines[first - 1 : node.end_lineno]))
    try:
        return textwrap.dedent(inspect.getsource(obj)) if isinstance(obj, type) else ""
    except (OSError, TypeError, SyntaxError):
        return ""
