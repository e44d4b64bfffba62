"""A process for each core."""

import os
import signal
import sys
import threading
import time
from types import SimpleNamespace

import psutil
import pytest
import torch
import torch.distributed as dist

import uno_agents
from tests.players.remembering import Remembers
from tests.runs.helpers import (
    ROLLOUT,
    same,
    saved_steps,
    stopping_at,
    tiny_run,
    weights,
    write_model,
)
from uno_agents.runs import session, workers
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_agents.runs.plan import Budget
from uno_agents.runs.ranks import RankLostError
from uno_env import UnoError


@pytest.fixture(autouse=True)
def two_cores(monkeypatch, quick_reports, forked_children):
    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", ROLLOUT)


@pytest.fixture
def spawned(monkeypatch):
    children, child = [], workers.Child
    monkeypatch.setattr(workers, "Child", lambda *how: children.append(child(*how)) or children[-1])
    return children


@pytest.mark.slow
def test_two_processes_learn_together_and_the_same_each_time(tmp_path, capsys, spawned):
    flags = {"model": write_model(tmp_path / "mine.py"), "opponent": ["self", "past", "greedy"]}
    threads = torch.get_num_threads()
    first, second = (tiny_run(tmp_path / name, 4, threads=2, **flags) for name in "ab")
    assert capsys.readouterr().err.count("Training in 2 processes") == len(spawned) == 2
    assert first.steps == 4 * ROLLOUT
    assert same(weights(first.folder), weights(second.folder))
    # This one plays the leader's games on the leader's schedule, and lacks only the averaging.
    alone = tiny_run(tmp_path / "c", 2, threads=1, **flags)
    assert not same(weights(first.folder), weights(alone.folder))
    assert not any(psutil.pid_exists(child.pid) for child in spawned)
    assert torch.get_num_threads() == threads


def test_a_killed_process_is_explained_and_the_run_goes_on(tmp_path, monkeypatch, spawned):
    run, advance = tiny_run(tmp_path / "run", 1), AlgorithmLearner.advance

    def kill_and_advance(learner, progress):
        psutil.Process(spawned[0].pid).kill()
        return advance(learner, progress)

    with monkeypatch.context() as patch:
        patch.setattr(AlgorithmLearner, "advance", kill_and_advance)
        with pytest.raises(RankLostError, match="go on with --resume"):
            uno_agents.train(resume=run.folder, steps=5 * ROLLOUT, threads=2)
    assert saved_steps(run.folder) == ROLLOUT
    assert uno_agents.train(resume=run.folder, threads=1).steps == 5 * ROLLOUT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a thread")
def test_a_second_ctrl_c_stops_a_run_whose_worker_is_stuck(tmp_path, monkeypatch, spawned):
    advance, main = AlgorithmLearner.advance, threading.get_ident()
    suspended = []

    def suspend_and_advance(learner, progress):
        psutil.Process(spawned[0].pid).suspend()
        suspended.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)
        threading.Timer(1, signal.pthread_kill, [main, signal.SIGINT]).start()
        return advance(learner, progress)

    monkeypatch.setattr(AlgorithmLearner, "advance", suspend_and_advance)
    with pytest.raises(KeyboardInterrupt):
        tiny_run(tmp_path / "run", 4, threads=2)
    assert time.monotonic() - suspended[0] < workers._GLOO_TIMEOUT.seconds
    assert not psutil.pid_exists(spawned[0].pid)


def test_no_pickle_comes_from_a_port_that_other_users_can_reach(tmp_path, monkeypatch, spawned):
    group = dist.ProcessGroupGloo
    monkeypatch.setattr(
        dist, "ProcessGroupGloo", lambda *how: SimpleNamespace(allreduce=group(*how).allreduce)
    )
    assert tiny_run(tmp_path / "run", 2, threads=2).steps == 2 * ROLLOUT
    assert len(spawned) == 1


def test_three_processes_listen_only_on_loopback_and_leave_the_users_own_group_alone(
    tmp_path, monkeypatch, spawned
):
    addresses, advance = set(), AlgorithmLearner.advance

    def look_and_advance(learner, progress):
        for child in spawned:
            addresses.update(each.laddr.ip for each in psutil.Process(child.pid).net_connections())
        return advance(learner, progress)

    monkeypatch.setattr(AlgorithmLearner, "advance", look_and_advance)
    monkeypatch.setattr(session, "usable_cores", lambda: 3)
    monkeypatch.setattr(workers, "available_memory", lambda: 10**11)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    try:
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "no-such-interface")
        assert tiny_run(tmp_path / "run", 3, threads=3).steps == 3 * ROLLOUT
        assert dist.get_world_size() == 1
    finally:
        dist.destroy_process_group()
    assert (len(spawned), addresses) == (2, {"127.0.0.1"})
    assert os.environ["GLOO_SOCKET_IFNAME"] == "no-such-interface"


def test_a_model_that_fails_in_another_process_is_named(tmp_path):
    more = """
    def forward(self, observations, masks):
        import multiprocessing
        assert len(masks) < 32 or not multiprocessing.parent_process(), "not here"
        return self.head(self.body(observations))
    """
    with pytest.raises(UnoError, match="The model Mine raised AssertionError: not here"):
        tiny_run(tmp_path / "run", 2, threads=2, model=write_model(tmp_path / "mine.py", more))


@pytest.mark.slow
def test_what_cannot_be_shared_trains_in_one_process(tmp_path, capsys, spawned):
    tiny_run(tmp_path / "users", 2, threads=2, opponent=Remembers())
    locked = uno_agents.load("greedy")
    locked.lock = threading.Lock()
    assert tiny_run(tmp_path / "locked", 3, threads=2, opponent=locked).steps == 3 * ROLLOUT
    assert "one process trains" in capsys.readouterr().err
    assert not spawned


def test_a_short_or_large_run_takes_fewer_processes():
    budgets = [Budget(steps=ROLLOUT - 1), Budget(steps=3 * ROLLOUT), Budget(seconds=1)]
    assert [workers.process_count(4, each, 0) for each in budgets] == [1, 3, 1]
    assert [workers.process_count(2, Budget(seconds=120), each) for each in (0, 10**15)] == [2, 1]


@pytest.mark.slow
def test_each_process_resumes_with_its_own_buffers(tmp_path, spawned):
    flags = {"algo": "nfsp", "threads": 2, "set": {"hand_size": 2}}
    whole = tiny_run(tmp_path / "whole", 4, **flags)
    with stopping_at(2 * ROLLOUT):
        tiny_run(tmp_path / "broken", 4, **flags)
    resumed = uno_agents.train(resume=tmp_path / "broken")
    assert len(spawned) == 3
    assert same(weights(whole.folder), weights(resumed.folder))
