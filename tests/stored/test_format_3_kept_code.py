"""Checkpoints of format 2 with the code that their runs kept: as source, and as a pickle."""

import sys

import pytest

from tests.stored.samples import assert_same_outputs, working_in
from uno_agents import load
from uno_env import UnoError

stored = working_in("format-3-kept-code")


def test_a_file_plays_with_its_kept_helper_and_data():
    assert_same_outputs(load("file", trust_code=True), "file")


def test_a_pickled_class_plays_in_its_own_python_and_names_it_in_another():
    if sys.version_info[:2] == (3, 11):
        assert_same_outputs(load("script", trust_code=True), "script")
    else:
        with pytest.raises(UnoError, match=r"Use Python 3\.11"):
            load("script", trust_code=True)
