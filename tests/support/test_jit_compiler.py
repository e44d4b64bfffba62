import gc
import json
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core import errors, event

from uno_env.support.jit import inlined, kernel, rare, summing
from uno_env.support.jit_compiler import Compiler

FIRST_STEP = """
import json
from numba.core import event
import uno_env
from tests.support.test_jit_compiler import translated

with event.install_recorder("numba:run_pass") as passes:
    with event.install_recorder("numba:compile") as compiles:
        env = uno_env.env()
        env.reset(seed=0)
        env.step(env.last()[0]["action_mask"].argmax())
functions = [each.data["dispatcher"].py_func for _, each in compiles.buffer if each.is_start]
entry_points = [each.__name__ for each in functions if each.__module__.startswith("uno_env")]
print(json.dumps([entry_points, translated(passes, "uno_env")]))
"""
uncached = numba.njit(pipeline_class=Compiler)


def translated(passes, package=__name__):
    """List a package's functions that were translated to LLVM code, once for each time."""
    details = [each.data for _, each in passes.buffer if each.is_start]
    return sorted(
        each["qualname"].split(".")[-1]
        for each in details
        if each["name"].startswith("native_lowering") and each["module"].startswith(package)
    )


@kernel
def shifted(number, by=1):
    return number << by


@inlined
def doubled(number):
    return shifted(number)


@rare
def quadrupled(number):
    return doubled(shifted(number, by=np.int8(1)))


@summing
def total(numbers):
    result = 0.0
    for number in numbers:
        result += number
    return result


@kernel
def checked(number):
    if number < 0:
        raise ValueError("negative")
    return doubled(number)


def test_a_kernel_is_translated_once_whatever_its_callers_and_their_integers():
    def one(numbers):
        return shifted(numbers[0], 2), doubled(numbers[0]), quadrupled(3)

    def other(numbers):
        return quadrupled(numbers[0])

    with event.install_recorder("numba:run_pass") as passes:
        assert uncached(one)(np.array([100], np.int8)) == (400, 200, 12)
        assert uncached(other)(np.array([-5], np.int32)) == -20
    assert translated(passes) == ["doubled", "one", "other", "quadrupled", "shifted"]


def test_python_and_plain_numba_can_call_a_kernel_too():
    def half_of_total(numbers):
        return total(numbers) / 2

    assert half_of_total([1, 5]) == numba.njit(half_of_total)(np.array([1.0, 5.0])) == 3


def test_an_error_in_a_kernel_reaches_python():
    @uncached
    def call(number):
        return checked(number)

    assert call(4) == 8
    with pytest.raises(ValueError, match="negative"):
        call(-4)


def test_garbage_is_collected_again_after_a_failed_compilation():
    with pytest.raises(errors.TypingError):
        uncached(lambda: doubled("text"))()
    assert gc.isenabled()


@pytest.mark.slow
def test_the_first_step_compiles_three_entry_points_and_each_kernel_once(tmp_path, pytestconfig):
    printed = subprocess.check_output(
        [sys.executable, "-c", FIRST_STEP],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    entry_points, functions = json.loads(printed)
    assert entry_points == ["deal_games", "observe_games", "apply_actions"]
    # These take a record's rows of several lengths, and each length is a type of its own.
    for_rows = {"copy_row", "increment_capped", "update_lacks"}
    assert {name for name in functions if functions.count(name) > 1} == for_rows
