"""A user's modules under private names, so that two folders may each have a `utils.py`.

Each `Namespace` is a package with a random name, and its `utils` is `uno_code_RANDOM.utils` in
`sys.modules`. Python has no hook for a name that is already imported, so the first namespace wraps
`__import__` and `import_module`. They redirect only what a namespace's own code asks for.
"""

import builtins
import contextlib
import functools
import importlib
import importlib.abc
import importlib.util
import inspect
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from .files import absolute, imports_in_source, is_installed_in, is_users

_INIT = "__init__.py"
# Shared with the whole process, even where they are editable installs.
_SHARED = {*sys.stdlib_module_names, "__main__", "uno_env", "uno_agents", "numba", "numpy", "torch"}
_namespaces: dict[str, "Namespace"] = {}
_extensions: dict[bytes, ModuleType] = {}
_displaced: dict[str, ModuleType | None] = {}


class Namespace:
    """The modules of some folders, imported apart from any others with the same names.

    `sources` holds each file as it was first read, or as given, so later edits change nothing.
    `hidden` is a file that is no module. With `adopts`, the namespace also takes any module of the
    user's that Python would find elsewhere.
    """

    def __init__(
        self,
        folders: Iterable[Path],
        sources: Mapping[Path, bytes] | None = None,
        hidden: Path | None = None,
        adopts: bool = False,
        name: str | None = None,
    ):
        self.name = name or f"uno_code_{uuid.uuid4().hex[:12]}"
        self.folders = [each for each in folders if is_users(each) or str(each) not in sys.path]
        self.sources, self.hidden, self._adopts = dict(sources or {}), hidden, adopts
        self.modules: dict[str, Path] = {}  # imported or named in an import, by their plain names
        self.entry: Path | None = None  # the file that `run` ran
        self._is_own: dict[str, bool] = {}
        self._path_seen: list[str] = []
        self._path_before: list[str] | None = None  # while `run` is running
        _redirect_imports()
        _namespaces[self.name] = self
        spec = ModuleSpec(self.name, None, is_package=True)
        sys.modules[self.name] = importlib.util.module_from_spec(spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.name, self.folders, self.sources, self.hidden)

    def run(self, text: bytes, file: Path, shown: Path | None = None) -> ModuleType:
        """Run `text` as the module in `file`. Tracebacks name `shown`, if that holds the text."""
        self.entry, self.sources[file] = file, text
        root = file.parent
        while self._has(root / _INIT) and root != root.parent:
            root = root.parent
        if root != file.parent:
            self._add(root)
        package = file.parent.relative_to(root).parts
        name = ModuleName(f"{self.name}.{file.stem.replace('.', '_')}")
        module = ModuleType(name)
        module.__file__, module.__package__ = str(file), ".".join([self.name, *package])
        if file.stem not in _SHARED:
            self.modules[file.stem] = file
        sys.modules[name] = module
        # So that another process gets the values of its globals, and need not run it again.
        cloudpickle.register_pickle_by_value(module)
        with self._taking_added_folders():
            exec(compile(text, shown or file, "exec", dont_inherit=True), vars(module))
        self.read(imports_in_source(text), ".".join(package))
        return module

    def owns(self, name: str) -> bool:
        """Whether an import of this absolute name gives a module of this namespace."""
        top = name.partition(".")[0]
        if top in _SHARED or top in _namespaces or not top:
            return False
        if sys.path != self._path_seen:
            self._follow_path()
        if top not in self._is_own:
            if self._adopts and not self._finds(top):
                self._adopt(top)
            self._is_own[top] = self._finds(top)
        return self._is_own[top]

    def read(self, names: Iterable[str], package: str = "") -> None:
        """Read these modules and all that they may import, without running any."""
        waiting = [(name, package) for name in names] + [(name, "") for name in self.modules]
        seen = {self.entry}
        while waiting:
            for name, file in self._files_for(*waiting.pop()):
                if file not in seen:
                    seen.add(file)
                    self.modules[name] = file
                    parent = name if file.name == _INIT else name.rpartition(".")[0]
                    waiting += [(each, parent) for each in imports_in_source(self.source(file))]

    def source(self, file: Path) -> bytes:
        if file not in self.sources:
            self.sources[file] = file.read_bytes()
        return self.sources[file]

    def locate(self, name: str, folders: Sequence[Path]) -> Path | None:
        """Find the file of an undotted name, or else its folder, in Python's own order."""
        endings = [f"/{_INIT}", *EXTENSION_SUFFIXES, ".py"]
        files = (folder / (name + ending) for folder in folders for ending in endings)
        plain = (folder / name for folder in folders)
        return next(filter(self._has, files), None) or next(filter(self._has_code, plain), None)

    def _files_for(self, name: str, package: str) -> Iterator[tuple[str, Path]]:
        """Yield the modules that importing `name` runs: its packages, and then itself."""
        plain = name.lstrip(".")
        if level := len(name) - len(plain):
            parents = package.split(".") if package else []
            plain = ".".join([*parents[: len(parents) + 1 - level], plain])
        elif not self.owns(name):
            return
        parts, folders = plain.split("."), self.folders
        for count, part in enumerate(parts, 1):
            if not part or (found := self.locate(part, folders)) is None:
                return
            if self._has(found):
                yield ".".join(parts[:count]), found
            folders = [found.parent if found.name == _INIT else found]

    def _has(self, file: Path) -> bool:
        return file != self.hidden and (file in self.sources or file.is_file())

    def _has_code(self, folder: Path) -> bool:
        return self._has_read_in(folder) or any(folder.rglob("*.py"))

    def _has_read_in(self, folder: Path) -> bool:
        return any(folder in file.parents for file in self.sources)

    def _finds(self, top: str) -> bool:
        found = self.locate(top, self.folders)
        if found is None or any(is_installed_in(folder, top) for folder in self.folders):
            return False
        if self._has(found) or self._has_read_in(found):
            return True
        # As in Python, a folder without `__init__.py` gives way to any other module.
        spec = _usual_spec(top)
        return spec is None or spec.origin is None

    def _adopt(self, top: str) -> None:
        if spec := _usual_spec(top):
            places = spec.submodule_search_locations or [spec.origin or ""]
            for place in map(Path, places):
                if place.is_absolute() and is_users(place):
                    self._add(place.parent.resolve())

    def _add(self, folder: Path) -> None:
        if folder not in self.folders:
            self.folders.append(folder)
            self._is_own.clear()

    def _follow_path(self) -> None:
        """Take the folders that the user's code has put on `sys.path`."""
        self._path_seen, before = list(sys.path), self._path_before
        for entry in self._path_seen:
            folder = absolute(entry)
            is_new = before is not None and entry not in before
            if is_users(folder) and (is_new or any(f in folder.parents for f in self.folders[:1])):
                self._add(folder)

    @contextlib.contextmanager
    def _taking_added_folders(self) -> Iterator[None]:
        """Folders that are added to `sys.path` inside end up in this namespace alone."""
        self._path_before = before = list(sys.path)
        try:
            yield
        finally:
            self._follow_path()
            self._path_before = None
            sys.path[:] = [e for e in sys.path if e in before or _holds_libraries(absolute(e))]
            _restore_displaced()


class ModuleName(str):
    """A private module's name. Its pickle brings the namespace, so any process can import it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _name_in, (namespace_of(self), plain_name(self))


def namespace_of(module_name: object) -> Namespace | None:
    return _namespaces.get(module_name.partition(".")[0]) if isinstance(module_name, str) else None


def plain_name(module_name: str) -> str:
    """Return the name by which the user's code imports a module."""
    return module_name.partition(".")[2] if namespace_of(module_name) else module_name


def users_modules() -> dict[str, Path]:
    """Return the files of the user's modules that this process has loaded, or may import lazily."""
    files = {name: vars(module).get("__file__") for name, module in _loaded_modules()}
    shared = {
        name: Path(file)
        for name, file in files.items()
        if file and name.partition(".")[0] not in (*_SHARED, *_namespaces)
    }
    private = {
        f"{each.name}.{name}": file
        for each in _namespaces.values()
        for name, file in each.modules.items()
    }
    return {name: file for name, file in shared.items() if is_users(file)} | private


def _loaded_modules() -> Iterator[tuple[str, ModuleType]]:
    return (each for each in list(sys.modules.items()) if type(each[1]) is ModuleType)


def _reopen(name: str, *arguments: Any) -> Namespace:
    folders, sources, hidden = arguments
    return _namespaces.get(name) or Namespace(folders, sources, hidden, name=name)


def _name_in(namespace: Namespace, name: str) -> str:
    return f"{namespace.name}.{name}"


def _holds_libraries(folder: Path) -> bool:
    return not is_users(folder) or any(folder.glob("*.dist-info"))


def _usual_spec(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except ValueError:  # a module in `sys.modules` that no import made
        return None


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (namespace := namespace_of(fullname)) is None:
            return None
        parent, _, name = fullname.rpartition(".")
        folders = namespace.folders if parent == namespace.name else [*map(Path, path or ())]
        if (found := namespace.locate(name, folders)) is None:
            return None
        if found.name == name:  # a package without `__init__.py`
            spec = ModuleSpec(fullname, _Loader(fullname, str(found)), is_package=True)
            spec.submodule_search_locations = [str(folder / name) for folder in folders]
            return spec
        loader = _Loader(fullname, str(found))
        return importlib.util.spec_from_file_location(fullname, found, loader=loader)


class _Loader(SourceFileLoader):
    """Runs a namespace's own copy of a source. A `.pyc` can miss an edit in the same second."""

    def exec_module(self, module: ModuleType) -> None:
        namespace, file = namespace_of(self.name), Path(self.path)
        assert namespace is not None
        module.__name__ = ModuleName(self.name)
        if not file.suffix:
            return
        namespace.modules[plain_name(self.name)], text = file, namespace.source(file)
        if file.suffix == ".py":
            exec(compile(text, file, "exec", dont_inherit=True), vars(module))
        else:
            sys.modules[self.name] = _extension(plain_name(self.name), file, text)


def _extension(name: str, file: Path, content: bytes) -> ModuleType:
    """Load a compiled module once for the whole process, since many refuse a second time."""
    if content not in _extensions:
        module = sys.modules.get(name)
        loaded = getattr(module, "__file__", None)
        if module is None or loaded is None or Path(loaded).read_bytes() != content:
            spec = importlib.util.spec_from_file_location(name, file)
            assert spec is not None
            assert spec.loader is not None
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        _extensions[content] = module
    return _extensions[content]


@functools.cache
def _redirect_imports() -> None:
    usual_import, usual_import_module = builtins.__import__, importlib.import_module

    def import_module(name: str, package: str | None = None) -> ModuleType:
        _restore_displaced()
        name = importlib.util.resolve_name(name, package) if package else name
        namespace = _calling_namespace()
        is_private = namespace is not None and namespace.owns(name)
        return usual_import_module(_name_in(namespace, name) if namespace and is_private else name)

    def __import__(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        _restore_displaced()
        # C code such as pickle's passes a list, and an import statement never does.
        is_statement = isinstance(globals, dict) and not isinstance(fromlist, list)
        namespace = namespace_of(globals.get("__name__")) if is_statement else _calling_namespace()
        if level or namespace is None or not namespace.owns(name):
            return usual_import(name, globals, locals, fromlist, level)
        usual_import(private := _name_in(namespace, name), globals, locals, fromlist)
        if (
            not is_statement
        ):  # pickle then looks the plain name up, so lend it until the next import
            _displaced[name], sys.modules[name] = sys.modules.get(name), sys.modules[private]
        return sys.modules[private if fromlist else _name_in(namespace, name.partition(".")[0])]

    builtins.__import__, importlib.import_module = __import__, import_module
    sys.meta_path.insert(0, _Finder())


def _calling_namespace() -> Namespace | None:
    """Return the namespace of the nearest caller that has one."""
    frame = inspect.currentframe()
    while frame is not None:
        if namespace := namespace_of(frame.f_globals.get("__name__")):
            return namespace
        frame = frame.f_back
    return None


def _restore_displaced() -> None:
    while _displaced:
        name, module = _displaced.popitem()
        if module is None:
            sys.modules.pop(name, None)
        else:
            sys.modules[name] = module
