import gc
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.startup import sitecustomize  # for this process, and below for its children

_paths = [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _paths))

# Tests run two at a time, and the same seed gives the same weights only on one thread.
os.environ["OMP_NUM_THREADS"] = "1"

# A shell starts background jobs deaf to Ctrl-C, and the commands under test would inherit that.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup():
    """Free the last test's garbage, and spare later collections the search through what is left."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def quick_reports(monkeypatch):
    monkeypatch.setattr("uno_agents.runs.reporter.BASELINE_GAMES", 20)


@pytest.fixture
def uno(tmp_path, monkeypatch, capsys, quick_reports):
    """Runs a command line in an empty folder. Returns its exit status and what it printed."""
    from uno_agents.cli import main

    monkeypatch.chdir(tmp_path)

    def run(line):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["uno", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
