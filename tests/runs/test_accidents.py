"""Damaged files, weights that are no numbers, full disks and too little memory."""

import errno
import json
import os
from pathlib import Path

import pytest
import torch

from tests.runs.helpers import ROLLOUT, TINY_FLAGS, saved_steps
from uno_agents import load, train
from uno_agents.models.checkpoint import read_tensors, write_tensors
from uno_agents.runs import ranks
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_env import UnoError

RESUME = f"train --resume run --steps {3 * ROLLOUT}"
STATE, POLICY = Path("run/resume.safetensors"), Path("run/policy.safetensors")


@pytest.fixture
def refusal(uno, run):
    """The message for resuming a small run, whose player must then be as it was."""
    good = POLICY.read_bytes()

    def resume():
        status, _, errors = uno(RESUME)
        assert (status, POLICY.read_bytes()) == (2, good)
        return errors

    return resume


def zero_second_half(file):
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))


@pytest.mark.slow
@pytest.mark.parametrize("part", ["network/", "average/", "algorithm/"])
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_state_that_is_not_finite_is_not_resumed(refusal, part, value):
    tensors, metadata = read_tensors(STATE)
    floats = (
        each for name, each in tensors.items() if name.startswith(part) and each.is_floating_point()
    )
    # Of the algorithm's tensors, the largest are the optimizer's.
    max(floats, key=torch.numel).view(-1)[0] = value
    write_tensors(STATE, tensors, metadata)
    assert "resume.safetensors holds weights that are not numbers" in refusal()


def test_weights_that_go_bad_are_not_saved(refusal, monkeypatch):
    def spoil(average, *_):
        next(average.critic.parameters()).data.fill_(torch.nan)

    monkeypatch.setattr("uno_agents.runs.algorithm_learner.update_average", spoil)
    assert "keeps the last good ones" in refusal()
    assert saved_steps(STATE.parent) == ROLLOUT


def test_a_checkpoint_that_has_rotted_is_refused(refusal):
    zero_second_half(STATE)
    errors = refusal()
    assert "resume.safetensors is damaged (its checksum does not match)" in errors
    assert "--init run" in errors
    zero_second_half(POLICY)
    with pytest.raises(UnoError, match="checksum does not match"):
        load("run")


@pytest.mark.parametrize(
    "change",
    [
        {"settings": []},
        {"budget": {"steps": "x"}},
        {"keep_every": "x"},
        {"init": 3},
        {"on_fault": 1},
    ],
)
def test_a_damaged_plan_is_named(refusal, change):
    plan = Path("run/run.json")
    plan.write_text(json.dumps(json.loads(plan.read_text()) | change))
    assert "run.json is damaged" in refusal()


def test_a_full_disk_names_the_file(refusal, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert "Cannot write run/run.json: No space left on device" in refusal()


def test_a_gpu_that_is_full_on_resuming_is_not_blamed_on_the_checkpoint(refusal, monkeypatch):
    def full(*_):
        raise torch.cuda.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(AlgorithmLearner, "load_state_dict", full)
    errors = refusal()
    assert "too little memory for this run (CUDA out of memory.)" in errors
    assert "checkpoint" not in errors


def test_a_rollout_that_cannot_fit_is_refused_at_once(uno, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 8e9}))
    status, _, errors = uno("train --tune minibatch=65536 --tune horizon=256 --device cpu")
    assert status == 2
    assert "smaller minibatch, horizon" in errors


def test_a_run_goes_on_while_a_spreadsheet_holds_its_metrics(uno, monkeypatch):
    replace = Path.replace

    def unless_open(self, target):
        if target.name in ("metrics.csv", "curve.png"):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", unless_open)
    status, _, errors = uno(f"train {' '.join(TINY_FLAGS)} --steps {ROLLOUT} --out run")
    assert (status, saved_steps(Path("run"))) == (0, ROLLOUT)
    assert "run/metrics.csv could not be written" in errors
    assert [row["steps"] for row in train(resume="run").metrics] == [ROLLOUT]
    monkeypatch.setattr(Path, "replace", replace)
    assert uno("train --resume run")[0] == 0
    assert [path.name for path in Path("run").glob("metrics*")] == ["metrics.csv"]
    assert len(Path("run/metrics.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("gpus", "has_nccl", "backend"),
    [(2, True, "cpu:gloo,cuda:nccl"), (1, True, "gloo"), (2, False, "gloo")],
)
def test_ranks_fall_back_on_gloo(monkeypatch, gpus, has_nccl, backend):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    assert ranks.backend_for(torch.device("cuda")) == backend
