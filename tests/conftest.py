import gc
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.startup import sitecustomize  # noqa: F401  (here, and by PYTHONPATH in children)

_paths = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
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
def quick_reports(request, monkeypatch):
    """Measure a run on few games, and leave its curve.png empty unless the test looks at it."""
    monkeypatch.setattr("uno_agents.runs.reporter.BASELINE_GAMES", 20)
    if not request.node.get_closest_marker("draws_curve"):
        monkeypatch.setattr("uno_agents.runs.reporter.draw_curves", _write_empty_file)


def _write_empty_file(path, *_):
    from uno_env.support.files import write_atomically  # NumPy must load after OMP_NUM_THREADS

    write_atomically(path, b"")


@pytest.fixture(scope="session")
def fork_server():
    from tests import forking

    forking.start_server()
    return forking


@pytest.fixture
def forked_children(request, monkeypatch):
    """Fork the processes of players and workers, for a test that is not about how they start."""
    if sys.platform == "linux":
        context = request.getfixturevalue("fork_server")
        monkeypatch.setattr("uno_agents.support.processes.get_context", lambda _: context)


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
