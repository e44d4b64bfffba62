import numba
import numpy as np
import pytest
from numba import types

from uno_agents.models.kernels.vectors import (
    list_nonzero,
    loader,
    nonzero_bits,
    only,
    store,
    total,
)

COUNT = 13
counts_from, floats_from = loader(types.int16, COUNT), loader(types.float64, COUNT)


def test_integers_are_summed_and_masked_without_the_spare_lanes():
    @numba.njit
    def study(array, bits):
        vector = counts_from(array, 2) + 1
        return total(vector * vector), total(only(vector, bits)), nonzero_bits(vector)

    rng = np.random.default_rng(0)
    for _ in range(20):
        array, bits = rng.integers(-2, 3, 20, np.int8), int(rng.integers(1 << 16))
        vector, places = array[2 : 2 + COUNT].astype(int) + 1, 1 << np.arange(COUNT)
        kept = vector[places & bits > 0]
        assert study(array, bits) == (vector @ vector, kept.sum(), places[vector != 0].sum())


def test_floats_round_as_numpy_does_and_a_store_writes_only_its_own_entries():
    @numba.njit
    def squash(array):
        vector = floats_from(array, 1)
        store(array, 1, min(max(2 * vector / (vector - 3), -1), 0.5))

    array = np.random.default_rng(0).standard_normal(20, np.float32)
    expected, vector = array.copy(), array[1 : 1 + COUNT].astype(float)
    expected[1 : 1 + COUNT] = (2 * vector / (vector - 3)).clip(-1, 0.5)
    squash(array)
    assert np.array_equal(array, expected)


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
