from pathlib import Path

import pytest

from tests.datasets.reading import arrays_in, rows_in


def test_the_command_writes_either_kind_of_file(uno):
    flags = "--decisions 1e2 --players 3 --set stacking=same --opponent casual"
    status, printed, _ = uno(f"dataset greedy {flags} --out data/a.jsonl")
    assert (status, "model-labelled" in printed) == (0, True)
    rows = rows_in(Path("data/a.jsonl"))
    assert (len(rows), '"stacking": "same"' in rows[0]["rules"]) == (100, True)
    assert uno("dataset greedy --decisions 1,000 --view canonical --out a.npz")[0] == 0
    assert arrays_in("a.npz").observations.shape == (1000, 188)
    assert uno("dataset greedy --decisions 5 --out a.npz --overwrite")[0] == 0
    assert len(arrays_in("a.npz").actions) == 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("greedy --out a.csv", "End a.csv in .npz"),
        ("gredy --out a.npz", "Did you mean 'greedy'"),
        ("greedy --out a.npz --decisions 0", "decisions must be"),
        ("greedy --out a.npz --decisions 1e12", "has room for"),
        ("greedy --out a.npz --view text", "Unknown view"),
        ("greedy --out a.npz --reward wins", "Did you mean 'win'"),
        ("greedy --out a.npz --coach champion-2", "--coach is for a .jsonl"),
        ("greedy --out a.jsonl --view raw", "--view is for a .npz"),
        ("greedy --out a.jsonl --deals 5", "--deals is for a coach"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(uno, line, message):
    status, _, said = uno(f"dataset {line}")
    assert (status, message in said) == (2, True)
    assert not any(Path().iterdir())
