"""Move arrays to a network's device, with few uploads and without waiting for it."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from uno_env.support.arrays import Array

# The shape and dtype of an array.
Layout: TypeAlias = tuple[tuple[int, ...], Any]
_ALIGNMENT = 64  # bytes


class Staging:
    """Empty `arrays` to be filled on the host, and then moved to `device` in one piece.

    For a GPU they share one pinned buffer, since only a copy from pinned memory does not block.
    """

    def __init__(self, device: torch.device, layouts: Sequence[Layout]):
        self._device = device
        if device.type == "cpu":
            self.arrays = [np.empty(*each) for each in layouts]
            return
        sizes = [math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layouts]
        *starts, end = 0, *itertools.accumulate(size + -size % _ALIGNMENT for size in sizes)
        self._parts = [slice(at, at + size) for at, size in zip(starts, sizes, strict=True)]
        self._buffer = torch.empty(end, dtype=torch.uint8, device="cpu", pin_memory=True)
        self.arrays = [
            self._buffer.numpy()[part].view(dtype).reshape(shape)
            for part, (shape, dtype) in zip(self._parts, layouts, strict=True)
        ]

    def upload(self) -> list[Tensor]:
        """Return the arrays as tensors on the device.

        Do not write to `arrays` after this, since the copy may still be running.
        """
        if self._device.type == "cpu":
            return [torch.from_numpy(each) for each in self.arrays]
        uploaded = self._buffer.to(self._device, non_blocking=True)
        return [
            uploaded[part].view(getattr(torch, each.dtype.name)).view(each.shape)
            for part, each in zip(self._parts, self.arrays, strict=True)
        ]


def to_device_together(device: torch.device, *arrays: Array) -> list[Tensor]:
    """Return the arrays as tensors on `device`. On the CPU they share the arrays' memory."""
    if device.type == "cpu":
        return [torch.from_numpy(each) for each in arrays]
    staging = Staging(device, [(each.shape, each.dtype) for each in arrays])
    for staged, each in zip(staging.arrays, arrays, strict=True):
        staged[...] = each
    return staging.upload()


def to_device(array: Array, device: torch.device) -> Tensor:
    """Return the array as a tensor on `device`. On the CPU the two share their memory."""
    return to_device_together(device, array)[0]
