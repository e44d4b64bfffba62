"""A benchmark of a `chat:` player pays once for each reply."""

import json
import re
from pathlib import Path

import pytest

from tests.players.stand_in import KEY, SAMPLED_TOKENS, completion, refusal, sampling, serving
from tests.tournament.benchmark.small import small_protocol  # noqa: F401
from tests.tournament.evaluating import snapshot
from uno_agents.players.chat import ChatModel


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--share 0.02", "--track positions --share 0.1"])
def test_a_benchmark_that_broke_off_asks_nothing_twice(flags, server, uno):
    command = f"benchmark chat:m,concurrency=2 {flags} --out out"
    server.answer = lambda prompt: completion(prompt) if len(server.paid) < 2 else refusal(401)
    status, _, printed = uno(command)
    assert (status, "Expect " in printed, "OPENAI_API_KEY" in printed) == (1, True, True)
    server.answer = completion
    assert [uno(command)[0] for _ in range(2)] == [0, 0]
    card = json.loads(Path("out/card.json").read_text())
    assert card["players"][0]["usage"]["calls"] == len(server.paid) > 3
    assert KEY not in str(snapshot(Path("out")))


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--share 0.02", "--track positions --share 0.1"])
@pytest.mark.parametrize("old", ["m", "older"])
def test_an_interrupted_replacement_keeps_its_replies_and_ends_with_none_of_the_old(
    flags, old, server, uno, monkeypatch
):
    def interrupt(model, prompt):
        if len(server.paid) >= 3:
            raise KeyboardInterrupt
        return call(model, prompt)

    command = f"benchmark llm=chat:m,concurrency=1 {flags} --out out"
    assert uno(command.replace("chat:m", f"chat:{old}"))[0] == 0
    server.answer, server.paid, call = sampling(), [], ChatModel.__call__
    with monkeypatch.context() as patch:
        patch.setattr(ChatModel, "__call__", interrupt)
        assert uno(f"{command} --replace llm")[0] == 130
    status, _, printed = uno(f"{command} --replace llm")
    assert (status, "leave out --replace" in printed) == (2, True)
    assert uno(command)[0] == 0
    usage = json.loads(Path("out/card.json").read_text())["players"][0]["usage"]
    assert usage["completion_tokens"] == SAMPLED_TOKENS * usage["calls"]
    assert not Path("out/replacing.json").exists()


def test_the_calls_of_all_models_are_announced_before_the_first(server, uno):
    server.answer = lambda _: refusal(401)
    printed = uno("benchmark a=chat:m b=chat:n --track positions --share 0.02")[2]
    assert re.match(r"Expect about 20 calls to a,.*\nExpect about 20 calls to b,", printed)


def test_positions_that_have_answers_are_not_announced(server, uno):
    command = "benchmark llm=chat:m --track positions --out out --share"
    assert uno(f"{command} 0.005")[0] == 0
    assert "Expect about 11 calls to llm" in uno(f"{command} 0.016")[2]
    assert len(server.paid) == 16
