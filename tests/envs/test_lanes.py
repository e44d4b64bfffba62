"""Lanes compute what NumPy computes."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

from uno_env.envs.canonical.lanes import lane, load, scale, sort, store, sum_bytes, take, total


@numba.njit
def compute(values, indices, count, out, floats, units):
    first, places = load(values, 1, count), load(indices, 0, 16)
    store(out[0], 0, 16, (2 * first + places * 3) & 31)
    store(out[1], 0, 16, (first > places) + 2 * (places == 5))
    store(out[2], 0, 16, sort(first))
    store(out[3], 2, count, take(first, places))
    scale(floats, values, units, 1)
    return total(first * 1000), sum_bytes(values, 1, count), lane(places, 3)


def test_every_operation_agrees_with_numpy():
    rng = np.random.default_rng(0)
    for count in np.repeat(np.arange(17), 20):
        values, places = rng.integers(16, size=(2, 17), dtype=np.int8)
        out, floats = np.zeros((4, 18), np.int8), np.zeros(17, np.float32)
        units = rng.random(17, np.float32)
        sums = compute(values, places, count, out, floats, units)
        first, places = np.where(np.arange(16) < count, values[1:], 0), places[:16]
        expected = np.zeros_like(out)
        expected[0, :16] = (2 * first + 3 * places) & 31
        expected[1, :16] = (first > places) + 2 * (places == 5)
        expected[2, :16] = np.sort(first)
        expected[3, 2 : 2 + count] = first[places][:count]
        assert np.array_equal(out, expected)
        assert np.array_equal(floats, [0, *(values * units)[1:]])
        assert sums == (1000 * first.sum(), first.sum(), places[3])


def test_they_agree_on_a_processor_without_a_byte_shuffle():
    code = "from tests.envs import test_lanes; test_lanes.test_every_operation_agrees_with_numpy()"
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run(
        [sys.executable, "-c", code], env=variables, cwd=Path(__file__).parents[2], check=True
    )
