"""The limits of a container or a job, as Linux and SLURM show them."""

from types import SimpleNamespace

import pytest

from uno_agents.runs.plan import Budget
from uno_agents.runs.workers import process_count
from uno_agents.support import cores

GB = 10**9
NO_LIMIT = 9223372036854771712
JOBS = {
    "v2, limited by a parent": (
        "0::/slurm/job_7/step_0",
        {
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_7/step_0/cpu.max": "max 100000",
            "slurm/job_7/memory.max": 8 * GB,
            "slurm/job_7/memory.current": 5 * GB,
            "slurm/job_7/memory.stat": f"anon {2 * GB}\nactive_file {GB}\ninactive_file {2 * GB}",
            "slurm/cpu.max": "250000 100000",
        },
    ),
    "v1, limited by a parent": (
        "4:memory:/slurm/job_7/step_0\n2:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/\n0::/",
        {
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": NO_LIMIT,
            "memory/slurm/job_7/memory.limit_in_bytes": 8 * GB,
            "memory/slurm/job_7/memory.usage_in_bytes": 5 * GB,
            "memory/slurm/job_7/memory.stat": f"inactive_file 0\ntotal_inactive_file {3 * GB}",
            "cpu/slurm/job_7/cpu.cfs_quota_us": -1,
            "cpu/slurm/job_7/cpu.cfs_period_us": 100000,
            "cpu/slurm/cpu.cfs_quota_us": 300000,
            "cpu/slurm/cpu.cfs_period_us": 100000,
        },
    ),
    "a container, which sees its cgroup as the root": (
        "0::/docker/abc",
        {"memory.max": 8 * GB, "memory.current": 2 * GB, "cpu.max": "300000 100000"},
    ),
}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A host of 32 cores and 256 GB. Returns a function that puts this process in a job."""
    memory = SimpleNamespace(total=256 * GB, available=200 * GB)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)
    monkeypatch.setattr("psutil.Process.memory_info", lambda _: SimpleNamespace(rss=GB))
    monkeypatch.setattr("loky.cpu_count", lambda: 32)
    monkeypatch.setattr(cores, "_MEMBERSHIPS", tmp_path / "cgroup", raising=False)
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path, raising=False)
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)

    def join(memberships, files):
        for name, content in (files | {"cgroup": memberships}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return join


def limits():
    return cores.usable_cores(), cores.total_memory(), cores.available_memory()


@pytest.mark.parametrize("job", JOBS)
def test_a_jobs_limits_count(host, job):
    assert process_count(32, Budget(seconds=120), 0) == 32
    host(*JOBS[job])
    assert process_count(32, Budget(seconds=120), 0) == 4  # 7 GB, at 1.5 each
    assert limits() == (3, 8 * GB, 6 * GB)


@pytest.mark.parametrize(
    "request_",
    [{"SLURM_MEM_PER_NODE": "8192"}, {"SLURM_MEM_PER_CPU": "256", "SLURM_CPUS_ON_NODE": "32"}],
)
def test_a_slurm_request_counts_without_cgroups(host, monkeypatch, request_):
    assert limits() == (32, 256 * GB, 200 * GB)
    for name, value in request_.items():
        monkeypatch.setenv(name, value)
    assert limits() == (32, 2**33, 2**33 - GB)
