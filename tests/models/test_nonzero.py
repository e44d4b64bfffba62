import numba
import numpy as np
import pytest

from uno_agents.models.kernels.nonzero import list_nonzero


@pytest.fixture(scope="module")
def listed():
    return numba.njit(lambda values, places: places[: list_nonzero(values, places)])


@pytest.mark.parametrize("share", [0, 0.3, 1])
@pytest.mark.parametrize("size", [0, 5, 8, 79])
def test_the_nonzero_entries_are_listed_in_order_within_their_room(listed, size, share):
    values = (np.random.default_rng(size).random(size) < share).astype(np.int8)
    places = np.full(size + 8, -1)
    assert listed(values, places).tolist() == np.flatnonzero(values).tolist()
    assert (places[size:] == -1).all()
