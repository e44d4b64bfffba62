"""A quick sample of what `python -m tests.soak` checks at length."""

import pytest

from tests.soak.soak import soak


@pytest.mark.slow
@pytest.mark.parametrize(("name", "hits"), [("train", 1), ("exploit", 1), ("evaluate", 2)])
def test_a_command_that_is_hit_ends_as_an_undisturbed_one(tmp_path, name, hits):
    assert soak(name, hits, 0, tmp_path).total() == hits
