import weakref

import numpy as np

from uno_env.support.recycling import Recycler

SHAPE, BYTES = (4, 4), np.dtype(np.int8)


def test_memory_is_used_again_only_once_its_last_view_is_dropped():
    recycler = Recycler()
    view = recycler.empty(SHAPE, BYTES)[1:]
    address, latest = view.ctypes.data - 4, recycler.empty(SHAPE, BYTES)
    assert not np.shares_memory(view, latest)
    del view
    assert recycler.empty(SHAPE, BYTES).ctypes.data == address
    assert recycler.empty((2, 4), BYTES).shape == (2, 4)


def test_nothing_is_kept_once_every_array_is_dropped():
    recycler = Recycler()
    arrays = [recycler.empty(SHAPE, BYTES) for _ in range(3)]
    blocks = [weakref.ref(each.base._block) for each in arrays]
    arrays.clear()
    assert [block() for block in blocks] == [None] * 3
