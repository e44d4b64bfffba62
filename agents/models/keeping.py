"""Collect the code and data that a run stores of a user's model, and check the stored copy.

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
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType

import torch

from uno_env import Rules, UnoError

from ..support.storage import file_hash
from ..support.user_code import raised
from ..support.user_code.files import Opened, absolute, is_users, parsed
from ..support.user_code.fingerprint import fingerprint
from ..support.user_code.imports import Namespace, namespace_of, plain_name, users_modules
from ..support.user_code.pickles import PYTHON, Pickled, pickled, unpickled
from .completion import sample_outputs
from .layers import on_cpu, seeded
from .model import Model
from .source import NO_FILE, PICKLE_FILE, Code, Kept, content_hash

Build = Callable[[type[Model]], Model]
_PICKLED_HEADER = """\
# {name} is kept in code/{file}, which only the Python that trained it can load.
# For another version of Python, define {name} in this file. Its definitions were:

"""


def code_of(kind: type) -> Code:
    """Return a class's origin and the text of its `model.py`, without collecting other files.

    The text is the class's file, an import if the class is in a package, or empty if it must be
    pickled.
    """
    module, name = sys.modules.get(kind.__module__), plain_name(kind.__module__)
    file = getattr(module, "__file__", None)
    if module is None or file is None:
        return Code(b"", "a notebook or an interactive session", str(Path.cwd()))
    path = absolute(file)
    depth = name.count(".") + (path.stem == "__init__")
    folder = path.parents[min(depth, len(path.parents) - 1)]
    if not _is_importable(kind, module) or path.suffix != ".py" or (depth and not is_users(path)):
        text = b""
    elif depth:
        text = f"from {name} import {kind.__name__}\n".encode()
    else:
        namespace = namespace_of(kind.__module__)
        text = namespace.source(path) if namespace else path.read_bytes()
    return Code(text, str(path), str(folder))


def kept_code(kind: type[Model], build: Build) -> Code:
    """Return the code and data from which a run can rebuild the model class `kind`.

    `build` makes a model from a class. Each way to store the class is tried until a loaded copy
    gives the original's outputs. If none does, a `UnoError` says why.
    """
    code = code_of(kind)
    attempts = [*_attempts(kind, code)]  # before the model runs, which may change its globals
    expected, problems = _output_hash(build(kind)), []
    for attempt in attempts:
        if isinstance(attempt, Exception):
            problems.append(f"it uses something that cannot be pickled ({attempt})")
            continue
        try:
            with seeded(0):  # a module may seed torch when it is imported
                copy, behavior = _run_copy(_collect_files(kind, code, attempt, build), kind, build)
        except (Exception, SystemExit) as error:
            problems.append(f"a copy of it {raised(error.__cause__ or error)}")
            continue
        # Accept any copy of a model with unseeded noise, since two builds of it already differ.
        if expected in (None, behavior) or expected != _output_hash(build(kind)):
            return copy
        problems.append("a copy of it gives other outputs")
    raise UnoError(
        f"The run cannot keep the code of {kind.__name__}: {problems[0]}. Put the class in a file "
        "of its own that makes all that it uses, or make that in __init__."
    )


def _is_importable(kind: type, module: ModuleType) -> bool:
    """Whether another process can get the class by importing `module`.

    It cannot if the module is a script, or if its top-level code is what started this training.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals is vars(module) and frame.f_code.co_name == "<module>":
            return False
        frame = frame.f_back
    return kind.__module__ != "__main__" and getattr(module, kind.__name__, None) is kind


def _attempts(kind: type, code: Code) -> Iterator[Pickled | Exception | None]:
    """Yield the ways to store a class, best first. None means as source.

    The others are pickles, or the errors that pickling raised. The last pickle holds all of the
    user's modules by value.
    """
    own = [kind.__module__]
    yield None if code.text else _pickle_or_error(kind, own)
    yield _pickle_or_error(kind, [*own, *users_modules()])


def _pickle_or_error(kind: type, by_value: list[str]) -> Pickled | Exception:
    try:
        return pickled(kind, by_value)
    except Exception as error:
        return error


def _collect_files(kind: type, code: Code, pickle: Pickled | None, build: Build) -> Code:
    """Rebuild and run the model, and return its code with the files that it imports or opens."""
    origin, folder, name = Path(code.origin), Path(code.folder), kind.__name__
    text, entry = code.text, origin if origin.parent == folder else folder / NO_FILE
    if pickle:
        listing = textwrap.indent(pickle.source, "# ")
        text = (_PICKLED_HEADER.format(name=name, file=PICKLE_FILE) + listing).encode()
        entry = entry.with_name(NO_FILE)
    if loaded := namespace_of(kind.__module__):
        namespace = Namespace(loaded.folders, loaded.sources, loaded.hidden, adopts=True)
    else:
        namespace = Namespace([folder], adopts=True)
    with Opened() as opened:
        module = namespace.run(text, entry)
        if pickle:
            _output_hash(build(unpickled(pickle.content, namespace, module, entry.parent)))
        else:
            _output_hash(build(getattr(module, name)))
    namespace.read(pickle.imports if pickle else ())

    sources = {file: namespace.source(file) for file in namespace.modules.values()}
    used = [each for each in namespace.folders if any(each in file.parents for file in sources)]
    data = {*map(absolute, opened.read), *_named_files(sources)} - opened.written - {origin}
    near = [*(each.parent for each in used), Path.cwd()]
    files = {file: file.read_bytes() for file in data if _lies_in(file, near)} | sources
    del files[entry]
    root = Path(os.path.commonpath([*used, *(each.parent for each in (entry, *files))]))

    def within(path: Path) -> str:
        return path.relative_to(root).as_posix()

    contents = {within(file): content for file, content in files.items()}
    named = sorted(contents)
    digest = _hash([pickle and pickle.fingerprint, named, content_hash(code.text, contents)])
    definitions = None
    if pickle:
        definitions = _hash([pickle.bytecode, named, content_hash(code.text, contents)])
        contents[PICKLE_FILE] = pickle.content
    python, path = PYTHON if pickle else None, [*map(within, used)]
    sha256 = content_hash(text, contents)
    kept = Kept(contents, str(root), within(entry), path, python, {}, digest, sha256, definitions)
    return Code(text, code.origin, code.folder, None, kept)


def _run_copy(code: Code, kind: type, build: Build) -> tuple[Code, str | None]:
    """Load and run a stored copy of the model, as a later process would.

    Returns the code with its `kept` completed, and the hash of the copy's outputs.
    """
    code = code.on_disk()
    assert code.file is not None
    assert code.kept is not None
    with Opened() as opened:
        behavior = _output_hash(model := build(code.load(kind.__name__)))
    reads = {
        str(path): file_hash(path)
        for path in sorted(opened.read)
        if code.file.parent not in absolute(path).parents
        and path.suffix != ".py"  # Python opens a source file to show a warning's line
        and _lies_in(absolute(path), [Path(code.folder), *Path(code.folder).parents])
    }
    digest = _hash([code.kept.digest, *reads.values()])
    kept = dataclasses.replace(code.kept, reads=reads, digest=digest)
    if kept.definitions:
        definitions = _hash([kept.definitions, *reads.values()])
        kept = dataclasses.replace(kept, definitions=definitions, outputs=_output_summary(model))
    return dataclasses.replace(code, kept=kept), behavior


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
    """Yield the files that string constants name beside a source that mentions `__file__`.

    `Opened` misses these if a C extension opens them, or if they are opened only later.
    """
    for file, text in sources.items():
        for node in ast.walk(parsed(text)) if b"__file__" in text else ():
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                named = absolute(file.parent / node.value.lstrip("/"))
                if os.path.isfile(named):
                    yield named


def _lies_in(file: Path, folders: Iterable[Path]) -> bool:
    """Whether the file is under one of the folders, and not in a hidden one such as `.cache`."""
    below = (file.parent.relative_to(each) for each in folders if each in file.parents)
    return any(not any(part.startswith(".") for part in each.parts) for each in below)


def _hash(parts: list[object]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
