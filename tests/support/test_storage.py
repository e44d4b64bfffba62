"""Files of older formats stay readable, and locks and writes survive awkward disks."""

import errno
import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import filelock
import pytest

from tests.tournament.evaluating import counted, evaluate
from uno_agents import load, read_records
from uno_agents.models import checkpoint
from uno_agents.records import file
from uno_agents.runs import checkpoints, run_folder
from uno_agents.support.storage import Formats, locked, read_json
from uno_agents.tournament import folder
from uno_env import UnoError, layout
from uno_env.support.files import write_atomically

SAMPLES = Path(__file__).parents[1] / "stored/format-1"


@pytest.fixture
def later_release(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("A file of format 1 was given to the reader of a later one.")

    monkeypatch.setattr(layout, "VERSION", 1)
    formats = checkpoint.FORMATS, file.FORMATS, folder.PLAN_FORMATS, folder.COUNTS_FORMATS
    for readers in (run_folder.PLAN_READERS, *(each.readers for each in formats)):
        monkeypatch.setitem(readers, max(readers) + 1, refuse)


@pytest.mark.usefixtures("later_release")
def test_checkpoints_runs_and_records_open_in_a_later_release():
    for spec in ("champion", SAMPLES / "run", SAMPLES / "sb3"):
        assert hasattr(load(spec), "win_chances")
    assert run_folder.read_plan(SAMPLES / "run").algo == "ppo"
    assert checkpoints.read(SAMPLES / "run").metadata["steps"] > 0
    assert len(read_records(SAMPLES / "results/games/casual-v-greedy.jsonl")) == 1


@pytest.mark.usefixtures("later_release")
def test_a_tournament_is_not_played_again_in_a_later_release(tmp_path):
    out = shutil.copytree(SAMPLES / "results", tmp_path / "results")
    before = json.loads((out / "results.json").read_text())["matchups"]
    run = evaluate(out, "greedy", "casual", games=4, record=1)
    assert run.status == 0
    for old, new in zip(before, run.results["matchups"], strict=True):
        assert counted(old) <= new.items()
    assert "Playing" not in run.stderr


def test_each_format_gets_its_own_reader_and_a_newer_one_is_refused(tmp_path):
    formats = Formats({1: lambda stored: stored["old"], 2: lambda stored: stored["new"]})
    path = tmp_path / "file.json"
    for number, expected in [(1, "first"), (2, "second")]:
        stored = formats.stamp() | {"format": number, "old": "first", "new": "second"}
        path.write_text(json.dumps(stored), "utf-16")
        assert read_json(path, formats) == expected
    assert formats.stamp()["format"] == 2
    for newer in ({"format": 3}, {"environment_version": 1}):
        with pytest.raises(UnoError, match="Upgrade uno-env"):
            formats.reader(formats.stamp() | newer, path)


def test_a_lock_left_on_a_disk_without_flock_is_named_and_can_be_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(filelock, "FileLock", filelock.SoftFileLock)
    lock = tmp_path / ".lock"
    lock.write_text("12345\nanother-node\n")
    with pytest.raises(UnoError, match="delete the lock") as refusal, locked(tmp_path):
        pass
    assert str(lock) in str(refusal.value)
    lock.unlink()
    with locked(tmp_path):
        assert lock.exists()


@pytest.mark.parametrize(("refusals", "content"), [(3, "new"), (100, "old")])
def test_a_file_that_a_scanner_holds_is_tried_again(tmp_path, monkeypatch, refusals, content):
    path, waits, replace = tmp_path / "policy", [], Path.replace
    path.write_text("old")

    def replace_unless_held(source, target):
        if len(waits) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_held)
    monkeypatch.setattr("time.sleep", waits.append)
    with pytest.raises(OSError, match="It is as it was") if content == "old" else nullcontext():
        write_atomically(path, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == [content]
    assert sum(waits) < 2
