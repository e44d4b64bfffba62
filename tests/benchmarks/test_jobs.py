import pytest

from benchmarks import jobs
from tests.benchmarks.conftest import in_this_process

CALLS = []


def inverse(number):
    CALLS.append(number)
    return number, 1 / number


def double(number):
    return 2 * number


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(jobs, "FOLDER", tmp_path)
    monkeypatch.setattr(jobs, "on_each_core", in_this_process)
    CALLS.clear()


def test_a_stopped_suite_does_only_what_is_missing(tmp_path, capsys):
    with pytest.raises(ZeroDivisionError):
        jobs.kept_results(inverse, [(2,), (0,), (4,)], "1")
    assert jobs.kept_results(inverse, [(4,), (2,)], "1") == [[4, 0.25], [2, 0.5]]
    assert CALLS == [2, 0, 4]
    [folder] = tmp_path.iterdir()
    said = capsys.readouterr().err
    assert said == f"Reusing 1 of 2 results. To measure afresh, delete {folder}\n"


def test_results_of_another_version_or_function_are_not_reused():
    jobs.kept_results(inverse, [(2,), (4,)], "1")
    jobs.kept_results(inverse, [(2,), (4,)], {2: "1", 4: "2"}.get)
    assert CALLS == [2, 4, 4]
    assert jobs.kept_results(double, [(2,)], "1") == [4]


def test_a_quick_run_neither_keeps_nor_reuses():
    for quick in (True, False, True):
        assert jobs.kept_results(inverse, [(2,)], "1", quick) == [[2, 0.5]]
    assert CALLS == [2, 2, 2]
