import itertools
import os
import re
import shutil

import pytest

from tests.datasets.reading import arrays_in, rows_in
from tests.players.stand_in import completion, refusal, sampling, serving
from tests.records.games import EVERYTHING
from uno_agents import TextPlayer, dataset
from uno_agents.datasets import writer
from uno_agents.players.chat import ChatModel, ChatSettings
from uno_agents.support.storage import InUseError, locked
from uno_env import ScriptedPlayer, UnoError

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
            for name in ("write_atomically", "write_json", "_join"):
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


def test_no_reply_is_paid_for_twice_and_all_are_kept(tmp_path):
    asked, stops = [], []

    def model(prompt):
        if stops and len(asked) == stops[0]:
            del stops[0]
            raise KeyboardInterrupt
        asked.append(prompt)
        return "Answer: " + re.findall(r"legal moves:\n- (.*)", prompt)[-1]

    def write(name):
        return dataset(TextPlayer(model, concurrency=1), tmp_path / name, 150, reuse="TextPlayer")

    whole, undisturbed = write("whole.jsonl"), asked.copy()
    asked.clear()
    stops += [5, 70, 120]
    while stops:
        with pytest.raises(KeyboardInterrupt):
            write("a.jsonl")
    assert write("a.jsonl").read_bytes() == whole.read_bytes()
    assert asked == undisturbed
    replies = rows_in(tmp_path / "a.jsonl.replies")
    assert [(e["prompt"], e["text"]) for e in replies] == [(e, model(e)) for e in undisturbed]
    (tmp_path / "a.jsonl").unlink()
    with pytest.raises(UnoError, match=r"a\.jsonl\.replies exists"):
        write("a.jsonl")


@pytest.mark.slow
def test_another_model_behind_a_players_code_is_noticed(interrupt, tmp_path, monkeypatch):
    def model(prompt):
        return ChatModel(ChatSettings("m"))(prompt)

    call = TextPlayer(model, concurrency=1), tmp_path / "a.jsonl", 30
    with serving(monkeypatch) as server:
        interrupt(3, *call, rules="small")
        server.answer = sampling()
        with pytest.raises(UnoError, match=r"other replies.*--reuse TextPlayer"):
            dataset(*call, rules="small")
        server.answer = completion
        assert len(rows_in(dataset(*call, rules="small"))) == 30


def test_a_chat_player_that_has_moved_goes_on_with_reuse(interrupt, tmp_path, monkeypatch):
    out = tmp_path / "a.jsonl"
    with serving(monkeypatch) as server:
        server.answer = lambda _: refusal(403)
        with pytest.raises(UnoError, match="got an error"):  # and has stored nothing to protect
            dataset("llm=chat:m,concurrency=1", out, 20, rules="small")
        server.answer = completion
        interrupt(3, "llm=chat:m", out, 20, rules="small")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/moved")
        with pytest.raises(UnoError, match="--reuse llm"):
            dataset("llm=chat:m", out, 20, rules="small")
        with pytest.raises(UnoError, match="differs in: player"):
            dataset("llm=chat:other", out, 20, rules="small", reuse="llm")
        with pytest.raises(UnoError, match="Unknown player for --reuse"):
            dataset("llm=chat:m", out, 20, rules="small", reuse="lm")
        dataset("llm=chat:m,concurrency=2", out, 20, rules="small", reuse="llm")
    assert len(rows_in(tmp_path / "a.jsonl.replies")) == len(server.paid)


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
    with pytest.raises(UnoError, match=r"other settings, files.*--reuse"):
        dataset(*call)
    style.write_text("greedy")
    assert len(arrays_in(dataset(*call)).actions) == 500


class ReadsInPlay:
    def act(self, *arguments):
        return ScriptedPlayer(os.environ["STYLE"]).act(*arguments)


def test_what_a_player_reads_only_in_play_must_not_change_either(interrupt, tmp_path, monkeypatch):
    monkeypatch.setenv("STYLE", "greedy")
    interrupt(3, ReadsInPlay(), tmp_path / "a.npz", 500)
    monkeypatch.setenv("STYLE", "saver")
    with pytest.raises(UnoError, match="STYLE is not what it was"):
        dataset(ReadsInPlay(), tmp_path / "a.npz", 500)
    monkeypatch.setenv("STYLE", "greedy")
    assert len(arrays_in(dataset(ReadsInPlay(), tmp_path / "a.npz", 500)).actions) == 500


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
