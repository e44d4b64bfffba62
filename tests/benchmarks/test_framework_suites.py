import pytest

from benchmarks import frameworks, vector_env


@pytest.mark.parametrize(("suite", "count"), [(vector_env, 4), (frameworks, 1)])
def test_a_quick_run_ends_with_a_verdict_on_each_target(suite, count):
    if suite is vector_env:
        pytest.importorskip("rlcard")
    figures, targets = suite.run(quick=True)
    assert figures.rows
    assert [row[-1] in ("met", "missed") for row in targets.rows] == [True] * count
