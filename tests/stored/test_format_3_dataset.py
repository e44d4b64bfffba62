"""Datasets in their first formats: an unfinished one of each kind, and rows with values."""

from pathlib import Path

from tests.datasets.reading import arrays_in, rows_in
from tests.stored.samples import working_in
from uno_agents import dataset, move_reward

stored = working_in("format-3-dataset")


def test_unfinished_files_are_finished_as_if_they_had_never_stopped(capsys):
    resumed, anew = (arrays_in(dataset("greedy", name, 80)) for name in ("a.npz", "b.npz"))
    assert [each.tolist() for each in resumed] == [each.tolist() for each in anew]
    resumed, anew = (rows_in(dataset("greedy", name, 80)) for name in ("a.jsonl", "b.jsonl"))
    assert [row["action"] for row in resumed] == [row["action"] for row in anew]
    assert capsys.readouterr().err.count("that are already in") == 2


def test_stored_rows_still_give_rewards():
    rows = rows_in(Path("values.jsonl"))
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    expected = [row["values"][row["legal_moves"].index(row["answer"])] for row in rows]
    assert move_reward(columns["completion"], **columns) == expected
