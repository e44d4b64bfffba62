"""The files of a run folder that others than its trainer read."""

from pathlib import Path

PLAN_FILE = "run.json"
NETWORK_FILE = "policy.safetensors"
SB3_FILE = "model.zip"
METRICS_FILE = "metrics.csv"
CODE_FILE = "model.py"
SNAPSHOTS_FOLDER = "snapshots"


def run_of(checkpoint: Path) -> Path:
    """The folder that the checkpoint's run is in, if it has not been moved."""
    folder = checkpoint.absolute().parent
    return folder.parent if folder.name == SNAPSHOTS_FOLDER else checkpoint.parent


def code_file(checkpoint: Path) -> Path:
    """Where a user's model is defined."""
    return run_of(checkpoint) / CODE_FILE
