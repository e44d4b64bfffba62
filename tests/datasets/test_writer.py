import itertools
import re
import shutil

import pytest

from tests.datasets.reading import arrays_in
from tests.records.games import EVERYTHING
from uno_agents import TextPlayer, dataset
from uno_agents.datasets import writer
from uno_agents.support.storage import InUseError, locked
from uno_env import UnoError

PLAYER = """
from pathlib import Path
import uno_env

def player(rules):
    return uno_env.ScriptedPlayer(Path(__file__).with_name("style.txt").read_text())
"""


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(after, *arguments)` calls `dataset`, and presses Ctrl-C after so many writes."""

    def run(after, *arguments, **keywords):
        count = itertools.count(1)

        def stopping(write):
            def wrapped(*given):
                result = write(*given)
                if next(count) == after:
                    raise KeyboardInterrupt
                return result

            return wrapped

        with monkeypatch.context() as patch:
            for name in ("write_atomically", "write_json", "_joined"):
                patch.setattr(writer, name, stopping(getattr(writer, name)))
            with pytest.raises(KeyboardInterrupt):
                dataset(*arguments, **keywords)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("spec", "name"), [("casual", "a.jsonl"), ("sample:champion-2", "a.npz")])
def test_an_interrupted_file_ends_as_the_same_bytes(spec, name, interrupt, tmp_path, capsys):
    out, whole = tmp_path / name, dataset(spec, tmp_path / "undisturbed" / name, 400)
    for after in (1, 2, 3, 2, 3):
        interrupt(after, spec, out, 400)
        assert not out.exists()
    assert "The same command goes on" in capsys.readouterr().err
    assert dataset(spec, out, 400).read_bytes() == whole.read_bytes()
    assert re.search(r"after [\d,]+ that are already in", capsys.readouterr().err)
    assert {each.name for each in tmp_path.iterdir()} == {name, "undisturbed"}
    assert dataset(spec, out, 400, seed=1, overwrite=True).read_bytes() != whole.read_bytes()


def test_no_reply_is_paid_for_twice(tmp_path, monkeypatch):
    asked, stops = [], []

    def model(prompt):
        if stops and len(asked) == stops[0]:
            del stops[0]
            raise KeyboardInterrupt
        asked.append(prompt)
        return "Answer: " + re.findall(r"legal moves:\n- (.*)", prompt)[-1]

    # A player that held `asked` itself would change with each call.
    monkeypatch.setattr("uno_agents.datasets.dataset._identity", lambda *_: "same")
    player = TextPlayer(model, concurrency=1)
    whole, undisturbed = dataset(player, tmp_path / "whole.jsonl", 150), asked.copy()
    asked.clear()
    stops += [5, 70, 120]
    while stops:
        with pytest.raises(KeyboardInterrupt):
            dataset(player, tmp_path / "a.jsonl", 150)
    assert dataset(player, tmp_path / "a.jsonl", 150).read_bytes() == whole.read_bytes()
    assert asked == undisturbed


def test_parts_are_never_mixed_with_those_of_other_settings(interrupt, tmp_path):
    out = tmp_path / "a.npz"
    interrupt(5, "greedy", out, 5000)
    for changes, word in [
        ({"player": "greedy=saver"}, "player"),
        ({"seed": 1}, "seed"),
        ({"players": 3}, "rules"),
        ({"reward": "points"}, "reward"),
        ({"opponent": "greedy"}, "opponent"),
    ]:
        with pytest.raises(UnoError, match=f"differs in: {word}"):
            dataset(**{"player": "greedy", "out": out, "decisions": 5000} | changes)
    with pytest.raises(UnoError, match="already holds"):
        dataset("greedy", out, 3)
    assert len(arrays_in(dataset("greedy", out, 2000)).actions) == 2000


@pytest.mark.slow
def test_a_player_of_ones_own_resumes_unless_what_it_loads_has_changed(
    interrupt, tmp_path, forked_children
):
    (tmp_path / "mine.py").write_text(PLAYER)
    style, call = tmp_path / "style.txt", (f"{tmp_path}/mine.py:player", tmp_path / "a.npz", 500)
    style.write_text("greedy")
    interrupt(3, *call)
    style.write_text("saver")
    with pytest.raises(UnoError, match="differs in: player"):
        dataset(*call)
    style.write_text("greedy")
    assert len(arrays_in(dataset(*call)).actions) == 500


@pytest.mark.parametrize("name", ["a.npz", "a.jsonl"])
@pytest.mark.parametrize("kept", [slice(0), slice(3), slice(-40)])
def test_a_damaged_part_is_reported(name, kept, interrupt, tmp_path):
    interrupt(3, "greedy", tmp_path / name, 200)
    part = tmp_path / f"{name}.partial" / "0.part"
    part.write_bytes(part.read_bytes()[kept])
    with pytest.raises(UnoError, match="is damaged"):
        dataset("greedy", tmp_path / name, 200)
    assert not (tmp_path / name).exists()


def test_nothing_of_the_users_is_replaced_or_deleted(tmp_path):
    (tmp_path / "a.npz").write_text("mine")
    (tmp_path / "b.npz.partial").mkdir()
    (tmp_path / "b.npz.partial/notes").write_text("mine")
    for name, message in [("a.npz", "exists"), ("b.npz", "in the way")]:
        with pytest.raises(UnoError, match=message):
            dataset("greedy", tmp_path / name, 5)
    with locked(tmp_path / "c.npz.partial"), pytest.raises(InUseError):
        dataset("greedy", tmp_path / "c.npz", 5)
    assert {(tmp_path / each).read_text() for each in ("a.npz", "b.npz.partial/notes")} == {"mine"}


@pytest.mark.parametrize("name", ["a.npz", "a.jsonl"])
def test_what_the_disk_cannot_hold_is_refused_at_once(name, tmp_path, monkeypatch):
    table = {"rules": EVERYTHING, "players": 10}
    size = dataset("casual", tmp_path / name, 200, **table).stat().st_size
    usage = shutil.disk_usage(tmp_path)._replace(free=size)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(UnoError, match="Ask for fewer decisions"):
        dataset("casual", tmp_path / "new" / name, 200, **table)
    assert not (tmp_path / "new").exists()


def test_a_table_without_choices_is_given_up(tmp_path):
    rules = {"preset": "tiny", "deck": {"red-1": 4}, "hand_size": 1, "forced_play": True}
    with pytest.raises(UnoError, match="never had a choice"):
        dataset("greedy", tmp_path / "a.npz", rules=rules)
