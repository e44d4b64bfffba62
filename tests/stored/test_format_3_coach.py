"""The JSON of `uno advise` and `uno replay` keeps every key of its format, with the same type."""

import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).with_name("format-3-coach")
COMMANDS = {
    "advice": "advise --hand 'R5 W' --top +4 --color blue --facing 4 --previous-color red "
    "--opponents 2 --coach greedy --deals 20 --json",
    "review": f"replay '{SAMPLES / 'game.jsonl'}' --coach greedy --deals 200 --json",
}


def fields(value, path=""):
    """The path and type of each value in a document, where a list's items share their path."""
    if isinstance(value, dict):
        return {each for key, item in value.items() for each in fields(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {each for item in value for each in fields(item, f"{path}[]")}
    return set() if value is None else {(path, type(value))}


@pytest.mark.parametrize("kind", COMMANDS)
def test_the_json_has_all_that_the_sample_has(uno, kind):
    sample, today = (
        json.loads((SAMPLES / f"{kind}.json").read_text()),
        json.loads(uno(COMMANDS[kind])[1]),
    )
    assert (today["format"], today["kind"]) == (sample["format"], kind)
    assert fields(sample) <= fields(today)
