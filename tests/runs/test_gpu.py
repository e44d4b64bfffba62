"""Every algorithm and model on the simulated GPU: what they ask of it, and what they compute."""

import threading

import pytest
import torch

import uno_agents
from benchmarks.gpu import CASES, plan_of
from benchmarks.gpu_counts import CHECKING, UPDATING, count_iteration
from benchmarks.simulated_gpu import GPU, simulated_gpu
from tests.algorithms.helpers import algorithm_for
from tests.runs.helpers import learner_for, same, saved_steps, tiny_run, weights
from uno_agents.algorithms import collect_rollouts, forward_minibatch, minibatch
from uno_agents.algorithms.distribution import MaskedCategorical
from uno_agents.models.architecture import TRAINED_BY_DEFAULT
from uno_agents.runs import session
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_agents.runs.plan import RunPlan
from uno_agents.runs.ranks import Ranks
from uno_env import Rules
from uno_env.support import threads

pytestmark = pytest.mark.slow

SHORT_GAMES = Rules(hand_size=2, max_turns=6).to_dict()
# These differ from the default model only in sizes and features, so one algorithm is enough.
EARLIER = "move-scorer-1", "move-scorer-2", "move-scorer-3"
TESTED = [(algo, model) for algo, model in CASES if algo == "ppo" or model not in EARLIER]


def on_gpu(plan, saved=None):
    return AlgorithmLearner(plan, GPU, Ranks(), saved)


def small_plan(algo, model, **changes):
    updates = {"dmc": {"updates": 4}, "dqn": {"updates": 4, "target_every": 2}}
    updates["nfsp"] = updates["dqn"] | {"policy_updates": 3}
    settings = {"minibatch": 64, "horizon": 4} | updates.get(algo, {}) | changes
    return plan_of(algo, model, settings, rules=SHORT_GAMES)


@pytest.mark.parametrize(("algo", "model"), TESTED)
def test_updates_wait_for_nothing_keep_their_shapes_and_resume_anywhere(algo, model):
    plan = small_plan(algo, model)
    with simulated_gpu() as gpu:
        (learner := on_gpu(plan)).advance(0.0)
        saved = {key: each.cpu().clone() for key, each in learner.state_dict().items()}
        iteration = count_iteration(learner, gpu)
        (resumed := on_gpu(plan, saved)).advance(0.0)
        assert same(resumed.state_dict(), learner.state_dict())
        losses = {k: v for k, v in learner.driver.trainer.metrics().items() if k.endswith("_loss")}
    on_cpu = learner_for(plan, saved).advance(0.0)
    assert losses == pytest.approx({name: on_cpu[name] for name in losses}, rel=0.02, abs=1e-3)

    assert iteration.sources("wait", UPDATING) == {}
    assert sum(iteration.sources("wait", CHECKING).values()) == 1
    assert len(iteration.updates) >= 4
    if model == "recurrent-1":  # its sequences are padded to a power of two, which may vary
        assert iteration.kinds_of_update <= 3 < len(iteration.updates)
    else:
        assert iteration.kinds_of_update == (2 if algo == "nfsp" else 1)


@pytest.mark.filterwarnings("ignore:Dynamo detected a call to a `functools.lru_cache`")
def test_the_networks_and_the_losses_of_an_update_compile_as_one_graph(monkeypatch):
    monkeypatch.setattr(minibatch, "masked_categorical", MaskedCategorical)  # as on a GPU
    ppo = algorithm_for(uno_agents.PPO)
    rollout, _ = collect_rollouts(ppo.agent, horizon=2, afterstates=4)
    estimates = ppo.estimate(rollout)

    def losses():
        return ppo.losses(forward_minibatch(ppo.agent, rollout, estimates, 0))

    expected = losses()
    torch.testing.assert_close(torch.compile(losses, fullgraph=True, backend="eager")(), expected)


def test_a_default_rollout_takes_few_uploads():
    with simulated_gpu() as gpu:
        (learner := on_gpu(RunPlan())).advance(0.0)  # in which SOAP renews its bases six times
        iteration = count_iteration(learner, gpu)
    uploads = iteration.sources("upload")
    assert sum(uploads.values()) <= 128
    assert iteration.sources("wait", UPDATING) == {}
    assert iteration.kinds_of_update == 1


@pytest.mark.parametrize(("algo", "uploads"), [("dqn", 3), ("dmc", 2)])
def test_an_update_from_a_buffer_uploads_only_its_indices_and_inputs(algo, uploads):
    with simulated_gpu() as gpu:
        (learner := on_gpu(small_plan(algo, TRAINED_BY_DEFAULT, soap=0))).advance(0.0)
        iteration = count_iteration(learner, gpu)
    counts = {sum(each.kind == "upload" for each in update) for update in iteration.updates[1:]}
    assert counts == {uploads}


@pytest.mark.parametrize("algo", ["ppo", "nfsp"])
def test_a_run_trains_in_a_pool_saves_and_resumes(uno, algo):
    flags = {"algo": algo, "opponent": ["self", "past", "champion"], "players": 3}
    tune = {"updates": 2, "policy_updates": 2} if algo == "nfsp" else {}
    with simulated_gpu(bfloat16=True):
        run = tiny_run("run", tune=tune, device="cuda", **flags)
        first, steps = weights(run.folder), saved_steps(run.folder)
        uno_agents.train(resume="run", steps=2 * steps)
    assert saved_steps(run.folder) == 2 * steps
    assert not same(weights(run.folder), first)
    assert uno("evaluate run random --games 4 --threads 1")[0] == 0


def test_the_other_cores_step_the_games_and_compute_the_features(uno, monkeypatch):
    helped, run_job = set(), threads._run_job

    def noting(work, part, answer):
        if threading.current_thread() is not threading.main_thread():
            helped.add(getattr(work, "func", work).__module__)
        run_job(work, part, answer)

    monkeypatch.setattr(threads, "_run_job", noting)
    monkeypatch.setattr(threads, "_MIN_GAMES_PER_THREAD", 8)
    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    with simulated_gpu():
        tiny_run("run", device="cuda", threads=2)
    assert any(name.startswith("uno_env.") for name in helped)
    assert any(name.startswith("uno_agents.models.") for name in helped)
