import errno
from pathlib import Path

import pytest

from tests.tournament.evaluating import evaluate, measured, run_command, snapshot, write_player
from uno_agents.support.storage import locked
from uno_agents.tournament.play import ChunkRunner

pytestmark = pytest.mark.usefixtures("forked_children")
PAIR = ("greedy", "casual")


@pytest.fixture
def played(monkeypatch):
    """The chunks played from here on."""
    chunks, play = [], ChunkRunner.play
    monkeypatch.setattr(ChunkRunner, "play", lambda self, c: chunks.append(c) or play(self, c))
    return chunks


def test_the_same_command_again_plays_nothing(tmp_path, played):
    first = evaluate(tmp_path, *PAIR, games=100)
    assert evaluate(tmp_path, *PAIR, games=100).results == first.results
    assert len(played) == 1


def test_adding_a_player_plays_only_its_matchups(tmp_path, played):
    evaluate(tmp_path / "grown", *PAIR, games=100)
    played.clear()
    grown = evaluate(tmp_path / "grown", "saver", *PAIR, games=100)
    assert sorted(str(chunk.lineup) for chunk in played) == ["casual v saver", "greedy v saver"]
    at_once = evaluate(tmp_path / "at-once", "saver", *PAIR, games=100)
    assert measured(grown.results) == measured(at_once.results)


def test_more_games_give_what_asking_for_them_at_once_gives(tmp_path, played):
    evaluate(tmp_path / "grown", *PAIR, games=4200)
    played.clear()
    grown = evaluate(tmp_path / "grown", *PAIR, games=4600)
    assert [chunk.games for chunk in played] == [4600 - 4096]
    at_once = evaluate(tmp_path / "at-once", *PAIR, games=4600)
    assert measured(grown.results) == measured(at_once.results)


def test_a_cut_off_file_of_counts_is_played_again(tmp_path):
    first = evaluate(tmp_path, *PAIR, games=100)
    (file,) = (tmp_path / "counts").iterdir()
    file.write_bytes(file.read_bytes()[:500])
    again = evaluate(tmp_path, *PAIR, games=100)
    assert "is damaged" in again.stderr
    assert measured(again.results) == measured(first.results)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*PAIR, "--seed", 1), "with --seed 0"),
        ((*PAIR, "--rules", "barbie"), "other rules (classic, 2 players)"),
        ((*PAIR, "--mixed"), "without --mixed"),
        ((*PAIR, "--sprt"), "without --sprt"),
        ((*PAIR, "--games", 10), "already holds 20 games"),
        (("greedy", "saver"), "with 'casual' in it"),
        (("greedy", "casual=saver"), "'casual' has changed"),
    ],
)
def test_a_folder_with_other_work_is_refused_and_left_alone(tmp_path, words, message):
    evaluate(tmp_path, *PAIR, games=20)
    before = snapshot(tmp_path)
    run = evaluate(tmp_path, *words, games=20)
    assert run.status == 2
    assert message in run.stderr
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("as_module", [False, True])
def test_a_player_whose_file_changed_is_noticed(tmp_path, monkeypatch, as_module):
    monkeypatch.syspath_prepend(tmp_path)
    spec = write_player(tmp_path / "changing_player.py")
    spec = "changing_player:Player" if as_module else spec
    assert evaluate(tmp_path / "out", spec, "casual", games=20).status == 0
    write_player(tmp_path / "changing_player.py", "actions = masks.argmax(axis=1)")
    assert "has changed since" in evaluate(tmp_path / "out", spec, "casual", games=20).stderr


def test_a_player_whose_file_only_moved_is_the_same(tmp_path, played):
    for place in ("here", "there"):
        spec = write_player(tmp_path / place / "mine.py")
        assert evaluate(tmp_path / "out", f"mine={spec}", "casual", games=20).status == 0
    assert len(played) == 1


@pytest.mark.parametrize("name", ["notes.txt", "tournament.json"])
def test_foreign_files_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert evaluate(tmp_path, *PAIR).status == 2
    assert evaluate(tmp_path / name, *PAIR).status == 2
    assert snapshot(tmp_path) == {tmp_path / name: b"{}"}


def test_two_tournaments_cannot_write_to_one_folder(tmp_path):
    with locked(tmp_path):
        assert "Another process" in evaluate(tmp_path, *PAIR).stderr


def test_without_out_each_command_has_a_folder_of_its_own(tmp_path, monkeypatch, played):
    monkeypatch.chdir(tmp_path)
    for seed in "010":
        assert run_command([*PAIR, "--games", "20", "--seed", seed], tmp_path).status == 0
    assert len(list(tmp_path.glob("results/casual-greedy-*/report.html"))) == len(played) == 2


def test_a_table_that_stays_out_of_date_is_an_error(tmp_path, monkeypatch):
    replace = Path.replace

    def unless_open(self, target):
        if target.name == "results.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", unless_open)
    run = evaluate(tmp_path, *PAIR, games=2)
    assert (run.status, "results.csv" in run.stderr, run.results["games"]) == (2, True, 2)


@pytest.mark.slow
def test_idle_players_are_stopped_and_still_play_record_and_resume(tmp_path, monkeypatch):
    running, attempt = [], ChunkRunner.attempt

    def counting(self, chunk):
        result = attempt(self, chunk)
        running.append(sum(player._child is not None for player in self.players.values()))
        return result

    spec = write_player(tmp_path / "mine.py")
    words = *(f"{label}={spec}" for label in "abc"), "--games", 2, "--record", 1
    monkeypatch.setattr(ChunkRunner, "attempt", counting)
    unlimited = evaluate(tmp_path / "unlimited", *words).results
    monkeypatch.setattr("uno_agents.tournament.play._MOST_KEPT_RUNNING", 2)
    assert measured(evaluate(tmp_path / "out", *words).results) == measured(unlimited)
    assert running == [3, 3, 3, 2, 2, 2]
    again = evaluate(tmp_path / "out", *words).results
    assert [each["reused_games"] for each in again["timing"]] == [4, 4, 4]
