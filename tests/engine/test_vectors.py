"""Vectors compute what NumPy computes."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba import types

from uno_env.engine.vectors import (
    lane,
    loader,
    nonzero_bits,
    only,
    sort,
    store,
    store_first,
    take,
    total,
    transpose_block,
)

COUNT = 13
counts_from, floats_from = loader(types.int16, COUNT), loader(types.float64, COUNT)
lanes_from = loader(types.int32, 16)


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


def test_integers_are_compared_sorted_and_reordered():
    @numba.njit
    def compute(values, indices, count, out):
        first, places = only(lanes_from(values, 1), (1 << count) - 1), lanes_from(indices, 0)
        store(out[0], 0, (2 * first + places * 3) & 31)
        store(out[1], 0, (first > places) + 2 * (places == 5) + 4 * (first != 0))
        store(out[2], 0, sort(first))
        store_first(out[3], 2, count, take(first, places))
        return total(first * 1000), lane(first, 3)

    rng = np.random.default_rng(0)
    for count in np.repeat(np.arange(17), 20):
        values, places = rng.integers(-16, 16, 17, np.int8), rng.integers(0, 16, 16, np.int8)
        out, expected = np.zeros((2, 4, 18), np.int16)
        first = np.where(np.arange(16) < count, values[1:], 0)
        expected[0, :16] = (2 * first + 3 * places) & 31
        expected[1, :16] = (first > places) + 2 * (places == 5) + 4 * (first != 0)
        expected[2, :16] = np.sort(first)
        expected[3, 2 : 2 + count] = first[places][:count]
        assert compute(values, places, count, out) == (1000 * first.sum(), first[3])
        assert np.array_equal(out, expected)


def test_they_are_reordered_on_a_processor_without_a_byte_shuffle():
    test = test_integers_are_compared_sorted_and_reordered.__name__
    code = f"from tests.engine import test_vectors; test_vectors.{test}()"
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run(
        [sys.executable, "-c", code], env=variables, cwd=Path(__file__).parents[2], check=True
    )


@pytest.mark.parametrize(
    ("access", "last"),
    [
        (lambda array, at: total(counts_from(array, at)), 80 - COUNT),
        (lambda array, at: store(array, at, counts_from(array, 0)), 80 - COUNT),
        (lambda array, at: store_first(array, at, 3, counts_from(array, 0)), 80 - 3),
        (lambda array, at: lane(counts_from(array, 0), at), COUNT - 1),
        (lambda array, at: transpose_block(array[:, :9], 0, at, array, 8), 1),
    ],
    ids=["load", "store", "store_first", "lane", "transpose_block"],
)
def test_a_bounds_check_allows_the_last_start_and_nothing_beyond(access, last):
    checked, array = numba.njit(boundscheck=True)(access), np.zeros((8, 10), np.int32)
    checked(array, last)
    for start in (-1, last + 1):
        with pytest.raises(IndexError):
            checked(array, start)
