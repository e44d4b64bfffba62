"""How many cores there are, and how many of them torch may use."""

import contextlib
import sys
from collections.abc import Iterator

import loky

MAX_THREADS = 1024


def usable_cores() -> int:
    """Within the process's affinity and its container's quota."""
    return int(loky.cpu_count())


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """If torch is loaded at all. The caller's number is put back after."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
