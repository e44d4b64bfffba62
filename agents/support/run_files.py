"""The names of the files in a run's folder that code outside the trainer reads."""

import hashlib
from pathlib import Path

from .storage import file_hash

PLAN_FILE = "run.json"
PLAN_FORMATS = (1, 2, 3)  # of that file, each of which has the training seed under "seed"
NETWORK_FILE = "policy.safetensors"
SB3_FILE = "model.zip"
METRICS_FILE = "metrics.csv"
START_FILE = "start.csv"  # the win rates at step 0, which has none of the other metrics
CODE_FILE = "model.py"
CODE_FOLDER = "code"
ALGORITHM_FILE = "algorithm.py"
ALGORITHM_FOLDER = "algorithm_code"
SNAPSHOTS_FOLDER = "snapshots"


def run_of(checkpoint: Path) -> Path:
    """Return the folder of a checkpoint's run, assuming that the checkpoint has not been moved."""
    folder = checkpoint.absolute().parent
    return folder.parent if folder.name == SNAPSHOTS_FOLDER else checkpoint.parent


def code_file(checkpoint: Path) -> Path:
    """Return the path of the `model.py` in which the checkpoint's run keeps a user's model."""
    return run_of(checkpoint) / CODE_FILE


def code_files(checkpoint: Path) -> list[Path]:
    """Return the files in which a checkpoint's run keeps a user's model, `model.py` first."""
    paths = (run_of(checkpoint) / CODE_FOLDER).rglob("*")
    files = (file for file in paths if file.is_file() and file.parent.name != "__pycache__")
    return [code_file(checkpoint), *sorted(files, key=Path.as_posix)]


def code_digest(checkpoint: Path) -> str:
    """Hash the `code_files`. A run that has only `model.py` gets that file's own hash."""
    first, *others = code_files(checkpoint)
    digest = file_hash(first)
    for file in others:
        name = file.relative_to(first.parent).as_posix()
        digest = hashlib.sha256(f"{digest} {name} {file_hash(file)}".encode()).hexdigest()
    return digest
