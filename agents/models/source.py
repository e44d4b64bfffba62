"""A run's copy of a user's model: `model.py`, and the modules and data files in `code/`."""

import atexit
import dataclasses
import hashlib
import math
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uno_env import UnoError
from uno_env.support.files import write_atomically

from ..support.run_files import CODE_FILE, CODE_FOLDER
from ..support.storage import MissingFileError, file_hash
from ..support.user_code import member, raised
from ..support.user_code.files import absolute, parsed
from ..support.user_code.imports import Namespace
from ..support.user_code.pickles import PYTHON, unpickled

PICKLE_FILE = "__model__.pickle"
# The file name under which a generated `model.py` runs, so that it shadows no module of the user's.
NO_FILE = "__model__.py"


@dataclass(frozen=True)
class Kept:
    """The contents of a run's `code/`, which is a partial copy of the user's folder `root`.

    The paths in `files`, `entry` and `path` are relative to `code/`.
    """

    files: dict[str, bytes]
    root: str
    entry: str  # the `__file__` that `model.py` has when it runs
    path: list[str]  # the folders in which its imports are looked for, like `sys.path`
    python: str | None  # the version that pickled the class, if it is pickled
    reads: dict[str, str]  # path -> hash, of the files that the model opens outside `code/`
    digest: str  # identifies the model: unlike a pickle's bytes, it is the same in every process
    sha256: str  # the `content_hash` when the run began, to detect edits
    # For a pickled class: `digest` without the pickled values, and a summary of the first outputs.
    definitions: str | None = None
    outputs: list[float] | None = None

    def is_same_model(self, other: "Kept") -> bool:
        """Whether both keep the same model.

        A pickle holds whole objects, such as a script's arguments, of which the model may read only
        a part. So two pickles also match if they have the same definitions and outputs.
        """
        if self.digest == other.digest:
            return True
        if self.definitions != other.definitions or not self.outputs or not other.outputs:
            return False
        return len(self.outputs) == len(other.outputs) and all(
            math.isclose(*pair, rel_tol=1e-3, abs_tol=1e-5)  # processors round differently
            for pair in zip(self.outputs, other.outputs, strict=True)
        )


@dataclass(frozen=True)
class Code:
    """The code of a user's model class, which can be written to a run's folder and loaded."""

    text: bytes  # the content of `model.py`
    origin: str  # the file that the class came from, or where else it was defined
    folder: str  # the user's folder in which its imports were found
    file: Path | None = None  # the path of `model.py`, once it is written
    kept: Kept | None = None  # None before training starts, and in a checkpoint of format 1

    @property
    def digest(self) -> str | None:
        """A hash of the class, its helpers and its data, which is the same in every process."""
        return self.kept.digest if self.kept else None

    @property
    def is_edited(self) -> bool:
        """Whether the files differ from those that the run began with."""
        kept = self.kept
        return kept is not None and kept.sha256 != content_hash(self.text, kept.files)

    @property
    def is_as_kept(self) -> bool:
        """Whether the run has all its code, unedited, and no class in place of a pickled one."""
        if self.kept is None or self.is_edited:
            return False
        return self.kept.python is None or not parsed(self.text).body

    def facts(self) -> dict[str, Any]:
        """Describe the code for a checkpoint or `run.json`, without the files' contents."""
        kept = vars(self.kept) | {"files": sorted(self.kept.files)} if self.kept else {}
        return {"origin": self.origin, "folder": self.folder, **kept}

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any], name: str, file: Path) -> "Code":
        """Read the code of the model `name` from a run's folder, without running it.

        `facts` is what the method `facts` returned, and `file` is the run's `model.py`.
        """

        def read(path: Path, role: str) -> bytes:
            try:
                return path.read_bytes()
            except OSError as error:
                raise MissingFileError(
                    f"Cannot read {path}, which {role} the model {name}: {error.strerror}. "
                    "Copy it there from the run's folder."
                ) from None

        code = cls(read(file, "defines"), str(facts["origin"]), str(facts["folder"]), file)
        if "files" not in facts:
            return code
        folder = file.parent / CODE_FOLDER
        files = {
            each: read(folder / _checked_relative(each), "belongs to") for each in facts["files"]
        }
        entry, path = (
            _checked_relative(facts["entry"]),
            [_checked_relative(each) for each in facts["path"]],
        )
        reads, hashes = dict(facts["reads"]), (str(facts["digest"]), str(facts["sha256"]))
        kept = Kept(files, str(facts["root"]), entry, path, facts["python"], reads, *hashes)
        optional: dict[str, Any] = {key: facts.get(key) for key in ("definitions", "outputs")}
        return dataclasses.replace(code, kept=dataclasses.replace(kept, **optional))

    def write(self, folder: Path) -> None:
        """Write `model.py` and `code/` into a run's folder, leaving existing files as they are."""
        files = {folder / CODE_FILE: self.text}
        if self.kept:
            files |= {folder / CODE_FOLDER / name: each for name, each in self.kept.files.items()}
            if b"__file__" in self.text:  # the model may list its folder, or write there
                (folder / CODE_FOLDER / self.kept.entry).parent.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, content)

    def on_disk(self) -> "Code":
        """Return the code with a `file` that exists, writing a temporary copy if it has none.

        The copy is removed when the process exits.
        """
        if self.file is not None and self.file.is_file():
            return self
        folder = Path(tempfile.mkdtemp(prefix="uno-code-")).resolve()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        self.write(folder)
        return dataclasses.replace(self, file=folder / CODE_FILE)

    def load(self, name: str) -> Any:
        """Run the code, and return its class `name`. The caller checks that the code is trusted."""
        try:
            return self._load(name) if self.kept else self._load_format_1(name)
        except UnoError:
            raise
        except (Exception, SystemExit) as error:
            place = f"in {CODE_FOLDER}/ beside it" if self.kept else "beside it"
            raise UnoError(
                f"{self.file} {raised(error)}. Install what it imports, or put that {place}."
            ) from error

    def _load(self, name: str) -> Any:
        file, kept = self.on_disk().file, self.kept
        assert file is not None
        assert kept is not None
        folder = file.parent.resolve() / CODE_FOLDER
        _check_reads(kept, name, folder)
        sources = {folder / key: each for key, each in kept.files.items() if key.endswith(".py")}
        namespace = Namespace([folder / each for each in kept.path], sources)
        module = namespace.run(self.text, folder / kept.entry, file.resolve())
        if kept.python is None or hasattr(module, name):
            return member(module, name, file)
        if kept.python != PYTHON:
            raise UnoError(
                f"The model {name} is kept as a pickle of Python {kept.python}, and this is Python "
                f"{PYTHON}. Use Python {kept.python}, or define {name} in {file}, whose comments "
                "show how."
            )
        old_folder = Path(kept.root, kept.entry).parent
        return unpickled(kept.files[PICKLE_FILE], namespace, module, old_folder)

    def _load_format_1(self, name: str) -> Any:
        """Load the class from a checkpoint of format 1, whose run has no `code/`.

        The modules that it imports are looked for beside `model.py`, then in their original folder.
        """
        assert self.file is not None
        file, origin, folder = self.file.resolve(), Path(self.origin), Path(self.folder)
        if not origin.is_absolute() or not origin.parent.is_dir():
            origin = file.with_name(NO_FILE)
        elif origin.parent != folder:  # a module of a package, which `model.py` may import
            origin = origin.with_name(NO_FILE)
        namespace = Namespace([file.parent, folder], hidden=file)
        return member(namespace.run(self.text, origin, file), name, self.file)


def content_hash(text: bytes, files: Mapping[str, bytes]) -> str:
    """Hash the contents of `model.py`, given as `text`, and of the `files` in `code/`.

    For a pickled class `model.py` is left out, since the user may define the class there.
    """
    contents = [b"" if PICKLE_FILE in files else text, *(files[name] for name in sorted(files))]
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()


def _checked_relative(name: str) -> str:
    """Return a stored relative path, or raise `ValueError` if it leads out of `code/`."""
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError(f"{name} is not in {CODE_FOLDER}/")
    return name


def _check_reads(kept: Kept, name: str, folder: Path) -> None:
    """Raise if a file that the model opens outside `code/` is missing or has changed.

    The model names such a file by a fixed path, so the run's copy cannot take its place.
    """
    for path, digest in kept.reads.items():
        if os.path.isfile(path) and file_hash(Path(path)) == digest:
            continue
        copies = (folder / each for each in kept.files)
        copy = next((each for each in copies if file_hash(each) == digest), None)
        raise UnoError(
            f"The model {name} reads {absolute(path)}, which is missing or has changed since it "
            f"was trained. {f'Copy {copy} there' if copy else 'Put it back as it was'}."
        )
