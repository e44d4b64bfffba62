"""What Ray's nodes are sent is enough to load each player, without the user's folders."""

import shutil

import pytest

from tests.models.test_stored_code import policy, write_project
from tests.runs.helpers import tiny_run
from tests.support.user_code.test_imports import write_player
from tests.tournament.evaluating import entrant
from uno_agents import load
from uno_agents.tournament.workers.parcel import pack

READER = """
import sys
from pathlib import Path
HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "lib"))
NAMES = (HERE / "name.txt").read_text(), open("mine/near.txt").read(), (HERE / ".key").exists()
NAMES[-1] and (HERE / ".key").read_text()

class Player:
    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        import far
        return far.OWNER, *NAMES
"""


@pytest.mark.usefixtures("quick_reports", "forked_children")
def test_helpers_and_data_travel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine, parcel = tmp_path / "mine", tmp_path / "parcel"
    write_player(mine, "plain")
    files = {"kit/reader.py": READER, "kit/name.txt": "a", "near.txt": "b", "kit/.key": "secret"}
    for name, text in files.items():
        (mine / name).write_text(text)
    run = tiny_run(
        mine / "run", model=write_project(mine / "model", "data above", 20), keep_every=1
    )
    expected = policy(run.player)
    specs = "mine/kit/reader.py:Player", str(run.snapshots[-1])
    entrants = [entrant(spec, trust_code=True) for spec in specs]

    code, trained = (pack(each, parcel, number) for number, each in enumerate(entrants))
    shutil.rmtree(mine)
    monkeypatch.chdir(parcel)
    assert load(code.spec).act(None, None, None) == ("mine", "a", "b", False)
    assert policy(load(trained.spec, trust_code=True)) == expected
