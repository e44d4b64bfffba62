"""A benchmark of a `chat:` player pays once for each reply."""

import json
from pathlib import Path

import pytest

from tests.players.stand_in import KEY, completion, refusal, serving
from tests.tournament.benchmark.small import small_protocol  # noqa: F401
from tests.tournament.evaluating import snapshot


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
