"""The same command goes on with its run; anything else is refused; no file runs code."""

import json
import shlex
import signal
import sys
from pathlib import Path

import psutil
import pytest

import uno_agents
from tests.runs.helpers import (
    ROLLOUT,
    TINY_FLAGS,
    launch,
    same,
    saved_steps,
    stopping_at,
    tiny_run,
    wait_for,
    weights,
    write_model,
)
from tests.tournament.evaluating import write_player
from uno_agents.algorithms.ppo import FINE_TUNING, PPO
from uno_agents.models.architecture import Architecture
from uno_agents.models.checkpoint import read_tensors, write_tensors
from uno_agents.runs import run_folder, session, workers
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("uno", "forked_children")

TRAIN = f"train {' '.join(TINY_FLAGS)} --set max_turns=60"
# Two processes. The second rollout waits for the file `signalled`.
JOB = """
import os, time
from uno_agents.cli import main
from uno_agents.runs import algorithm_learner, reporter, session, workers

reporter.BASELINE_GAMES, session.usable_cores, workers.LEAST_STEPS_EACH = 2, lambda: 2, 1
advance = algorithm_learner.AlgorithmLearner.advance

def advance_once_signalled(learner, progress):
    while learner.steps and not os.path.exists("signalled"):
        open("waiting", "w").close()
        time.sleep(0.02)
    return advance(learner, progress)

algorithm_learner.AlgorithmLearner.advance = advance_once_signalled
main()
"""


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).glob("*.*") if path.name != ".lock"}


def edit_plan(folder, **changes):
    file = Path(folder, "run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="has no SIGUSR1")
def test_a_scheduler_signals_every_process_and_runs_the_command_again(uno, monkeypatch):
    line = f"{TRAIN} --steps {8 * ROLLOUT} --threads 2 --rules barbie --players 3"
    Path("job.py").write_text(JOB)
    job = launch("job.py", *shlex.split(line), "--out", "run")
    try:
        wait_for(Path("waiting"), job)
        leader = psutil.Process(job.pid)
        (worker,) = [each for each in leader.children() if "LokyProcess" in str(each.cmdline())]
        for process in (worker, leader):
            process.send_signal(signal.SIGUSR1)
        worker.send_signal(signal.SIGTERM)  # as at the job's time limit
        Path("signalled").touch()
        errors = job.communicate(timeout=240)[1]
    finally:
        job.kill()
    assert (job.returncode, saved_steps(Path("run"))) == (130, 4 * ROLLOUT), errors

    status, _, errors = uno(f"{line} --out run")
    assert (status, "Training in 2 processes" in errors) == (0, True), errors
    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", 1)
    assert uno(f"{line} --out whole")[0] == 0
    assert same(weights(Path("run")), weights(Path("whole")))


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_the_same_call_goes_on_and_a_finished_run_says_so(uno, algo):
    flags = {"algo": algo, "init": tiny_run("first", algo=algo), "opponent": ["self", "greedy"]}
    with stopping_at(ROLLOUT):
        tiny_run("run", 2, **flags)
    assert tiny_run("run", 2, **flags).steps == 2 * ROLLOUT
    stops = [each["steps"] for each in run_folder.read_plan(Path("run")).changes]
    assert stops == ([] if algo == "ppo" else [ROLLOUT])
    before = contents("run")
    line = f"--algo {algo} --init first --opponent self --opponent greedy --steps {2 * ROLLOUT}"
    status, _, errors = uno(f"{TRAIN} {line} --out run")
    assert (status, "run is finished already" in errors) == (0, True)
    assert contents("run") == before


def test_the_same_minutes_count_from_the_runs_start():
    with stopping_at(ROLLOUT):
        tiny_run("run", steps=None, minutes=60)
    with stopping_at(2 * ROLLOUT):
        tiny_run("run", steps=None, minutes=60)
    assert run_folder.read_plan(Path("run")).budget.seconds == 3600


def test_other_settings_are_refused_by_name(uno):
    line = f"{TRAIN} --out run"
    assert uno(f"{line} --steps 1")[0] == 0
    before = contents("run")
    for flags, difference in {
        "--steps 1 --seed 1": "seed is 0 there and 1 here",
        "--steps 2": "steps is 1 there and 2 here",
        "--minutes 1": "minutes is None there and 1.0 here",
        "--steps 1 --players 3": "players is 2 there and 3 here",
        "--steps 1 --tune clip=0.3": "clip is 0.2 there and 0.3 here",
        "--steps 1 --tune model.critic_width=8": "model.critic_width is 48 there",
        "--steps 1 --opponent greedy": "opponent is 'self' there and 'greedy' here",
        "--steps 1 --algo maskable-ppo": "algo is 'ppo' there and 'maskable-ppo' here",
        "--steps 1 --init run": "init is None there and 'run' here",
    }.items():
        status, _, errors = uno(f"{line} {flags}")
        assert (status, len(errors.splitlines()), difference in errors) == (2, 1, True), errors
    assert contents("run") == before


def test_other_code_is_refused(uno):
    Path("helper_of_resumed.py").write_text("GAIN = 1")
    model = write_model(Path("mine.py"), "import helper_of_resumed")
    line = f"{TRAIN} --model {model} --steps {2 * ROLLOUT} --out run"
    with stopping_at(ROLLOUT):
        tiny_run("run", 2, model=model)
    for file in map(Path, ("mine.py", "helper_of_resumed.py")):
        file.write_text((text := file.read_text()) + "\nEDITED = True\n")
        assert "the code of Mine has changed" in uno(line)[2]
        file.write_text(text)
    assert (uno(line)[0], saved_steps(Path("run"))) == (0, 2 * ROLLOUT)


def test_a_class_that_is_given_again_must_be_the_same_and_reaches_the_workers(monkeypatch):
    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", 2 * ROLLOUT)
    Path("gain_of_given.py").write_text("GAIN = 2")
    more = """
    def forward(self, observations, masks):
        import gain_of_given
        return gain_of_given.GAIN * self.head(self.body(observations))
    """
    model = write_model(Path("mine.py"), more)
    tiny_run("run", model=model)
    kind = Architecture.of(model).model_class
    uno_agents.train(resume="run", model=kind, steps=5 * ROLLOUT, threads=2)
    assert run_folder.read_plan(Path("run")).machine.processes == 2
    edited = Architecture.of(write_model(Path("mine.py"), more.replace("*", "+"))).model_class
    with pytest.raises(UnoError, match="code of Mine has changed"):
        uno_agents.train(resume="run", model=edited, steps=9 * ROLLOUT)


def test_a_changed_opponent_is_refused_until_it_is_named_again(uno):
    tiny_run("rival")
    line = f"{TRAIN} --opponent self --opponent rival --steps 1 --out run"
    assert uno(line)[0] == 0
    uno_agents.train(resume="rival", steps=2 * ROLLOUT)
    more = f"--steps {2 * ROLLOUT}"
    for each in ("train --config run --out again", line, f"train --resume run {more}"):
        status, _, errors = uno(each)
        assert (status, "The opponent rival has changed" in errors) == (2, True)
    assert not Path("again").exists()
    assert "trains against self, rival" in uno("train --resume run --opponent greedy")[2]
    assert uno(f"{errors.partition(': uno ')[2].strip()} {more}")[0] == 0
    assert "opponent_hashes" in run_folder.read_plan(Path("run")).changes[0]["before"]


def test_an_opponent_whose_weights_have_changed_is_refused(uno):
    spec = write_player(Path("rival.py"))
    Path("rival.py").write_text(Path("rival.py").read_text() + "TABLE = open('table.txt').read()")
    Path("table.txt").write_text("1")
    line = f"{TRAIN} --opponent {spec} --steps 1 --out run"
    assert (uno(line)[0], uno(line)[0]) == (0, 0)
    Path("table.txt").write_text("2")
    assert "rival.py:Player, which reads table.txt, has changed" in uno(line)[2]


@pytest.mark.slow
@pytest.mark.parametrize("command", [f"{TRAIN} --opponent", "exploit --games 2 --search-games 0"])
def test_an_opponent_that_a_variable_has_changed_is_refused(uno, monkeypatch, command):
    spec = write_player(Path("rival.py"))
    Path("rival.py").write_text(Path("rival.py").read_text() + "KIND = os.environ['RIVAL']")
    monkeypatch.setenv("RIVAL", "greedy")
    monkeypatch.setitem(FINE_TUNING, "minibatch", 32)
    line = f"{command} {spec} --steps 1 --set max_turns=20 --out run"
    assert (uno(line)[0], uno(line)[0]) == (0, 0)
    monkeypatch.setenv("RIVAL", "random")
    status, _, errors = uno(line)
    assert (status, "RIVAL" in errors) == (2, True)


class Nth:
    def __init__(self, place):
        self.place = place

    def act(self, observations, masks, rng):
        return masks.argsort(1)[:, self.place]


def test_an_opponent_that_is_an_object_is_known_by_its_state():
    tiny_run("run", opponent=Nth(-1))
    assert tiny_run("run", opponent=Nth(-1)).steps == ROLLOUT
    with pytest.raises(UnoError, match="class Nth> has changed"):
        tiny_run("run", opponent=Nth(78))


def test_a_changed_init_is_refused_wherever_it_would_count(uno):
    tiny_run("first")
    line = f"{TRAIN} --init first --steps 1 --out run"
    assert uno(line)[0] == 0
    uno_agents.train(resume="first", steps=2 * ROLLOUT)
    assert "weights of first have changed" in uno("train --config run --out again")[2]
    assert "init has other weights" in uno(line)[2]
    assert uno(f"train --resume run --steps {2 * ROLLOUT}")[0] == 0
    for file in Path("run").glob("*.safetensors"):
        file.unlink()
    assert "weights of first have changed" in uno("train --resume run")[2]


def test_jobs_that_start_together_each_get_a_folder(uno, monkeypatch):
    make = AlgorithmLearner.__init__

    def while_another_job_starts(*how):
        monkeypatch.setattr(AlgorithmLearner, "__init__", make)
        tiny_run(None, seed=1)
        make(*how)

    monkeypatch.setattr(AlgorithmLearner, "__init__", while_another_job_starts)
    assert uno(f"{TRAIN} --steps 1")[0] == 0
    assert [run_folder.read_plan(Path(f"runs/run-{n}")).seed for n in (1, 2)] == [1, 0]
    assert len({run_folder.unused_folder(Path("runs"), "run") for _ in range(2)}) == 2


@pytest.fixture
def gift():
    """A run beside a file that leaves the mark `ran` when it is imported."""
    tiny_run("gift/run", opponent="greedy")
    write_player(Path("gift/rival.py"), "pass")
    with Path("gift/rival.py").open("a") as file:
        file.write("\nopen('ran', 'w').close()\n")


def assert_refused(uno, line):
    status, _, errors = uno(line)
    assert (status, "--trust-code" in errors, Path("ran").exists()) == (2, True, False), line


def test_code_that_a_run_names_never_runs_without_trust(uno, gift):
    resume = f"train --resume gift/run --steps {2 * ROLLOUT}"
    code = "gift/rival.py:Player"
    for pool in (code, f"search:{code}", "gift.rival:Player", ["self", code]):
        edit_plan("gift/run", opponent=pool)
        for line in (resume, "train --config gift/run/run.json"):
            assert_refused(uno, line)
        with pytest.raises(UnoError, match="trust_code=True"):
            uno_agents.train(resume="gift/run")
    edit_plan("gift/run", opponent=code, opponent_files=None)
    assert uno(f"{resume} --trust-code")[0] == uno(f"{resume} --opponent {code}")[0] == 0
    assert Path("ran").exists()


def test_a_runs_init_never_runs_without_trust(uno, gift):
    edit_plan("gift/run", init="gift/rival.py:Player")
    assert_refused(uno, "train --config gift/run")
    state = Path("gift/run/resume.safetensors")
    write_tensors(state, {}, read_tensors(state).metadata)
    assert (uno("train --resume gift/run")[0], Path("ran").exists()) == (2, False)
    for file in state.parent.glob("*.safetensors"):
        file.unlink()
    assert_refused(uno, "train --resume gift/run")
    assert_refused(uno, "exploit greedy --set max_turns=60 --out gift/run")


def test_a_stored_plan_is_not_trusted_under_another_name_but_the_users_own_flags_are(uno, gift):
    edit_plan("gift/run", opponent="gift/rival.py:Player", trust_code=True)
    Path("gift/flags.json").write_bytes(Path("gift/run/run.json").read_bytes())
    Path("resume.toml").write_text('resume = "gift/run"')
    for config in ("gift/flags.json", "resume.toml"):
        assert_refused(uno, f"train --config {config}")
    Path("mine.toml").write_text('opponent = "gift/rival.py:Player"\nsteps = 1')
    assert (uno(f"{TRAIN} --config mine.toml")[0], Path("ran").exists()) == (0, True)


def test_no_stored_run_takes_a_setting_from_the_defaults_which_may_change():
    files = (Path(__file__).parents[1] / "stored").rglob("run.json")
    plans = [run_folder.read_plan_file(file) for file in files if "unkept" not in file.parts]
    lacking = [
        PPO.Settings.model_fields.keys() - e.settings.keys() for e in plans if e.algo == "ppo"
    ]
    assert len(lacking) > 10
    assert not any(lacking)


def test_a_released_run_against_a_folder_named_like_a_built_in_still_means_the_folder():
    sample = json.loads((Path(__file__).parents[1] / "stored/format-2/run/run.json").read_text())
    pool = {"opponent": ["styles", "styles", "champion-2"], "opponent_hashes": [None, "1f", "2e"]}
    Path("run.json").write_text(json.dumps(sample | pool))
    opponents = run_folder.read_plan(Path()).opponents
    assert [each.replace("\\", "/") for each in opponents] == ["styles", "./styles", "./champion-2"]
