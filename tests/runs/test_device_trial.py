"""`--device auto` on the simulated GPU, with a clock that each iteration moves by a set time."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import uno_agents
from benchmarks.simulated_gpu import simulated_gpu
from tests.runs.helpers import ROLLOUT, TINY, same, tiny_plan, tiny_run, weights, write_model
from uno_agents.runs import device_trial, session, workers
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_agents.runs.pool import stand_ins
from uno_agents.runs.ranks import Ranks
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("uno")


@pytest.fixture
def timed(monkeypatch):
    """An iteration takes `timed.cpu` or `timed.cuda` seconds, and adds its learner to `begun`."""
    state, advance = SimpleNamespace(now=0.0, cpu=1.0, cuda=1.0, begun=[]), AlgorithmLearner.advance

    def slowly(learner, progress):
        state.begun.append(learner)
        state.now += getattr(state, learner.device.type)
        return advance(learner, progress)

    monkeypatch.setattr(AlgorithmLearner, "advance", slowly)
    monkeypatch.setattr(device_trial, "perf_counter", lambda: state.now)
    with simulated_gpu():
        yield state


def device_of(folder):
    return json.loads(Path(folder, "run.json").read_text())["machine"]["device"]


def trial(cores=1, ranks=None, **changes):
    plan, _, _ = AlgorithmLearner.starting_point(tiny_plan(**changes), Ranks(), False)
    return device_trial.faster_device(AlgorithmLearner, plan, ranks or Ranks(), cores, None)


@pytest.mark.slow
@pytest.mark.parametrize(("faster", "slower"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_the_faster_device_trains_as_if_it_were_named_and_is_kept(timed, capsys, faster, slower):
    vars(timed).update({faster: 0.8, slower: 1.28})
    rows, states = [], (torch.get_rng_state(), np.random.get_state()[1].copy())  # noqa: NPY002
    run = tiny_run("run", callback=rows.append)
    gpu, cpu = (320, 200) if faster == "cuda" else (200, 320)
    said = f"A trial made {gpu} steps a second on the GPU, and {cpu} on the CPU.\n"
    assert said in capsys.readouterr().err
    assert (device_of("run"), [row["steps"] for row in rows]) == (faster, [ROLLOUT])
    assert torch.get_rng_state().equal(states[0])
    assert np.array_equal(np.random.get_state()[1], states[1])  # noqa: NPY002

    vars(timed).update({faster: 9.0, "begun": []})
    assert same(weights(run.folder), weights(tiny_run("named", device=faster).folder))
    uno_agents.train(config="run", out="again")
    uno_agents.train(resume="run", steps=2 * ROLLOUT)
    assert [each.device.type for each in timed.begun] == [faster] * 3


def test_there_is_no_trial_without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(session, "faster_device", lambda *_: pytest.fail("a trial"))
    assert device_of(tiny_run("run").folder) == "cpu"


class Costly:
    def act(self, observations, masks, rng):
        pytest.fail("the trial has called a user's opponent")


@pytest.mark.parametrize(("opponent", "device"), [("self", "cpu"), (Costly(), "cuda")])
def test_the_cpu_counts_the_processes_that_it_would_get(
    timed, monkeypatch, capsys, opponent, device
):
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", 1)
    monkeypatch.setattr(workers, "available_memory", lambda: 10**12)
    timed.cpu, timed.cuda = 1.28, 0.8
    assert trial(cores=2, opponents=(opponent,)) == device
    said = (
        "400 on the CPU (2 times those of one process)." if device == "cpu" else "200 on the CPU."
    )
    assert said in capsys.readouterr().err


def test_a_cpu_that_has_lost_is_not_waited_for(timed, capsys):
    timed.cpu = 100.0
    assert trial() == "cuda"
    assert (timed.begun[-1].device.type, timed.begun[-1].steps) == ("cpu", 0)
    assert "and fewer on the CPU." in capsys.readouterr().err


def test_the_cpu_is_timed_on_a_smaller_minibatch(timed, monkeypatch):
    monkeypatch.setattr(device_trial, "LARGEST_CPU_MINIBATCH", TINY["minibatch"] // 4)
    timed.cpu = 0.8
    assert trial() == "cuda"
    sizes = {each.device.type: each.settings.minibatch for each in timed.begun}
    assert sizes == {"cuda": 32, "cpu": 8}


def test_ranks_go_by_the_slowest_of_them(timed, capsys):
    class BesideASlowGpu(Ranks):
        others = iter([(100.0, 2.56), (999.0, 0.1)])

        def gathered(self, own):
            return [own, type(own)(*next(self.others))]

        def send(self, value, rank):
            self.sent = value

        def totals(self, counts):
            return counts

    timed.cpu, timed.cuda, ranks = 1.28, 0.8, BesideASlowGpu(0, 2)
    assert trial(ranks=ranks) == ranks.sent == "cpu"
    assert "200 steps a second on the GPU, and 400 on the CPU." in capsys.readouterr().err


def test_only_our_scripts_and_networks_play_in_a_trial(run):
    Path("paid.py").write_text("raise SystemExit('imported')")
    ours = "self", "past", "styles", "casual", "champion", str(run)
    assert stand_ins(tiny_plan(opponents=ours)) == (ours, True)
    for other in ("paid.py:Bot", "search:casual", Costly()):
        assert stand_ins(tiny_plan(opponents=("self", other))) == (("self", "greedy"), False)


def forward_with(term):
    return f"""
    def forward(self, observations, masks):
        return self.head(self.body(observations)) + {term}
    """


@pytest.mark.slow
def test_a_model_that_fails_only_on_the_gpu_trains_on_the_cpu(timed, capsys):
    tiny_run("run", model=write_model(Path("mine.py"), forward_with("torch.zeros(79)")))
    assert device_of("run") == "cpu"
    assert "to be on the same device" in capsys.readouterr().err


def test_a_fault_on_both_devices_is_not_blamed_on_the_gpu(timed, capsys):
    with pytest.raises(UnoError, match="ZeroDivisionError"):
        tiny_run("run", algo=type("Faulty", (uno_agents.DQN,), {"learn": lambda *_: 1 / 0}))
    assert "GPU" not in capsys.readouterr().err
