"""Tournaments with a `chat:` player pay once for each reply, whatever befalls them."""

import collections
import os
import signal
import threading
import zlib
from pathlib import Path

import pytest

import uno_agents
from tests.players.stand_in import KEY, completion, refusal, sampling, serving
from tests.tournament.evaluating import (
    arguments,
    evaluate,
    measured,
    read_results,
    snapshot,
    start_evaluate,
    wait_until,
)
from uno_agents.players import journal
from uno_agents.support.processes import Child

SPEC, SMALL = "llm=chat:org/m:7b,concurrency=4", {"rules": "small", "games": 8}


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with serving(monkeypatch) as server:
        yield server


def stored_calls(out):
    return sum(map(journal.count, out.glob("players/*.replies")))


def flawed_model(prompt):
    """It cuts off a fifth of its replies and rambles in another, always on the same prompts."""
    flaws = [{"finish_reason": "length"}, {"message": {"content": "Hm."}}, {}, {}, {}]
    return completion(prompt, **flaws[zlib.crc32(prompt.encode()) % 5])


def play(pipe, options):
    pipe.send(evaluate(Path("stormy"), SPEC, "casual", **options).status)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="It sends a signal.")
@pytest.mark.usefixtures("forked_children")
def test_five_kills_and_a_bad_server_change_no_result_and_repeat_only_calls_in_flight(
    server, monkeypatch
):
    options = {"rules": "tiny", "games": 96, "record": 96}  # two chunks
    server.answer = flawed_model
    undisturbed = evaluate(Path("calm"), SPEC, "casual", **options).results
    needed, server.paid = collections.Counter(server.paid), []
    troubles = [None, refusal(429), refusal(500), (200, '{"choi')]
    ended, lock = threading.Event(), threading.Lock()

    def answer(prompt):
        with lock:
            response = troubles.pop() if troubles else flawed_model(prompt)
            if len(server.paid) >= needed.total() * share and not killed.is_set():
                killed.set()
                os.kill(child.pid, signal.SIGKILL)
        return response or (ended.wait() and refusal(504))  # None stalls

    server.answer, out = answer, Path("stormy")
    for share in (0.3, 0.45, 0.6, 0.75, 0.9, 2):
        monkeypatch.setenv("UNO_CHAT_TIMEOUT", "1" if troubles else "600")
        killed, child = threading.Event(), Child(play, options)
        wait_until(child.pipe.poll)
        assert killed.is_set() == (share < 1)
        child.stop()
    ended.set()

    assert measured(read_results(out)) == measured(undisturbed)
    records = undisturbed["recordings"][0]["records"]
    assert (out / records).read_text() == Path("calm", records).read_text()
    assert stored_calls(out) == needed.total()
    assert {*server.paid} == {*needed}
    assert len(server.paid) - needed.total() <= 5 * 4 + 1  # in flight, and the broken response
    lapses = undisturbed["lapses"][0]
    assert lapses["asked_again"] > lapses["random_moves"] > 0


def test_results_count_calls_and_tokens_and_a_second_command_asks_nothing(server):
    server.answer = flawed_model
    run = evaluate(Path("out"), SPEC, "casual", **SMALL)
    calls, words = len(server.paid), sum(len(prompt.split()) for prompt in server.paid)
    usage = {"calls": calls, "prompt_tokens": words, "completion_tokens": 7 * calls}
    assert run.results["usage"] == [{"player": "llm"} | usage]
    again = evaluate(Path("out"), SPEC, "casual", record=8, **SMALL)
    assert (len(server.requests), again.results["usage"]) == (calls, run.results["usage"])
    assert again.results["recordings"][0]["games"] == 8


def test_a_refused_key_stops_the_player_and_no_key_is_written(server, monkeypatch):
    def answer(prompt):
        if len(server.paid) >= 6 and server.requests[-1]["authorization"].endswith(KEY):
            return refusal(403, f"{KEY} has expired")
        return completion(prompt, message={"content": f"Thanks for {KEY}. Answer: draw"})

    server.answer = answer
    run = evaluate(Path("out"), SPEC, "casual", record=8, on_fault="random", **SMALL)
    assert (run.status, "[key] has expired" in run.stderr) == (1, True)
    assert KEY not in run.stdout + run.stderr + str(snapshot(Path("out")))
    monkeypatch.setenv("OPENAI_API_KEY", "a-new-key")
    server.answer = completion
    run = evaluate(Path("out"), SPEC, "casual", **SMALL)
    assert (run.status, run.results["usage"][0]["calls"]) == (0, len(server.paid))


def test_other_settings_or_another_address_make_another_player(server, monkeypatch):
    evaluate(Path("out"), SPEC, "casual", **SMALL)
    paid = len(server.requests)
    warmer = evaluate(Path("out"), f"{SPEC},temperature=1", "casual", reuse="llm", **SMALL)
    assert (warmer.status, "has changed" in warmer.stderr) == (2, True)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/moved")
    assert "--reuse llm" in evaluate(Path("out"), SPEC, "casual", **SMALL).stderr
    assert evaluate(Path("out"), SPEC, "casual", reuse="llm", **SMALL).status == 0
    slower = SPEC.replace("concurrency=4", "concurrency=2")
    assert "--reuse llm" in evaluate(Path("out"), slower, "casual", **SMALL).stderr
    assert evaluate(Path("out"), slower, "casual", reuse="llm", **SMALL).status == 0
    assert len(server.requests) == paid


def test_a_player_that_failed_keeps_its_replies_at_a_lower_concurrency(server):
    server.answer = lambda prompt: completion(prompt) if len(server.paid) < 6 else refusal(403)
    assert evaluate(Path("out"), SPEC, "casual", **SMALL).status == 1
    server.answer, slower = completion, SPEC.replace("concurrency=4", "concurrency=1")
    assert "--reuse llm" in evaluate(Path("out"), slower, "casual", **SMALL).stderr
    run = evaluate(Path("out"), slower, "casual", reuse="llm", **SMALL)
    assert run.results["usage"][0]["calls"] == len(server.paid)


def test_two_models_keep_their_games_at_any_concurrency(server):
    def reused(calls):
        entrants = [f"a=chat:m,concurrency={calls}", "b=chat:n"]
        return uno_agents.evaluate(entrants, rules="tiny", games=4, out="out", reuse="a").reused

    assert [*map(reused, range(1, 7))] == [0, 4, 4, 4, 4, 4]


def test_replace_plays_anew_if_the_name_is_now_another_models(server):
    def play():
        entrants = [uno_agents.load("chat:m"), "casual"]
        return uno_agents.evaluate(entrants, replace="chat:m", out="out", **SMALL).reused

    assert (play(), play()) == (0, 8)
    server.answer = lambda prompt: completion(prompt, message={"content": "Answer: draw"})
    assert play() == 0


def test_replace_costs_no_replies_in_an_outage_or_when_it_is_repeated_to_resume(server):
    def run(spec="llm=chat:m,concurrency=1", **flags):
        return evaluate(Path("out"), spec, "casual", **flags, **SMALL)

    run()
    before, server.answer = snapshot(Path("out")), lambda _: refusal(401)
    assert (run(replace="llm").status, snapshot(Path("out"))) == (1, before)

    old, sample, server.paid = stored_calls(Path("out")), sampling(), []
    server.answer = lambda prompt: sample(prompt) if len(server.paid) < 6 else refusal(401)
    assert run(replace="llm").status == 1
    server.answer, begun = sample, stored_calls(Path("out")) - old
    again = run(replace="llm")
    assert (again.status, "leave out --replace" in again.stderr) == (2, True)
    assert "--reuse llm in place of" in run("llm=chat:m", replace="llm").stderr
    server.paid = []
    assert run().results["usage"][0]["calls"] == begun + len(server.paid) > len(server.paid)
    finished = stored_calls(Path("out"))
    assert (run(replace="llm").status, stored_calls(Path("out")) > finished) == (0, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="It sends a signal.")
def test_ctrl_c_does_not_wait_for_a_stalled_call(server):
    ended = threading.Event()
    server.answer = lambda prompt: ended.wait() and completion(prompt)
    process = start_evaluate(arguments("out", SPEC, "casual", **SMALL))
    try:
        wait_until(lambda: server.requests, process)
        process.send_signal(signal.SIGINT)
        _, printed = process.communicate(timeout=60)
    finally:
        ended.set()
    assert (process.returncode, "Traceback" in printed) == (130, False)
