"""Running `uno` in this process."""

import io
import sys

import pytest

from uno_agents.cli import main


@pytest.fixture
def uno(monkeypatch, capsys, tmp_path):
    """`uno(*arguments, typed="")` runs in an empty folder, and gives the status and all output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "500")

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["uno", *arguments])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed) if isinstance(typed, str) else typed)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
