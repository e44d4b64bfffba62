import numba
import numpy as np
import pytest

from uno_env.envs.typed_call import TypedCall


@numba.njit
def add(counts, amount):
    counts[0] += amount
    return counts[0]


def test_every_call_gives_what_the_entry_point_gives_and_shares_its_compilation():
    typed, counts = TypedCall(add), np.zeros(1, np.int64)
    assert [typed.call(counts, 2), typed.call(counts, 3), add(counts, 4)] == [2, 5, 9]
    assert len(add.signatures) == 1


def test_a_first_call_is_checked_as_numba_checks_it():
    with pytest.raises(numba.TypingError):
        TypedCall(add).call(np.frombuffer(bytes(8), np.int64), 1)
