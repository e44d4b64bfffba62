"""Two real ranks on this machine, each in a folder of its own as on two machines."""

import os
import shutil
import socket
import sys

import pytest
from safetensors.torch import load_file

from tests.runs.helpers import (
    MLP,
    ROLLOUT,
    TINY,
    TINY_FLAGS,
    launch,
    same,
    saved_steps,
    tiny_plan,
    wait_for,
    weights,
)
from uno_agents.runs import session, workers
from uno_agents.runs.plan import Budget

SPY = """
import os
from safetensors.torch import save_file
from uno_agents.cli import main
from uno_agents.runs import loop, algorithm_learner, reporter

loop.FIRST_CHECKPOINT_GAP, reporter.BASELINE_GAMES = 0.2, 2
advance = algorithm_learner.AlgorithmLearner.advance

def advance_and_tell(learner, progress):
    numbers = advance(learner, progress)
    save_file(learner.state_dict(), os.environ["SPY"] + os.environ["RANK"])
    return numbers

algorithm_learner.AlgorithmLearner.advance = advance_and_tell
main("train")
"""
USERS_MODEL = f"""{MLP}
from uno_agents.runs import reporter

reporter.BASELINE_GAMES = 2
flags = dict(tune={TINY}, steps=1, set=dict(max_turns=30))
first = uno_agents.train(model=Mine, out="first", **flags)
second = uno_agents.train(init="first", out="second", trust_code=True, **flags)
assert first.steps == second.steps == {2 * ROLLOUT}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def job(tmp_path, monkeypatch, quick_reports):
    (tmp_path / "spy.py").write_text(SPY)
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return os.environ | {"SPY": str(tmp_path / "rank"), "GLOO_SOCKET_IFNAME": loopback}


@pytest.mark.slow
def test_one_torchrun_job_trains_a_users_model_twice_and_resumes_a_lone_run_in_step(
    tmp_path, job, monkeypatch, forked_children
):
    (tmp_path / "spy.py").write_text(USERS_MODEL + SPY)
    run = session.start(tiny_plan(2), tmp_path / "run").folder
    local = shutil.copytree(run, tmp_path / "local")
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    arguments = [f"--master-port={free_port()}", tmp_path / "spy.py", "--resume", run]
    process = launch(*torchrun, *arguments, "--steps", 8 * ROLLOUT, env=job, cwd=tmp_path)
    said = process.communicate()[1]
    assert process.returncode == 0, said
    assert not same(weights(tmp_path / "first"), weights(tmp_path / "second"))

    first, second = (load_file(tmp_path / f"rank{rank}") for rank in range(2))
    assert not first["arena0/seeds"].equal(second["arena0/seeds"])
    shared = [key for key in first if not key.startswith(("arena", "algorithm"))]
    assert same({key: first[key] for key in shared}, {key: second[key] for key in shared})
    assert first["counts/all"].tolist()[::2] == [8 * ROLLOUT, 2 + 3]

    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", 1)
    session.resume(local, Budget(steps=8 * ROLLOUT), threads=2)
    assert same(weights(local), weights(run)), "two workers train as two ranks do"


@pytest.mark.slow
def test_a_killed_rank_ends_the_job_and_one_machine_goes_on(tmp_path, job, forked_children):
    job |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    machines = [tmp_path / "first", tmp_path / "second"]
    ranks = []
    for rank, folder in enumerate(machines):
        folder.mkdir()
        arguments = [tmp_path / "spy.py", "--minutes", 5, "--out", "run", *TINY_FLAGS]
        ranks.append(launch(*arguments, env=job | {"RANK": str(rank)}, cwd=folder))
    run = machines[0] / "run"
    try:
        wait_for(run / "policy.safetensors", ranks[0])
        ranks[1].kill()
        said = ranks[0].communicate(timeout=60)[1]
    finally:
        for process in ranks:
            process.kill()
            process.communicate()
    assert ranks[0].returncode == 2
    assert "Another rank of this job has died" in said
    assert "Traceback" not in said
    assert not list(machines[1].iterdir())
    steps = saved_steps(run) + 2 * ROLLOUT
    result = session.resume(run, Budget(steps=steps))
    assert (result.steps, result.plan.machine.processes) == (steps, 2)
