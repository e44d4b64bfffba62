"""Stored games of a player that is code count only if it is shown to be the same player."""

import hashlib
import json
import os
import socketserver
import threading
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import uno_agents
from tests.tournament.evaluating import (
    evaluate,
    measured,
    read_results,
    run_command,
    snapshot,
    write_player,
)
from uno_agents.support.storage import locked
from uno_agents.support.user_code.dependencies import Dependencies
from uno_agents.support.user_code.state_hash import state_hash
from uno_agents.tournament.play import ChunkRunner
from uno_env import ScriptedPlayer, UnoError

pytestmark = pytest.mark.usefixtures("forked_children")

# The player's one weakness shows late in the second chunk, which is not the sample.
RARELY = """
if ({}) and rng.bit_generator.seed_seq.spawn_key[-1] and len(masks) < 9:
    actions = masks.argmax(axis=1)
"""
SOURCES = {
    "file": "open('setting').read() == 'weak'",
    "module": "__import__('helper').WEAK",
    "variable": "os.environ['MINE'] == 'weak'",
    "file read by C": "__import__('safetensors.numpy').numpy.load_file('w.safetensors')['w'][0]",
    "server": "__import__('socket').create_connection(('127.0.0.1', PORT)).recv(9) == b'weak'",
}
ASKER = """
import os, re, socket
import uno_agents

def player(rules):
    model = os.environ["UNO_MODEL"]

    def ask(prompt):
        first_move = re.findall("legal moves:\\n- (.*)", prompt)[-1]
        with socket.create_connection(("127.0.0.1", PORT)) as server:
            return f"{server.recv(99).decode()}\\nAnswer: {first_move}"

    return uno_agents.TextPlayer(ask, rules, concurrency=2)
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uno_agents.tournament.entrants.CUSTOM_CHUNK", 20)


@pytest.fixture
def server():
    """It tells each caller what `say` returns."""

    class Teller(socketserver.BaseRequestHandler):
        def handle(self):
            self.server.calls += 1
            self.request.sendall(self.server.say().encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Teller) as server:
        server.calls, server.say, server.port = 0, lambda: "strong", str(server.server_address[1])
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def become(server, monkeypatch):
    def become(word):
        Path("setting").write_text(word)
        Path("helper.py").write_text(f"WEAK = {word == 'weak'}")
        save_file({"w": np.array([word == "weak"])}, "w.safetensors")
        monkeypatch.setenv("MINE", word)
        server.say = lambda: word

    become("strong")
    return become


def without_out(*words):
    run = run_command([*map(str, words), "--threads", "1"], Path())
    folder = Path(run.stdout.partition("Report: ")[2].strip()).parent
    return run._replace(results=read_results(folder))


def reused(run):
    return run.results["timing"][0]["reused_games"]


def interrupt_after(chunks, monkeypatch):
    play, left = ChunkRunner.play, iter(range(chunks, -99, -1))

    def interrupted(self, chunk):
        if chunk.code_players and next(left) == 0:  # the estimate of calls plays chunks too
            raise KeyboardInterrupt
        return play(self, chunk)

    monkeypatch.setattr(ChunkRunner, "play", interrupted)


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES)
def test_a_change_that_alters_few_moves_is_found_wherever_it_lies(become, server, source):
    code = RARELY.format(SOURCES[source].replace("PORT", server.port))
    words = write_player(Path("mine.py"), code), "greedy", "--games", 40
    before = without_out(*words).results
    stored = snapshot(Path("results"))
    become("weak")
    after = without_out(*words)
    assert after.results["matchups"] != before["matchups"]
    assert measured(after.results) == measured(evaluate(Path("fresh"), *words).results)
    assert (reused(after), stored.items() <= snapshot(Path("results")).items()) == (0, True)


@pytest.mark.parametrize("spec", ["mine:Player", "search@2:mine.py:Player"])
def test_with_out_a_changed_player_is_refused_until_it_is_replaced(become, spec):
    write_player(Path("mine.py"), f"if {SOURCES['file']}: actions = masks.argmax(axis=1)")
    words, out = (f"mine={spec}", "greedy", "--games", 4, "--set", "hand_size=2"), Path("out")
    evaluate(out, *words)
    assert reused(evaluate(out, *words)) == 4
    become("weak")
    stored, refused = snapshot(out), evaluate(out, *words)
    assert (refused.status, snapshot(out)) == (2, stored)
    assert "setting is not what it was" in refused.stderr
    assert reused(evaluate(out, *words, replace="mine")) == 0


@pytest.mark.parametrize(
    "code",
    [
        "open('log.txt', 'a').write('asked')",
        "actions = np.where(np.random.rand(len(masks)) < 0.3, masks.argmax(axis=1), actions)",
    ],
    ids=["steady", "unseeded"],
)
def test_an_unchanged_player_goes_on_after_ctrl_c_and_the_summary_says_so(monkeypatch, code):
    words = write_player(Path("mine.py"), code), "greedy", "--games", 60
    interrupt_after(2, monkeypatch)
    assert without_out(*words).status == 130
    monkeypatch.setenv("SLURM_JOB_ID", "2")
    run = without_out(*words)
    assert "Playing 20 games" in run.stderr
    assert "all games" not in run.stderr
    assert reused(run) == 40
    assert "Reused 40 stored games of mine.py:Player" in run.stdout


@pytest.mark.parametrize("source", ["file", "server"])
def test_a_player_that_changes_in_mid_tournament_fails(become, server, monkeypatch, source):
    play = ChunkRunner.play

    def play_and_change(self, chunk):
        played = play(self, chunk)
        become("weak")
        return played

    monkeypatch.setattr(ChunkRunner, "play", play_and_change)
    code = f"if {SOURCES[source].replace('PORT', server.port)}: actions = masks.argmax(axis=1)"
    run = evaluate(Path("out"), write_player(Path("mine.py"), code), "greedy", games=40)
    assert (run.status, run.results["matchups"][0]["failed"]) == (1, True)
    assert "changed while it played" in run.stderr


def test_forfeits_at_a_table_of_three_are_repeated_by_the_same_player():
    spec = write_player(Path("mine.py"), "assert not masks[:, 52].any()")
    words = spec, "casual", "--games", 18, "--players", 3, "--on-fault", "forfeit"
    assert without_out(*words).results["lapses"][0]["forfeits"] > 0
    run = without_out(*words)
    assert (reused(run), "all games" in run.stderr) == (36, False)


def test_games_are_played_again_to_see_whether_they_keep_a_new_time_limit():
    code = "if rng.bit_generator.seed_seq.spawn_key[-1] and len(masks) == 1: time.sleep(0.03)"
    words = write_player(Path("mine.py"), code), "greedy", "--games", 22
    assert without_out(*words).status == 0
    assert without_out(*words, "--decision-seconds", 0.02).status == 1


class Reader:
    def act(self, observations, masks, rng):
        is_weak = Path("setting").read_text() == "weak" or os.environ["MINE"] == "weak"
        return ScriptedPlayer("random" if is_weak else "greedy").act(observations, masks, rng)


def test_an_object_is_checked_as_code_is(become):
    def play(**flags):
        return uno_agents.evaluate([Reader(), "greedy"], games=40, threads=1, **flags)

    strong = play()
    assert play().reused == 40
    become("weak")
    assert play().matchups[0]["wins"] < strong.matchups[0]["wins"] / 2
    with pytest.raises(UnoError, match="'Reader' has changed"):
        play(out=strong.folder)


def test_an_object_whose_hash_has_changed_keeps_its_games_only_with_reuse():
    def play(spec="search@2:greedy", more=(), **flags):
        player = uno_agents.load(spec)
        vars(player).update(more)  # as another version of the class might hold
        entrants = {"search": player, "casual": "casual"}
        return uno_agents.evaluate(entrants, set={"max_turns": 4}, games=2, out="out", **flags)

    play(threads=1)
    with pytest.raises(UnoError, match=r"has changed.*--reuse search"):
        play(more={"cache": 0})
    assert play(more={"cache": 0}, reuse="search").reused == 2
    with pytest.raises(UnoError, match=r"has changed.*another --out\.$"):
        play(spec="greedy", reuse="search")


@pytest.fixture
def llm(server, monkeypatch):
    Path("llm.py").write_text(ASKER.replace("PORT", server.port))
    monkeypatch.setenv("UNO_MODEL", "small")
    monkeypatch.setattr("uno_agents.tournament.entrants.SEARCH_CHUNK", 4)
    return "llm=llm.py:player", "casual", "--games", 8


@pytest.mark.slow
def test_a_language_model_is_asked_a_sample_and_another_one_plays_anew(llm, server, monkeypatch):
    without_out(*llm)
    paid, stored = server.calls, snapshot(Path("results"))
    monkeypatch.setenv("UNO_MODEL", "large")
    assert reused(without_out(*llm)) == 0
    assert (server.calls, stored.items() <= snapshot(Path("results")).items()) == (2 * paid, True)
    assert reused(without_out(*llm)) == 8
    assert server.calls <= 2 * paid + 64 < 3 * paid
    server.say = lambda: "Another model has the same name."
    assert reused(without_out(*llm)) == 0


def test_a_model_that_samples_goes_on_only_at_the_users_word(llm, server, monkeypatch):
    server.say = lambda: f"Thought {server.calls}."
    interrupt_after(1, monkeypatch)
    assert without_out(*llm).status == 130
    paid, refused = server.calls, without_out(*llm)
    (folder,) = Path("results").iterdir()
    assert (refused.status, server.calls <= paid + 2) == (2, True)
    assert f"--reuse llm --out {folder}" in refused.stderr
    run = evaluate(folder, *llm, reuse="llm")
    assert (reused(run), run.results["unchecked"]) == (4, ["llm"])
    assert "kept by --reuse" in (folder / "results.csv").read_text()


def test_a_text_player_that_cannot_be_pickled_keeps_its_paid_games():
    def play(word):
        lock = threading.Lock()
        player = uno_agents.TextPlayer(lambda _: lock and word, concurrency=1)
        return uno_agents.evaluate([player, "casual"], games=2, set={"max_turns": 9}, threads=1)

    assert [play(word).reused for word in ("draw", "pass", "draw")] == [0, 0, 2]


def test_a_worker_with_another_variable_holds_another_player():
    def read(**variables):
        return Dependencies(variables=frozenset(variables.items()))

    here = read(MODEL="1", CUDA_VISIBLE_DEVICES="0")
    assert here.conflict_with(read(MODEL="1", CUDA_VISIBLE_DEVICES="1")) is None
    assert here.conflict_with(read(MODEL="")) == "MODEL"


def test_a_job_whose_default_folder_is_in_use_takes_another():
    words = "greedy", "casual", "--games", 2
    without_out(*words)
    (folder,) = Path("results").iterdir()
    with locked(folder):
        assert without_out(*words).status == 0
    assert len(list(Path("results").glob("*/results.json"))) == 2


def test_a_change_is_found_in_a_file_that_was_a_copy_of_another(become):
    Path("first").write_text("strong")
    code = "open('first').read()" + RARELY.replace("({}) and ", "").replace(
        "9:", "9 and open('SETTING'.lower()).read() == 'weak':"
    )
    words = write_player(Path("mine.py"), code), "greedy", "--games", 40
    before = without_out(*words).results
    become("weak")
    assert without_out(*words).results["matchups"] != before["matchups"]


def test_a_doubted_player_does_not_keep_its_games_with_a_text_player_unchecked(
    become, server, monkeypatch
):
    monkeypatch.setenv("UNO_MODEL", "small")
    Path("asker.py").write_text(ASKER.replace("PORT", server.port))
    mine = write_player(
        Path("mine.py"), RARELY.format(SOURCES["server"].replace("PORT", server.port))
    )
    words = f"mine={mine}", "asker.py:player", "--games", 2, "--set", "hand_size=2"
    assert evaluate(Path("out"), *words).status == 0
    refused = evaluate(Path("out"), *words)
    assert (refused.status, "--reuse mine" in refused.stderr) == (2, True)
    assert evaluate(Path("out"), *words, "--reuse", "mine").results["unchecked"] == ["mine"]


def test_states_with_the_same_digits_or_bytes_differ():
    numbers = np.arange(4)
    states = [(1, 17), (17, 1), numbers, numbers.reshape(2, 2), numbers.view(np.uint64)]
    assert len({state_hash(each) for each in states}) == len(states)


def test_no_hash_of_a_password_is_stored(monkeypatch):
    names = ["DB_PASS", "OPENAI_KEY", "HF_TOKEN", "STOP_TOKEN"]
    values = dict.fromkeys(names, "hunter2") | {"DATABASE_URL": "db://ann:hunter2@host/uno"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    mine = write_player(Path("mine.py"), f"[os.environ[name] for name in {[*values]}]")
    evaluate(Path("out"), mine, "greedy", "--games", 2)
    (file,) = Path("out/players").glob("*.json")
    stored = dict(json.loads(file.read_text())["variables"])
    assert set(stored) == {"STOP_TOKEN", "DATABASE_URL"}
    assert stored["DATABASE_URL"] == hashlib.sha256(b"db://host/uno").hexdigest()
