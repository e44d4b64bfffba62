"""What changes a run's weights is stored and used again; a GPU that fails costs no run."""

import json
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import uno_agents
from tests.runs.helpers import (
    ROLLOUT,
    TINY_FLAGS,
    same,
    saved_steps,
    stopping_at,
    tiny_run,
    weights,
    write_model,
)
from uno_agents.algorithms import devices
from uno_agents.runs import hardware, session, workers
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("uno", "forked_children")

TRAIN = f"train {' '.join(TINY_FLAGS)} --set max_turns=60"
OLD_GPU = "CUDA error: no kernel image is available for execution on the device"


def stored(folder, key="machine"):
    return json.loads(Path(folder, "run.json").read_text())[key]


def edit_machine(folder, **changes):
    file = Path(folder, "run.json")
    plan = json.loads(file.read_text())
    file.write_text(json.dumps(plan | {"machine": plan["machine"] | changes}))


def cores(monkeypatch, count, free=10**11):
    memory = SimpleNamespace(total=10**11, available=free)
    monkeypatch.setattr(session, "usable_cores", lambda: count)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)


@pytest.mark.slow
def test_a_run_of_two_processes_repeats_and_resumes_exactly_on_a_small_machine(monkeypatch):
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", 4 * ROLLOUT)
    cores(monkeypatch, 2)
    whole = tiny_run("whole", 8, threads=2, rules="barbie", players=3, opponent=["self", "past"])

    cores(monkeypatch, 1, free=0)
    with stopping_at(4 * ROLLOUT):
        uno_agents.train(config="whole/run.json", out="again")
    again = uno_agents.train(resume="again")
    assert same(weights(again.folder), weights(whole.folder))
    assert (stored("again")["processes"], stored("again", "changes")) == (2, [])


@pytest.mark.slow
def test_threads_are_stored_and_used_again_unless_the_flag_lowers_them(monkeypatch, capsys):
    seen, advance = [], AlgorithmLearner.advance
    monkeypatch.setattr(
        AlgorithmLearner,
        "advance",
        lambda *how: seen.append(torch.get_num_threads()) or advance(*how),
    )
    cores(monkeypatch, 2)
    tiny_run("run", threads=2)
    cores(monkeypatch, 1)
    uno_agents.train(config="run", out="again")
    uno_agents.train(resume="run", steps=2 * ROLLOUT)
    capsys.readouterr()
    uno_agents.train(resume="run", steps=3 * ROLLOUT, threads=1)
    assert seen == [2, 2, 2, 1]
    assert "trained in 1 process on cpu, with 2 threads" in capsys.readouterr().err
    change = stored("run", "changes")[-1]
    assert (change["steps"], change["before"]["machine"]["threads"]) == (2 * ROLLOUT, 2)


@pytest.mark.slow
@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_the_precision_is_used_again_on_another_processor(monkeypatch, has_bfloat16):
    monkeypatch.setattr(devices, "has_native_bfloat16", lambda _: has_bfloat16)
    first = tiny_run("first", 2, model=write_model(Path("mine.py")))
    monkeypatch.setattr(devices, "has_native_bfloat16", lambda _: not has_bfloat16)
    with stopping_at(ROLLOUT):
        uno_agents.train(config="first", out="again", trust_code=True)
    again = uno_agents.train(resume="again", trust_code=True)
    assert same(weights(again.folder), weights(first.folder))
    assert stored("again")["bfloat16"] is has_bfloat16


def test_stored_processes_that_cannot_start_are_not_silently_dropped(uno, run):
    edit_machine("run", processes=100_000)
    status, _, errors = uno(f"train --resume run --steps {2 * ROLLOUT}")
    assert (status, "100000 processes, which cannot start here" in errors) == (2, True)
    assert uno(f"train --resume run --steps {2 * ROLLOUT} --threads 1")[0] == 0


@pytest.mark.parametrize("change", [{"processes": 0}, {"device": "tpu"}, {"bfloat16": "no"}])
def test_a_damaged_machine_is_named(run, change):
    edit_machine("run", **change)
    with pytest.raises(UnoError, match=r"run\.json is damaged"):
        uno_agents.train(resume="run")


@pytest.fixture
def old_gpu(monkeypatch):
    """Torch calls it available, and every use of it fails."""

    def start():
        raise RuntimeError(f"{OLD_GPU}\nCompile with TORCH_USE_CUDA_DSA.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", start)
    monkeypatch.setattr(torch.cuda.random, "_lazy_init", start)


def test_an_unusable_gpu_leaves_auto_to_the_cpu_and_refuses_cuda(uno, old_gpu):
    status, _, errors = uno(f"{TRAIN} --steps 1 --out run")
    assert (status, stored("run")["device"]) == (0, "cpu")
    assert f"The GPU cannot be used ({OLD_GPU}), so the CPU trains." in errors
    assert "Training in 1 process on cpu" in errors
    for line in (f"{TRAIN} --out other", "train --resume run --minutes 1"):
        status, _, errors = uno(f"{line} --device cuda")
        assert status == 2
        assert errors == f"Error: The GPU cannot be used ({OLD_GPU}). Use --device cpu.\n"
    assert not Path("other").exists()


def test_a_run_of_a_gpu_goes_on_without_one(uno, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    tiny_run("run")
    edit_machine("run", device="cuda", threads=None, bfloat16=True)
    status, _, errors = uno(f"train --resume run --steps {2 * ROLLOUT}")
    assert (status, saved_steps(Path("run"))) == (0, 2 * ROLLOUT)
    assert "sees no CUDA device), so the CPU trains" in errors
    assert stored("run", "changes")[0]["before"]["machine"]["device"] == "cuda"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["load_state_dict", "advance"])
def test_a_gpu_that_fills_up_hands_the_run_to_the_cpu(uno, monkeypatch, method):
    with stopping_at(ROLLOUT):
        tiny_run("run", 3)
    edit_machine("run", device="cuda", threads=None)
    names, works = [], getattr(AlgorithmLearner, method)

    def unless_on_gpu(*how):
        if names[-1] == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
        return works(*how)

    monkeypatch.setattr(hardware, "gpu_problem", lambda: None)
    monkeypatch.setattr(hardware, "pick_device", lambda n: names.append(n) or torch.device("cpu"))
    monkeypatch.setattr(AlgorithmLearner, method, unless_on_gpu)
    status, _, errors = uno("train --resume run")
    assert "(CUDA out of memory.), so the CPU trains" in errors
    assert (status, "checkpoint" in errors) == (0, False)
    assert same(weights(Path("run")), weights(tiny_run("whole", 3, device="cpu").folder))


@pytest.mark.slow
def test_maskable_ppo_on_the_cpu_leaves_cuda_alone(uno, old_gpu, monkeypatch):
    seeded = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    assert uno(f"{TRAIN} --algo maskable-ppo --device cpu --steps 1")[0] == 0
    assert seeded == []


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ("WORLD_SIZE=2", "lacks RANK and MASTER_ADDR and MASTER_PORT"),
        ("WORLD_SIZE=2 RANK=0 MASTER_ADDR=127.0.0.1", "lacks MASTER_PORT"),
        ("WORLD_SIZE=two", "WORLD_SIZE must be a whole number"),
        ("WORLD_SIZE=2 RANK=2 MASTER_ADDR=127.0.0.1 MASTER_PORT={port}", "from 0 to 1, not '2'"),
        ("WORLD_SIZE=2 RANK=0 MASTER_ADDR=127.0.0.1 MASTER_PORT=x", "Check MASTER_ADDR and"),
        ("WORLD_SIZE= RANK=0 LOCAL_RANK=0", None),
    ],
)
def test_some_of_torchruns_variables_work_or_name_the_cause(uno, monkeypatch, variables, message):
    for name in ("RANK", "MASTER_ADDR", "MASTER_PORT"):
        monkeypatch.delenv(name, raising=False)
    with socket.create_server(("127.0.0.1", 0)) as own:
        for each in variables.format(port=own.getsockname()[1]).split():
            monkeypatch.setenv(*each.split("="))
        status, _, errors = uno(f"{TRAIN} --steps 1 --out run")
    if message is None:
        assert (status, saved_steps(Path("run"))) == (0, ROLLOUT)
    else:
        assert (status, len(errors.splitlines()), message in errors) == (2, 1, True)
