"""Collecting the code and data files of a user's model, for a run to store.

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

import torch

from uno_env import Rules, UnoError

from ..support.storage import file_hash
from ..support.user_code import describe_exception
from ..support.user_code.dependencies import DependencyRecorder
from ..support.user_code.files import absolute, is_user_file
from ..support.user_code.fingerprint import fingerprint
from ..support.user_code.imports import Namespace, namespace_of, plain_name, user_modules
from ..support.user_code.pickles import PYTHON_VERSION, PickledClass, pickle_class, unpickle_class
from ..support.user_code.static_imports import parse_module
from .finalize import sample_outputs
from .layers import on_cpu, seeded
from .model import Model
from .stored_code import GENERATED_FILE, PICKLE_FILE, Bundle, ModelCode, content_hash

Build = Callable[[type[Model]], Model]
_PICKLED_HEADER = """\
# {name} is kept in code/{file}, which only the Python that trained it can load.
# For another version of Python, define {name} in this file. Its definitions were:

"""


def locate_code(cls: type) -> ModelCode:
    """Return a class's origin and the text of its `model.py`, without collecting other files.

    The text is the class's file, an import if the class is in a package, or empty if it must be
    pickled.
    """
    module, name = sys.modules.get(cls.__module__), plain_name(cls.__module__)
    file = getattr(module, "__file__", None)
    if module is None or file is None:
        return ModelCode(b"", "a notebook or an interactive session", str(Path.cwd()))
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
    return ModelCode(text, str(path), str(folder))


def bundle_code(cls: type[Model], build: Build) -> ModelCode:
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
    expected, problems = _output_hash(build(cls)), []
    for attempt in attempts:
        if isinstance(attempt, Exception):
            problems.append(f"it uses something that cannot be pickled ({attempt})")
            continue
        try:
            with seeded(0):  # a module may seed torch when it is imported
                copy, outputs = _run_copy(_with_bundle(code, cls, attempt, build), cls, build)
        except (Exception, SystemExit) as error:
            problems.append(f"a copy of it {describe_exception(error.__cause__ or error)}")
            continue
        # Accept any copy of a model with unseeded noise, since two builds of it already differ.
        if expected in (None, outputs) or expected != _output_hash(build(cls)):
            return copy
        problems.append("a copy of it gives other outputs")
    raise UnoError(
        f"The run cannot keep the code of {cls.__name__}: {problems[0]}. Put the class in a file "
        "of its own that makes all that it uses, or make that in __init__."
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
    code: ModelCode, cls: type, pickle: PickledClass | None, build: Build
) -> ModelCode:
    """Import and run the model anew, and return its code with the files that it used."""
    origin, folder, name = Path(code.origin), Path(code.folder), cls.__name__
    text, entry = code.text, origin if origin.parent == folder else folder / GENERATED_FILE
    if pickle:
        listing = textwrap.indent(pickle.source, "# ")
        text = (_PICKLED_HEADER.format(name=name, file=PICKLE_FILE) + listing).encode()
        entry = entry.with_name(GENERATED_FILE)
    if loaded := namespace_of(cls.__module__):
        namespace = Namespace(loaded.folders, loaded.sources, loaded.hidden, adds_folders=True)
    else:
        namespace = Namespace([folder], adds_folders=True)
    with DependencyRecorder() as recorder:
        module = namespace.run(text, entry)
        if pickle:
            _output_hash(build(unpickle_class(pickle.content, namespace, module, entry.parent)))
        else:
            _output_hash(build(getattr(module, name)))
    namespace.read_modules(pickle.imports if pickle else ())

    sources = {file: namespace.source(file) for file in namespace.modules.values()}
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
        contents[PICKLE_FILE] = pickle.content
    bundle = Bundle(
        files=contents,
        root=str(root),
        entry=entry.relative_to(root).as_posix(),
        path=[each.relative_to(root).as_posix() for each in import_path],
        python=PYTHON_VERSION if pickle else None,
        reads={},
        digest=_hash(pickle.fingerprint if pickle else None, *names_and_contents),
        sha256=content_hash(text, contents),
        definitions=_hash(pickle.bytecode, *names_and_contents) if pickle else None,
    )
    return ModelCode(text, code.origin, code.folder, bundle=bundle)


def _run_copy(code: ModelCode, cls: type, build: Build) -> tuple[ModelCode, str | None]:
    """Write the code to a temporary folder and run the model from there, as a later process would.

    Returns:
        The code, whose bundle also lists the files that the copy opened outside that folder, and
        the hash of the copy's outputs.
    """
    file, bundle, user_folder = code.file_on_disk(), code.bundle, Path(code.folder)
    assert bundle is not None
    code = dataclasses.replace(code, file=file)
    with DependencyRecorder() as recorder:
        outputs = _output_hash(model := build(code.load(cls.__name__)))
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
        definitions, summary = _hash(bundle.definitions, *reads.values()), _output_summary(model)
        bundle = dataclasses.replace(bundle, definitions=definitions, outputs=summary)
    return dataclasses.replace(code, bundle=bundle), outputs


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
