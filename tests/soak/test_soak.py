"""A quick sample of what `python -m tests.soak` checks at length."""

import pytest

from tests.soak.soak import soak

# Each job's first hit comes after more than half of its time, when it has begun its work.
SEED = 638


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size", "hits"),
    [("train", "--steps 8000", 1), ("exploit", "--steps 4000", 1), ("evaluate", "--games 4000", 2)],
)
def test_a_command_that_is_hit_ends_as_an_undisturbed_one(tmp_path, name, size, hits):
    assert soak(name, hits, SEED, tmp_path, size).total() == hits
