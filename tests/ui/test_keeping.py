"""Where a person's finished games end up."""

import errno
import os
import re
import threading
from pathlib import Path

import pytest

from tests.ui.test_server import play_out, until
from uno_agents import read_records
from uno_agents.ui.menu import Choice
from uno_agents.ui.session import Command, Session

BROWSER = ("play", "casual", "--browser", "--pause", "0", "--set", "hand_size=2", "--seed", "1")
FIRST_CHOICE = "1\n" * 500


@pytest.fixture
def person(monkeypatch):
    """Plays so many games at the next browser table, calling `after` each, then presses Ctrl-C."""
    monkeypatch.setattr("webbrowser.open", lambda address: None)
    run = Session.run

    def seat(games, after=lambda number: None):
        def play(session):
            worker = threading.Thread(target=run, args=[session])
            worker.start()
            try:
                for number in range(1, games + 1):
                    until(session, lambda state, n=number: state["game"]["number"] == n)
                    version = play_out(session)["version"]
                    after(number)
                    session.send(Command("new", version, Choice(0, 0, 2, False)))
            finally:
                session.send(None)
                worker.join()
            raise KeyboardInterrupt

        monkeypatch.setattr(Session, "run", play)

    return seat


@pytest.fixture
def failing(monkeypatch):
    """The numbers, from 1, of the writes to `mine.jsonl` that find the disk full."""
    numbers, tried, replace = set(), [], Path.replace

    def replace_or_fail(source, target):
        if target.name == "mine.jsonl":
            tried.append(target)
            if len(tried) in numbers:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    return numbers


def test_without_record_the_browsers_games_are_kept_in_a_new_file_that_is_named(uno, person):
    Path("uno-games-1.jsonl").write_text("someone's")
    person(2)
    status, output = uno(*BROWSER)
    assert (status, "Watch it again with: uno replay uno-games-2.jsonl" in output) == (0, True)
    assert len(read_records("uno-games-2.jsonl")) == 2
    assert Path("uno-games-1.jsonl").read_text() == "someone's"


@pytest.mark.parametrize("record", [(), ("--record", "mine.jsonl")])
def test_a_table_with_no_finished_game_leaves_no_file(uno, person, record):
    person(0)
    assert uno(*BROWSER, *record)[0] == 0
    assert os.listdir() == []


def test_a_second_table_is_refused_the_record_of_one_that_has_just_opened(uno, monkeypatch):
    second = []
    monkeypatch.setattr("webbrowser.open", lambda address: None)
    monkeypatch.setattr(
        Session,
        "run",
        lambda _: second.extend(uno("play", "casual", "--record", "a.jsonl", typed=FIRST_CHOICE)),
    )
    uno(*BROWSER, "--record", "a.jsonl")
    assert second[0] == 2
    assert "a.jsonl already exists" in second[1]


@pytest.mark.slow
def test_a_write_that_failed_is_tried_again_at_the_end(uno, person, failing):
    failing.update({2, 3})
    person(3)
    assert uno(*BROWSER, "--record", "mine.jsonl")[0] == 0
    assert len(read_records("mine.jsonl")) == 3


@pytest.mark.parametrize(("words", "games"), [(BROWSER, 2), (("play", "casual"), 1)])
def test_games_that_cannot_be_written_are_put_elsewhere_with_status_1(
    uno, person, failing, monkeypatch, tmp_path, words, games
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    failing.update(range(games, 10))
    person(games)
    status, output = uno(*words, "--record", "mine.jsonl", typed=FIRST_CHOICE)
    assert (status, "Watch it again" in output) == (1, False)
    assert "could not be written to mine.jsonl: No space left" in output
    assert len(read_records(re.search(r"They are in (.+) instead", output)[1])) == games
