"""Runs of format 2 with a user's model, in each way that `model.py` can hold its code.

The folders that they were trained in, which their files name, do not exist.
"""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from tests.stored.samples import assert_resumes, assert_same_outputs, facts_of, working_in
from uno_agents import load
from uno_env import UnoError

stored = working_in("format-2-own-model")
# A copied file, one with a memory and SOAP's state, and a class that was cut out of a script.
SELF_CONTAINED = ["file/run", "memory/run", "script/run"]


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    """Keep one test's helper modules and search path from the next."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name in ("blocks", "sample_nets", "sample_nets.plain"):
        sys.modules.pop(name, None)


def assert_plays_and_resumes(run):
    assert_same_outputs(load(run, trust_code=True), run)
    assert_resumes(run, trust_code=True)
    assert load(run, trust_code=True).act


@pytest.mark.parametrize("run", SELF_CONTAINED)
def test_a_run_plays_and_resumes_without_the_original_file(run):
    for original in Path().glob("*/*.py"):
        original.unlink()
    assert_plays_and_resumes(run)


@pytest.mark.parametrize("run", [*SELF_CONTAINED, "helper/run", "package/run"])
def test_a_run_runs_no_code_unless_it_is_trusted(uno, run):
    Path(run, "model.py").write_text("open('ran', 'w').close()\n")
    with pytest.raises(UnoError, match="trust"):
        load(run)
    assert uno(f"train --resume {run} --steps 9999")[0] == 2
    assert not Path("ran").exists()


def test_a_snapshot_finds_the_code_above_it():
    snapshot = "file/run/snapshots/000000000256.safetensors"
    assert_same_outputs(load(snapshot, trust_code=True), snapshot)


@pytest.mark.slow
def test_a_run_enters_a_tournament(uno):
    assert uno("evaluate file/run greedy --games 2 --set max_turns=9 --trust-code")[0] == 0


def test_a_helper_that_was_copied_into_the_run_is_found():
    shutil.move("helper/blocks.py", "helper/run")
    assert_plays_and_resumes("helper/run")


def test_a_helper_beside_the_original_file_is_found():
    # The copy is made to name the folder that it is in, as a run that was never moved does.
    code = {
        "origin": str(Path("helper/mine.py").resolve()),
        "folder": str(Path("helper").resolve()),
    }
    for checkpoint in Path("helper/run").glob("*.safetensors"):
        facts = facts_of(checkpoint) | {"code": code}
        del facts["checksum"]
        save_file(load_file(checkpoint), checkpoint, {"uno-env": json.dumps(facts)})
    plan = Path("helper/run/run.json")
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"code": code}))
    assert_plays_and_resumes("helper/run")


def test_a_run_that_imports_its_class_finds_it_in_an_installed_package(monkeypatch):
    monkeypatch.syspath_prepend(Path("package").resolve())
    assert_plays_and_resumes("package/run")


def test_a_run_whose_code_was_not_kept_opens_where_its_class_is_defined(monkeypatch):
    model = runpy.run_path("script/experiment.py")["Unkept"]
    monkeypatch.setattr(sys.modules["__main__"], "Unkept", model, raising=False)
    assert_plays_and_resumes("script/unkept")


def test_a_run_resumes_without_trust_when_it_is_given_its_class(monkeypatch):
    monkeypatch.syspath_prepend(Path("file").resolve())
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    model = __import__("mine").Mine
    try:
        assert assert_resumes("file/run", model=model).player.act
    finally:
        del sys.modules["mine"]
