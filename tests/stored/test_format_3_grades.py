"""A tournament with a coach's `grades/`, and with counts of format 3."""

from pathlib import Path

from tests.stored.samples import assert_holds, read_json, working_in
from uno_agents.tournament.grading import Job

stored = working_in("format-3-grades")


def test_neither_games_nor_grades_are_made_again(uno, monkeypatch):
    (file,) = Path("results/grades").iterdir()
    old, grades, checked = read_json("results/results.json"), read_json(file)["losses"], []

    def losses(job, _):  # the coach of that day, since ours may round or grade otherwise
        checked.append(job)
        return grades[job.key]

    monkeypatch.setattr(Job, "losses", losses)
    status, _, errors = uno(f"{old['command'].removeprefix('uno ')} --threads 1 --out results")
    assert (status, errors, len(checked)) == (0, "", 1)
    for row in old["coach_losses"]:
        del row["low"], row["high"]  # their method may be improved
    kept = {key: old[key] for key in ("coach", "coach_losses", "timing", "nash")}
    assert_holds(read_json("results/results.json"), kept)
