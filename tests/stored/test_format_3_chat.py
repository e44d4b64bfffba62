"""A `chat:` player's unfinished work: a tournament under `--replace`, and a dataset."""

from pathlib import Path

import pytest

from tests.datasets.reading import rows_in
from tests.players.stand_in import serving
from tests.stored.samples import working_in
from uno_agents import dataset, evaluate
from uno_env import UnoError

stored = working_in("format-3-chat")
SPEC, STORED_CALLS = "llm=chat:m,concurrency=1", 3


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:  # at another address than the stored one
        yield server


def test_the_tournament_is_known_to_be_a_replacement_and_keeps_its_replies(server):
    options = {"rules": "tiny", "games": 4, "out": "results"}
    with pytest.raises(UnoError, match="began its new replies"):
        evaluate([SPEC, "casual"], replace="llm", **options)
    results = evaluate([SPEC, "casual"], reuse="llm", **options)
    assert results.usage[0]["calls"] == STORED_CALLS + len(server.paid)


def test_the_dataset_keeps_its_replies(server):
    dataset(SPEC, "a.jsonl", 10, rules="tiny", reuse="llm")
    assert len(rows_in(Path("a.jsonl.replies"))) == STORED_CALLS + len(server.paid)
