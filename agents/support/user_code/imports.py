"""Import a user's modules under private names, so that two folders may each have a `utils.py`.

Each `Namespace` is a package with a random name. Its module with the plain name `utils` has the
private name `uno_code_RANDOM.utils` in `sys.modules`. Python has no import hook for a name that is
already imported, so creating the first namespace wraps `__import__` and `import_module`. The
wrappers redirect only the imports that a namespace's own code makes.
"""

import builtins
import contextlib
import functools
import importlib
import importlib.abc
import importlib.util
import inspect
import sys
import traceback
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from .files import absolute, is_installed_in, is_user_file
from .static_imports import imports_in_source

_INIT = "__init__.py"
# Modules that are never private to a namespace, even where they are editable installs.
_SHARED = {*sys.stdlib_module_names, "__main__", "uno_env", "uno_agents", "numba", "numpy", "torch"}
_namespaces: dict[str, "Namespace"] = {}
_extensions: dict[bytes, ModuleType] = {}  # the loaded C extensions, by their file's content
# What `sys.modules` held under the plain names that point at private modules until the next import.
_displaced: dict[str, ModuleType | None] = {}


class Namespace:
    """A private package of the modules in `folders`, isolated from others of the same names.

    Args:
        folders: Where modules are looked for, like `sys.path`.
        sources: File contents to use in place of those on disk. Any other file is added when it is
            first read, so later edits change nothing.
        hidden: A file that imports must not find.
        adds_folders: Whether to add the folder of each user's module that Python finds elsewhere.
        name: The package's name, random by default.
    """

    def __init__(
        self,
        folders: Iterable[Path],
        sources: Mapping[Path, bytes] | None = None,
        hidden: Path | None = None,
        adds_folders: bool = False,
        name: str | None = None,
    ):
        self.name = name or f"uno_code_{uuid.uuid4().hex[:12]}"
        # A folder of libraries that Python searches anyway must not be imported a second time.
        self.folders = [each for each in folders if is_user_file(each) or str(each) not in sys.path]
        self.sources, self.hidden = dict(sources or {}), hidden
        self._adds_folders = adds_folders
        self.modules: dict[str, Path] = {}  # plain name -> file, also of those only read
        self.entry: Path | None = None  # the file that `run` ran
        self._is_own: dict[str, bool] = {}  # the cache of `owns`
        self._path_seen: list[str] = []  # `sys.path` when its folders were last added
        self._path_before: list[str] | None = None  # `sys.path` as `run` found it, while it runs
        _redirect_imports()
        _namespaces[self.name] = self
        spec = ModuleSpec(self.name, None, is_package=True)
        sys.modules[self.name] = importlib.util.module_from_spec(spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_namespace, (self.name, self.folders, self.sources, self.hidden)

    def run(self, text: bytes, file: Path, shown: Path | None = None) -> ModuleType:
        """Execute the source `text` as if it were the file `file`, and return the module.

        Tracebacks name `shown` if it is given, for a text that is really stored there.
        """
        self.entry, self.sources[file] = file, text
        root = file.parent  # becomes the folder above the file's outermost package
        while self._has_file(root / _INIT) and root != root.parent:
            root = root.parent
        if root != file.parent:
            self._add_folder(root)
        package = file.parent.relative_to(root).parts
        name = ModuleName(self.private_name(file.stem.replace(".", "_")))
        module = ModuleType(name)
        module.__file__, module.__package__ = str(file), ".".join([self.name, *package])
        if file.stem not in _SHARED:
            self.modules[file.stem] = file
        sys.modules[name] = module
        # Pickle by value, so that another process gets the globals without rerunning the module.
        cloudpickle.register_pickle_by_value(module)
        with self._capturing_sys_path():
            exec(compile(text, shown or file, "exec", dont_inherit=True), vars(module))
        self.read_modules(imports_in_source(text), ".".join(package))
        return module

    def private_name(self, name: str) -> str:
        """Return the key in `sys.modules` of the module with this plain name."""
        return f"{self.name}.{name}"

    def owns(self, name: str) -> bool:
        """Whether an import of this absolute name gives a module of this namespace."""
        top = name.partition(".")[0]
        if top in _SHARED or top in _namespaces or not top:
            return False
        if sys.path != self._path_seen:
            self._add_from_sys_path()
        if top not in self._is_own:
            if self._adds_folders and not self._has_module(top):
                self._add_folder_of(top)
            self._is_own[top] = self._has_module(top)
        return self._is_own[top]

    def read_modules(self, names: Iterable[str], package: str = "") -> None:
        """Add the named modules and all that they may import to `sources`, without running any.

        Relative names are resolved against `package`.
        """
        stack = [(name, package) for name in names] + [(name, "") for name in self.modules]
        seen = {self.entry}
        while stack:
            for name, file in self._files_for(*stack.pop()):
                if file not in seen:
                    seen.add(file)
                    self.modules[name] = file
                    parent = name if file.name == _INIT else name.rpartition(".")[0]
                    stack += [(each, parent) for each in imports_in_source(self.source(file))]

    def source(self, file: Path) -> bytes:
        """Return a file's content as this namespace first read it."""
        if file not in self.sources:
            self.sources[file] = file.read_bytes()
        return self.sources[file]

    def locate(self, name: str, folders: Sequence[Path]) -> Path | None:
        """Return the file of the undotted module `name` in `folders`, in Python's search order.

        A package without `__init__.py` gives its folder, and a missing module gives None.
        """
        endings = [f"/{_INIT}", *EXTENSION_SUFFIXES, ".py"]
        files = (folder / (name + ending) for folder in folders for ending in endings)
        packages = filter(self._has_code, (folder / name for folder in folders))
        return next(filter(self._has_file, files), None) or next(packages, None)

    def _files_for(self, name: str, package: str) -> Iterator[tuple[str, Path]]:
        """Yield the plain name and file of each package above the module `name`, then its own."""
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
            if self._has_file(found):
                yield ".".join(parts[:count]), found
            folders = [found.parent if found.name == _INIT else found]

    def _has_file(self, file: Path) -> bool:
        return file != self.hidden and (file in self.sources or file.is_file())

    def _has_code(self, folder: Path) -> bool:
        return self._has_source_in(folder) or any(folder.rglob("*.py"))

    def _has_source_in(self, folder: Path) -> bool:
        return any(folder in file.parents for file in self.sources)

    def _has_module(self, top: str) -> bool:
        """Whether the top-level module `top` is the user's own code in one of `folders`."""
        found = self.locate(top, self.folders)
        if found is None or any(is_installed_in(folder, top) for folder in self.folders):
            return False
        if self._has_file(found) or self._has_source_in(found):
            return True
        # As in Python, a folder without `__init__.py` gives way to any other module.
        spec = _ordinary_spec(top)
        return spec is None or spec.origin is None

    def _add_folder_of(self, top: str) -> None:
        """Add the folder in which Python finds the top-level module `top`, if it is the user's."""
        if spec := _ordinary_spec(top):
            places = spec.submodule_search_locations or [spec.origin or ""]
            for place in map(Path, places):
                if place.is_absolute() and is_user_file(place):
                    self._add_folder(place.parent.resolve())

    def _add_folder(self, folder: Path) -> None:
        if folder not in self.folders:
            self.folders.append(folder)
            self._is_own.clear()

    def _add_from_sys_path(self) -> None:
        """Add the user's folders on `sys.path` that `run` put there, or that lie in our first."""
        self._path_seen, before = list(sys.path), self._path_before
        for entry in self._path_seen:
            folder = absolute(entry)
            is_new = before is not None and entry not in before
            is_in_first = any(first in folder.parents for first in self.folders[:1])
            if is_user_file(folder) and (is_new or is_in_first):
                self._add_folder(folder)

    @contextlib.contextmanager
    def _capturing_sys_path(self) -> Iterator[None]:
        """Move the folders that the block adds to `sys.path` into this namespace.

        Folders of installed libraries stay on `sys.path`.
        """
        self._path_before = before = list(sys.path)
        try:
            yield
        finally:
            self._add_from_sys_path()
            self._path_before = None
            sys.path[:] = [e for e in sys.path if e in before or _holds_libraries(absolute(e))]
            _restore_displaced()


class ModuleName(str):
    """A module's private name, which pickles with its namespace so any process can import it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Namespace.private_name, (namespace_of(self), plain_name(self))


def namespace_of(module_name: object) -> Namespace | None:
    """Return the namespace that a private module name belongs to, or None for any other name."""
    return _namespaces.get(module_name.partition(".")[0]) if isinstance(module_name, str) else None


def plain_name(module_name: str) -> str:
    """Return the name by which the user imports a module: `uno_code_RANDOM.utils` gives `utils`."""
    return module_name.partition(".")[2] if namespace_of(module_name) else module_name


def user_modules() -> dict[str, Path]:
    """Return the files of the user's modules that this process has loaded, or may import lazily."""
    modules = {}
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleType and name.partition(".")[0] not in _SHARED:
            file = vars(module).get("__file__")
            if file and not namespace_of(name) and is_user_file(Path(file)):
                modules[name] = Path(file)
    for namespace in _namespaces.values():
        modules |= {namespace.private_name(name): file for name, file in namespace.modules.items()}
    return modules


def _unpickle_namespace(
    name: str, folders: list[Path], sources: dict[Path, bytes], hidden: Path | None
) -> Namespace:
    """Return this process's namespace of that name, or create it."""
    return _namespaces.get(name) or Namespace(folders, sources, hidden, name=name)


def _holds_libraries(folder: Path) -> bool:
    return not is_user_file(folder) or any(folder.glob("*.dist-info"))


def _ordinary_spec(name: str) -> ModuleSpec | None:
    """Return the spec that an ordinary import of `name` finds, or None."""
    try:
        return importlib.util.find_spec(name)
    except ValueError:  # a module in `sys.modules` that no import made
        return None


class _Finder(importlib.abc.MetaPathFinder):
    """Finds the modules that have private names, in their namespace's folders."""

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
    """Runs a module from its namespace's `sources`.

    It uses no `.pyc`, which can miss an edit made in the same second.
    """

    def exec_module(self, module: ModuleType) -> None:
        namespace, file = namespace_of(self.name), Path(self.path)
        assert namespace is not None
        module.__name__ = ModuleName(self.name)
        if not file.suffix:  # a package without `__init__.py`
            return
        namespace.modules[plain_name(self.name)], text = file, namespace.source(file)
        if file.suffix == ".py":
            exec(compile(text, file, "exec", dont_inherit=True), vars(module))
        else:
            sys.modules[self.name] = _extension(plain_name(self.name), file, text)


def _extension(name: str, file: Path, content: bytes) -> ModuleType:
    """Load a C extension once for the whole process, since many fail when loaded twice."""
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
    """Wrap `__import__` and `import_module`, once, to give a namespace's code its own modules."""
    usual_import, usual_import_module = builtins.__import__, importlib.import_module

    def import_module(name: str, package: str | None = None) -> ModuleType:
        _restore_displaced()
        name = importlib.util.resolve_name(name, package) if package else name
        namespace = _calling_namespace()
        if namespace is not None and namespace.owns(name):
            name = namespace.private_name(name)
        return usual_import_module(name)

    def __import__(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        _restore_displaced()
        # C code such as pickle's passes a list as `fromlist`. An import statement never does.
        is_statement = isinstance(globals, dict) and not isinstance(fromlist, list)
        namespace = namespace_of(globals.get("__name__")) if is_statement else _calling_namespace()
        if level or namespace is None or not namespace.owns(name):
            module = usual_import(name, globals, locals, fromlist, level)
            # Only after the user's own statement: C code imports torch while it is half made.
            if namespace and is_statement and not level and name.partition(".")[0] == "torch":
                _alias_safe_globals()
            return module
        usual_import(private := namespace.private_name(name), globals, locals, fromlist)
        if not is_statement:
            # Pickle then looks up the plain name in `sys.modules`. Alias it until the next import.
            _displaced[name], sys.modules[name] = sys.modules.get(name), sys.modules[private]
        return sys.modules[private if fromlist else namespace.private_name(name.partition(".")[0])]

    builtins.__import__, importlib.import_module = __import__, import_module
    sys.meta_path.insert(0, _Finder())


@functools.cache
def _alias_safe_globals() -> None:
    """Make `torch.load` know by their plain names the classes that its caller's namespace allowed.

    Torch matches its allow-list by name, and a file names `model.Net` without a private prefix.
    The names hold for one call only, or two players' `model.Net` would collide.
    """
    torch: Any = sys.modules["torch"]
    usual_load = torch.load

    @functools.wraps(usual_load)
    def load(*arguments: Any, **keywords: Any) -> Any:
        caller = _calling_namespace()
        aliases = [
            (each, f"{plain_name(each.__module__)}.{each.__qualname__}")
            for each in torch.serialization.get_safe_globals()
            if caller and namespace_of(getattr(each, "__module__", None)) is caller
        ]
        with torch.serialization.safe_globals(aliases):
            return usual_load(*arguments, **keywords)

    torch.load = load


def _calling_namespace() -> Namespace | None:
    """Return the namespace of the innermost frame on the call stack that belongs to one."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if namespace := namespace_of(frame.f_globals.get("__name__")):
            return namespace
    return None


def _restore_displaced() -> None:
    """Put back the entries of `sys.modules` that were replaced for pickle's lookup."""
    while _displaced:
        name, module = _displaced.popitem()
        if module is None:
            sys.modules.pop(name, None)
        else:
            sys.modules[name] = module
