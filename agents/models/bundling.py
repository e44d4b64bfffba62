"""Collecting the code and data files of a user's model or algorithm, for a run to store.

A class that can be imported is stored as source. Any other, such as a script's, is pickled. So is a
class that no longer matches its files, because they were edited or a script has set their globals.
"""

import ast
import contextlib
import dataclasses
import hashlib
import inspect
import os
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import torch

from uno_env import Rules, UnoError

from ..support.storage import file_hash
from ..support.user_code import describe_exception
from ..support.user_code.dependencies import DependencyRecorder
from ..support.user_code.files import absolute, is_user_file
from ..support.user_code.fingerprint import fingerprint
from ..support.user_code.imports import Namespace, namespace_of, plain_name, user_modules
from ..support.user_code.pickles import PYTHON_VERSION, PickledClass, pickle_class, unpickle_class
from ..support.user_code.state_hash import state_values
from ..support.user_code.static_imports import parse_module
from .finalize import sample_outputs
from .layers import on_cpu, seeded
from .model import Model
from .stored_code import BUNDLE_FOLDERS, Bundle, Kind, StoredCode, content_hash

T = TypeVar("T")
Build = Callable[[type[Model]], Model]
_PICKLED_HEADER = """\
# {name} is kept in {file}, which only the Python that trained it can load.
# For another version of Python, define {name} in this file. Its definitions were:

"""


def locate_code(cls: type, kind: Kind = "model") -> StoredCode:
    """Return a class's origin and the text of its main file, without collecting other files.

    The text is the class's file, an import if the class is in a package, or empty if it must be
    pickled.
    """
    module, name = sys.modules.get(cls.__module__), plain_name(cls.__module__)
    file = getattr(module, "__file__", None)
    if module is None or file is None:
        return StoredCode(b"", "a notebook or an interactive session", str(Path.cwd()), kind=kind)
    path = absolute(file)
    depth = name.count(".") + (path.stem == "__init__")  # how many packages it lies in
    folder = path.parents[min(depth, len(path.parents) - 1)]
    is_in_library = depth > 0 and not is_user_file(path)
    if not _is_importable(cls, module) or path.suffix != ".py" or is_in_library:
        text = b""
    elif depth:
        text = f"from {name} import {cls.__name__}\n".encode()
    else:
        namespace = namespace_of(cls.__module__)
        text = namespace.source(path) if namespace else path.read_bytes()
    return StoredCode(text, str(path), str(folder), kind=kind)


def bundle_code(cls: type[Model], build: Build) -> StoredCode:
    """Return the code and data from which a run can rebuild a user's model class.

    `build` makes a model from a class. Each way to store the class is tried until a loaded copy
    gives the original's outputs. If none does, a `UnoError` says why.
    """
    code = locate_code(cls)
    # The ways to store the class, best first: as source (None) or else as a pickle, then as a
    # pickle that includes all the user's modules. Pickle first, as running may change globals.
    attempts = [
        None if code.text else _pickle_or_error(cls, [cls.__module__]),
        _pickle_or_error(cls, [cls.__module__, *user_modules()]),
    ]

    def run(model_class: type[Model]) -> tuple[Model, str | None]:
        model = build(model_class)
        return model, _output_hash(model)

    _, expected = run(cls)
    copy, model = next(
        (copy, model)
        for copy, (model, outputs) in _copies(code, cls, attempts, run)
        # Accept any copy of a model with unseeded noise, since two builds of it already differ.
        if expected in (None, outputs) or expected != run(cls)[1]
    )
    if copy.bundle is None or copy.bundle.python is None:
        return copy
    bundle = dataclasses.replace(copy.bundle, outputs=_output_summary(model))
    return dataclasses.replace(copy, bundle=bundle)


def bundle_algorithm(cls: type) -> StoredCode:
    """Return the code and data from which a run can rebuild a user's algorithm class.

    An algorithm has no outputs to compare. So its source is stored only if a fresh import gives the
    class the same globals as it has. Otherwise it is pickled, with the user's modules if possible.
    """
    code = locate_code(cls, "algorithm")
    attempts: list[PickledClass | Exception | None] = [None] if code.text else []
    # A file that a spec names has just been run, so nothing has changed its values.
    expected = None if namespace_of(cls.__module__) else _values_used(cls)
    if not code.text or expected is not None:
        everything = _pickle_or_error(cls, [cls.__module__, *user_modules()])
        attempts += [everything, _pickle_or_error(cls, [cls.__module__])]
    return next(
        copy
        for copy, values in _copies(code, cls, attempts, _values_used)
        if expected in (None, values) or (copy.bundle and copy.bundle.python)
    )


def current_fingerprint(cls: type) -> str | None:
    """Hash a class with the values that it uses at this moment, or return None if that fails."""
    pickle = _pickle_or_error(cls, [cls.__module__, *user_modules()])
    return None if isinstance(pickle, Exception) else pickle.fingerprint


def _values_used(cls: type) -> str:
    """Hash the code and values that a class reaches, but for paths, which differ in a copy."""
    values = state_values(cls)
    plain = (plain_name(each) if isinstance(each, str) else each for each in values)
    return _hash(*(each for each in plain if not (isinstance(each, str) and os.path.isabs(each))))


def _copies(
    code: StoredCode,
    cls: type,
    attempts: Iterable[PickledClass | Exception | None],
    run: Callable[[Any], T],
) -> Iterator[tuple[StoredCode, T]]:
    """Yield the code of each attempt that loads, with what `run` returns for the loaded class.

    An attempt is a pickle, the error of making one, or None for the source. If the caller takes
    none of the copies, a `UnoError` says why the first failed.
    """
    problems = []
    for attempt in attempts:
        if isinstance(attempt, Exception):
            problems.append(f"it uses something that cannot be pickled ({attempt})")
            continue
        try:
            with seeded(0):  # a module may seed torch when it is imported
                copy = _run_copy(_with_bundle(code, cls, attempt, run), cls, run)
        except (Exception, SystemExit) as error:
            problems.append(f"a copy of it {describe_exception(error.__cause__ or error)}")
            continue
        yield copy
        problems.append("a copy of it gives other outputs")
    constructor = "__init__" if code.kind == "model" else "setup"
    raise UnoError(
        f"The run cannot keep the code of {cls.__name__}: {problems[0]}. Put the class in a file "
        f"of its own that makes all that it uses, or make that in {constructor}."
    )


def _is_importable(cls: type, module: ModuleType) -> bool:
    """Whether another process can get the class by importing `module`.

    It cannot if the module is a script, or if its top-level code is what started this training.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals is vars(module) and frame.f_code.co_name == "<module>":
            return False
    return cls.__module__ != "__main__" and getattr(module, cls.__name__, None) is cls


def _pickle_or_error(cls: type, by_value: list[str]) -> PickledClass | Exception:
    try:
        return pickle_class(cls, by_value)
    except Exception as error:
        return error


def _with_bundle(
    code: StoredCode, cls: type, pickle: PickledClass | None, run: Callable[[Any], object]
) -> StoredCode:
    """Import the class anew and `run` it, and return its code with the files that it used."""
    origin, folder, name = Path(code.origin), Path(code.folder), cls.__name__
    text, entry = code.text, origin if origin.parent == folder else folder / code.generated_name
    if pickle:
        listing = textwrap.indent(pickle.source, "# ")
        place = f"{BUNDLE_FOLDERS[code.kind]}/{code.pickle_name}"
        text = (_PICKLED_HEADER.format(name=name, file=place) + listing).encode()
        entry = entry.with_name(code.generated_name)
    if loaded := namespace_of(cls.__module__):
        namespace = Namespace(loaded.folders, loaded.sources, loaded.hidden, adds_folders=True)
    else:
        namespace = Namespace([folder], adds_folders=True)
    with DependencyRecorder() as recorder:
        module = namespace.run(text, entry)
        if pickle:
            run(unpickle_class(pickle.content, namespace, module, entry.parent))
        else:
            run(getattr(module, name))
    namespace.read_modules(pickle.imports if pickle else ())

    sources = {file: namespace.source(file) for file in (entry, *namespace.modules.values())}
    import_path = [each for each in namespace.folders if any(each in f.parents for f in sources)]
    data = {*map(Path, recorder.read.values()), *_named_files(sources)}
    data -= {origin, *map(Path, recorder.written)}
    nearby = [*(each.parent for each in import_path), Path.cwd()]
    files = {file: file.read_bytes() for file in data if _is_file_in(file, nearby)} | sources
    del files[entry]
    root = Path(os.path.commonpath([*import_path, *(each.parent for each in (entry, *files))]))

    contents = {file.relative_to(root).as_posix(): content for file, content in files.items()}
    names_and_contents = sorted(contents), content_hash(code.text, contents)
    if pickle:
        contents[code.pickle_name] = pickle.content
    bundle = Bundle(
        files=contents,
        root=str(root),
        entry=entry.relative_to(root).as_posix(),
        path=[each.relative_to(root).as_posix() for each in import_path],
        python=PYTHON_VERSION if pickle else None,
        reads={},
        digest=_hash(pickle.fingerprint if pickle else None, *names_and_contents),
        sha256=content_hash(b"" if pickle else text, contents),
        definitions=_hash(pickle.bytecode, *names_and_contents) if pickle else None,
    )
    return dataclasses.replace(code, text=text, bundle=bundle)


def _run_copy(code: StoredCode, cls: type, run: Callable[[Any], T]) -> tuple[StoredCode, T]:
    """Write the code to a temporary folder and `run` the class from there, like a later process.

    Returns:
        The code, whose bundle also lists the files that the copy opened outside that folder, and
        the result of `run`.
    """
    file, bundle, user_folder = code.file_on_disk(), code.bundle, Path(code.folder)
    assert bundle is not None
    code = dataclasses.replace(code, file=file)
    with DependencyRecorder() as recorder:
        result = run(code.load(cls.__name__))
    inputs = set(recorder.read.values()) - recorder.written
    reads = {
        str(path): file_hash(path)
        for path in sorted({Path(given) for given, full in recorder.read.items() if full in inputs})
        if file.parent not in absolute(path).parents
        and path.suffix != ".py"  # Python opens a source file to show a warning's line
        and _is_file_in(absolute(path), [user_folder, *user_folder.parents])
    }
    bundle = dataclasses.replace(bundle, reads=reads, digest=_hash(bundle.digest, *reads.values()))
    if bundle.definitions:
        definitions = _hash(bundle.definitions, *reads.values())
        bundle = dataclasses.replace(bundle, definitions=definitions)
    return dataclasses.replace(code, bundle=bundle), result


def _output_hash(model: Model) -> str | None:
    """Hash the model's outputs on a few deals, or return None if it fails.

    The trainer reports such a failure later.
    """
    with contextlib.suppress(UnoError), on_cpu(), seeded(0):
        return fingerprint([model.learning_rate_scale, sample_outputs(model, [Rules()])])
    return None


def _output_summary(model: Model) -> list[float] | None:
    """Reduce each output and loss of the model to a number, or return None if it fails.

    It runs in both modes, so that settings such as a dropout rate count. This may change the model.
    """
    with contextlib.suppress(UnoError), on_cpu(), seeded(0):
        parts = [*sample_outputs(model, [Rules()]), *sample_outputs(model.train(), [Rules()])]
        # Compressed, so that the logits of masked actions do not drown the others.
        flat = [each.double().flatten().nan_to_num().clamp(-1e3, 1e3).asinh() for each in parts]
        sums = [float((each * torch.arange(len(each)).cos()).sum()) for each in flat]
        return [float(model.learning_rate_scale), *sums]
    return None


def _named_files(sources: dict[Path, bytes]) -> Iterator[Path]:
    """Yield each string constant as a path beside its source, if that mentions `__file__`.

    This finds data files that a C extension opens, or that the model opens only later.
    """
    for file, text in sources.items():
        for node in ast.walk(parse_module(text)) if b"__file__" in text else ():
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield absolute(file.parent / node.value.lstrip("/"))


def _is_file_in(path: Path, folders: Iterable[Path]) -> bool:
    """Whether the path is a file under one of the folders, and in no hidden one like `.cache`."""
    below = (path.parent.relative_to(each) for each in folders if each in path.parents)
    is_visible = any(not any(part.startswith(".") for part in each.parts) for each in below)
    return is_visible and os.path.isfile(path)


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()
