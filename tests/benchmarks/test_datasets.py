import pytest

from benchmarks import datasets
from tests.benchmarks.reading import measured, number, rows


@pytest.mark.slow
def test_a_small_and_a_larger_dataset_are_measured(quick_run):
    costs, targets = quick_run(datasets)
    small, large = (number(row["size, MB"]) for row in rows(costs))
    assert 0 < small < large
    seconds, growth = measured(targets)
    assert seconds > 0
    assert 0.5 < growth < 2
