import pickle

import pytest

from tests.benchmarks.reading import assert_is_sound


def in_this_process(work, jobs):
    """Stand in for `on_each_core`, whose workers take seconds to start. Jobs must still pickle."""

    def sent(value):
        return pickle.loads(pickle.dumps(value))

    return (sent(sent(work)(*sent(job))) for job in jobs)


@pytest.fixture
def quick_run(monkeypatch, quick_reports):
    """`quick_run(suite)` returns the tables of a quick run, after checking that they are sound."""

    def run(suite):
        monkeypatch.setattr(suite, "on_each_core", in_this_process, raising=False)
        monkeypatch.setattr("benchmarks.jobs.on_each_core", in_this_process)
        tables = list(suite.run(quick=True))
        for table in tables:
            assert_is_sound(table)
        return tables

    return run
