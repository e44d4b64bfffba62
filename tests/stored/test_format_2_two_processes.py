"""A run of format 2 that began in two processes, and was stopped before its first report."""

from tests.stored.samples import assert_resumes, assert_same_outputs, working_in
from uno_agents import load

stored = working_in("format-2-two-processes")


def test_the_run_decides_as_it_did():
    assert_same_outputs(load("run"), "run")


def test_the_run_resumes_on_one_core():
    assert_resumes("run", threads=1)
