"""The cores and the memory that this process may use, within its container's or job's limits."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import loky
import psutil

MAX_THREADS = 1024
_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroup v2 and v1: the files of the limit and the usage, and the prefix of keys in memory.stat.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def usable_cores() -> int:
    """Return the number of cores within this process's affinity and its cgroups' CPU quotas."""
    cores = int(loky.cpu_count())  # loky reads only the quota of the root cgroup
    for group in _cgroups("cpu"):
        v1 = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        match _words(group / "cpu.max") or v1:
            case [quota, period] if quota.isdigit():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def total_memory() -> int:
    """Return the machine's memory in bytes, or a cgroup's or SLURM job's limit if that is less."""
    return min([int(psutil.virtual_memory().total), *(limit for limit, _ in _memory_limits())])


def available_memory() -> int:
    """Return the bytes that this process can still allocate, within cgroup and SLURM limits."""
    rooms = (max(0, limit - used) for limit, used in _memory_limits())
    return min([int(psutil.virtual_memory().available), *rooms])


def _memory_limits() -> Iterator[tuple[int, int]]:
    """Yield (limit, used) in bytes for each memory limit on this process.

    `used` leaves out the page cache, which the kernel can reclaim.
    """
    for group in _cgroups("memory"):
        for limit_file, usage_file, prefix in _MEMORY_FILES:
            match _words(group / limit_file) + _words(group / usage_file):
                case [limit, *usage] if limit.isdigit():
                    words = _words(group / "memory.stat")
                    stat = dict(zip(words[::2], map(int, words[1::2]), strict=True))
                    cache = sum(stat.get(f"{prefix}{e}_file", 0) for e in ("active", "inactive"))
                    yield int(limit), max(0, sum(map(int, usage)) - cache)
    # Some SLURM clusters have no cgroups, and kill a job that they see above its request.
    if megabytes := _env_int("SLURM_MEM_PER_NODE") or (
        _env_int("SLURM_MEM_PER_CPU") * _env_int("SLURM_CPUS_ON_NODE")
    ):
        yield megabytes * 2**20, psutil.Process().memory_info().rss


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's cgroups and of their parents, whose limits also apply.

    `controller` is "cpu" or "memory". A container sees its own cgroup as the root, so the deeper
    folders may not exist.
    """
    for line in _text(_MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, own = _CGROUPS / controller if controllers else _CGROUPS, Path(path.lstrip("/"))
            yield from (root / each for each in (own, *own.parents))


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="surrogateescape")
    except OSError:
        return ""


def _words(file: Path) -> list[str]:
    return _text(file).split()


def _env_int(name: str) -> int:
    """Return an environment variable as an integer, or 0 if it is unset or not a whole number."""
    value = os.environ.get(name, "")
    return int(value) if value.isdigit() else 0


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Set torch's number of threads inside a `with` block, if torch is already imported."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
