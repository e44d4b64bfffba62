"""Writing, reading and loading the stored copy of a user's class: a model or an algorithm.

The copy is a *main file* and a *bundle*, which is a folder of the modules and data files that it
uses: `model.py` and `code/`, or `algorithm.py` and `algorithm_code/`. `bundling` makes it.
"""

import atexit
import hashlib
import math
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, TypeAdapter

from uno_env import UnoError
from uno_env.support.files import write_atomically

from ..support.run_files import ALGORITHM_FILE, ALGORITHM_FOLDER, CODE_FILE, CODE_FOLDER
from ..support.storage import MissingFileError, file_hash
from ..support.user_code import as_uno_error, get_name
from ..support.user_code.files import absolute
from ..support.user_code.imports import Namespace
from ..support.user_code.pickles import PYTHON_VERSION, unpickle_class
from ..support.user_code.static_imports import parse_module

Kind = Literal["model", "algorithm"]
_MAIN_FILES = {"model": CODE_FILE, "algorithm": ALGORITHM_FILE}
BUNDLE_FOLDERS = {"model": CODE_FOLDER, "algorithm": ALGORITHM_FOLDER}


def _checked_relative(name: str) -> str:
    """Return a stored relative path, or raise `ValueError` if it leads out of the bundle."""
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError(f"{name} is not in {CODE_FOLDER}/")
    return name


_RelativePath = Annotated[str, AfterValidator(_checked_relative)]


@dataclass(frozen=True)
class Bundle:
    """The contents of a folder such as `code/`: a partial copy of the user's folder `root`.

    The paths in `files`, `entry` and `path` are relative to that folder. The fields' names are keys
    in checkpoints and in `run.json`.
    """

    files: dict[str, bytes]  # path -> content
    root: str
    entry: _RelativePath  # the `__file__` that the main file has when it runs
    path: list[_RelativePath]  # the folders in which its imports are looked for, like `sys.path`
    python: str | None  # the version that pickled the class, if it is pickled
    reads: dict[str, str]  # path -> hash, of the files that the class opens outside the folder
    digest: str  # identifies the class: unlike a pickle's bytes, it is the same in every process
    sha256: str  # the `content_hash` when the run began, to detect edits
    # For a pickled class: `digest` without the pickled values, and a summary of the first outputs.
    definitions: str | None = None
    outputs: list[float] | None = None


@dataclass(frozen=True)
class StoredCode:
    """The code of a user's class, which can be written to a run's folder and loaded."""

    text: bytes  # the content of the main file
    origin: str  # the file that the class came from, or where else it was defined
    folder: str  # the user's folder in which its imports were found
    file: Path | None = None  # the path of the main file, once it is written
    bundle: Bundle | None = None  # None before training starts, and in a checkpoint of format 1
    kind: Kind = "model"

    @property
    def pickle_name(self) -> str:
        """The name in the bundle of the class's pickle, if it has one."""
        return f"__{self.kind}__.pickle"

    @property
    def generated_name(self) -> str:
        """The name under which a generated main file runs, so that it shadows no user's module."""
        return f"__{self.kind}__.py"

    @property
    def is_edited(self) -> bool:
        """Whether the files differ from those that the run began with."""
        bundle = self.bundle
        if bundle is None:
            return False
        return bundle.sha256 != content_hash(b"" if bundle.python else self.text, bundle.files)

    @property
    def is_original(self) -> bool:
        """Whether this is all the code that the run began with, and nothing overrides a pickle."""
        if self.bundle is None or self.is_edited:
            return False
        return self.bundle.python is None or not parse_module(self.text).body

    def is_same_as(self, stored: "StoredCode") -> bool:
        """Whether this freshly bundled code defines the same class as a run's `stored` code."""
        new, old = self.bundle, stored.bundle
        assert new is not None
        if old is None:  # format 1 can be compared only where it copied a file
            is_copy = new.python is None and Path(new.entry).name != self.generated_name
            return not is_copy or self.text == stored.text
        if old.python not in (None, PYTHON_VERSION):  # bytecode differs between versions
            return self.text == stored.text
        if new.digest == old.digest:
            return True
        # A pickle holds whole objects, such as a script's arguments, of which the model may read
        # only a part. So two pickles also match if they have the same definitions and outputs.
        if new.definitions != old.definitions or not new.outputs or not old.outputs:
            return False
        return len(new.outputs) == len(old.outputs) and all(
            math.isclose(*pair, rel_tol=1e-3, abs_tol=1e-5)  # processors round differently
            for pair in zip(new.outputs, old.outputs, strict=True)
        )

    def metadata(self) -> dict[str, Any]:
        """Describe the code for a checkpoint or `run.json`, without the files' contents."""
        bundle = vars(self.bundle) | {"files": sorted(self.bundle.files)} if self.bundle else {}
        return {"origin": self.origin, "folder": self.folder, **bundle}

    @classmethod
    def from_metadata(
        cls, metadata: Mapping[str, Any], name: str, file: Path, kind: Kind = "model"
    ) -> "StoredCode":
        """Read the code of the class `name`, whose main file is `file`, without running it."""

        def read(path: Path, role: str) -> bytes:
            try:
                return path.read_bytes()
            except OSError as error:
                raise MissingFileError(
                    f"Cannot read {path}, which {role} the {kind} {name}: {error.strerror}. "
                    "Copy it there from the run's folder."
                ) from None

        text, folder, bundle = read(file, "defines"), file.with_name(BUNDLE_FOLDERS[kind]), None
        if "files" in metadata:
            paths = map(_checked_relative, metadata["files"])
            files = {each: read(folder / each, "belongs to") for each in paths}
            bundle = TypeAdapter(Bundle).validate_python({**metadata, "files": files})
        return cls(text, str(metadata["origin"]), str(metadata["folder"]), file, bundle, kind)

    def write(self, folder: Path) -> None:
        """Write the main file and the bundle into a run's folder, leaving existing files alone."""
        files = {folder / _MAIN_FILES[self.kind]: self.text}
        if self.bundle:
            root = folder / BUNDLE_FOLDERS[self.kind]
            files |= {root / name: each for name, each in self.bundle.files.items()}
            if b"__file__" in self.text:  # the class may list its folder, or write there
                (root / self.bundle.entry).parent.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, content)

    def file_on_disk(self) -> Path:
        """Return the path of the main file, in a temporary copy of the code if it is not written.

        The copy is removed when the process exits.
        """
        if self.file is not None and self.file.is_file():
            return self.file
        folder = Path(tempfile.mkdtemp(prefix="uno-code-")).resolve()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        self.write(folder)
        return folder / _MAIN_FILES[self.kind]

    def refusal(self, name: str) -> UnoError:
        """Return the error for loading the class `name` without the user's trust."""
        files = str(self.file)
        if self.file and self.bundle and self.bundle.files:
            files += f" and {self.file.with_name(BUNDLE_FOLDERS[self.kind])}"
        return UnoError(
            f"Loading the {self.kind} {name} would run the code in {files}, which came from "
            f"{self.origin}. Read it, and if you trust it, pass --trust-code "
            "(trust_code=True in Python)."
        )

    def load(self, name: str) -> Any:
        """Run the code, and return its class `name`. The caller checks that the code is trusted."""
        place = f"in {BUNDLE_FOLDERS[self.kind]}/ beside it" if self.bundle else "beside it"
        with as_uno_error(str(self.file), f". Install what it imports, or put that {place}."):
            return self._load(name, self.bundle) if self.bundle else self._load_format_1(name)

    def _load(self, name: str, bundle: Bundle) -> Any:
        file = self.file_on_disk()
        folder = file.parent.resolve() / BUNDLE_FOLDERS[self.kind]
        _check_reads(bundle, f"{self.kind} {name}", folder)
        sources = {folder / key: text for key, text in bundle.files.items() if key.endswith(".py")}
        namespace = Namespace([folder / each for each in bundle.path], sources)
        module = namespace.run(self.text, folder / bundle.entry, file.resolve())
        if bundle.python is None or hasattr(module, name):
            return get_name(module, name, file)
        if bundle.python != PYTHON_VERSION:
            raise UnoError(
                f"The {self.kind} {name} is kept as a pickle of Python {bundle.python}, and this "
                f"is Python {PYTHON_VERSION}. Use Python {bundle.python}, or define {name} in "
                f"{file}, whose comments show how."
            )
        old_folder = Path(bundle.root, bundle.entry).parent
        return unpickle_class(bundle.files[self.pickle_name], namespace, module, old_folder)

    def _load_format_1(self, name: str) -> Any:
        """Load the class from a checkpoint of format 1, whose run has no `code/`.

        The modules that it imports are looked for beside `model.py`, then in their original folder.
        """
        assert self.file is not None
        file, origin, folder = self.file.resolve(), Path(self.origin), Path(self.folder)
        if not origin.is_absolute() or not origin.parent.is_dir():
            origin = file.with_name(self.generated_name)
        elif origin.parent != folder:  # a module of a package, which `model.py` may import
            origin = origin.with_name(self.generated_name)
        namespace = Namespace([file.parent, folder], hidden=file)
        return get_name(namespace.run(self.text, origin, file), name, self.file)


def content_hash(text: bytes, files: Mapping[str, bytes]) -> str:
    """Hash the main file's `text` and the bundle's `files`.

    For a pickled class, pass an empty text, since the user may define the class in the main file.
    """
    contents = [text, *(files[name] for name in sorted(files))]
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()


def _check_reads(bundle: Bundle, subject: str, folder: Path) -> None:
    """Raise if a file that the class opens outside the bundle's `folder` is missing or has changed.

    The class names such a file by a fixed path, so the run's copy cannot take its place.
    """
    for path, digest in bundle.reads.items():
        if os.path.isfile(path) and file_hash(Path(path)) == digest:
            continue
        copies = (folder / each for each in bundle.files)
        copy = next((each for each in copies if file_hash(each) == digest), None)
        remedy = f"Copy {copy} there" if copy else "Put it back as it was"
        raise UnoError(
            f"The {subject} reads {absolute(path)}, which is missing or has changed since it "
            f"was trained. {remedy}."
        )
