import csv
import json
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.runs.helpers import (
    ROLLOUT,
    TINY_FLAGS,
    launch,
    same,
    saved_steps,
    tiny_plan,
    tiny_run,
    wait_for,
    weights,
)
from uno_agents import load
from uno_agents.runs import session
from uno_agents.runs.plan import Budget
from uno_agents.support.storage import LOCK_FILE
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("quick_reports")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def logged(folder):
    return list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))


@pytest.mark.draws_curve
def test_a_run_leaves_its_logs_and_its_curve(tmp_path):
    run = tiny_run(tmp_path, 2).folder
    last = logged(run)[-1]
    assert int(last["steps"]) == 2 * ROLLOUT
    assert float(last["low"]) <= float(last["win_rate"]) <= float(last["high"])
    scalar = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("win_rate")[-1]
    assert (scalar.step, scalar.value) == (2 * ROLLOUT, pytest.approx(float(last["win_rate"])))
    with Image.open(run / "curve.png") as curve:
        assert len(curve.getcolors(2**24)) > 10
    plan = json.loads((run / "run.json").read_text())
    assert (plan["format"], plan["environment_version"], plan["rules"]["players"]) == (3, 0, 2)
    assert plan["settings"]["clip"] == 0.2
    sample = Path(__file__).parents[1] / "stored/format-3-machine/run/run.json"
    optional = ("algo_code", "opponent_weights")
    assert [key for key in plan if key not in optional] == list(json.loads(sample.read_text()))


@pytest.mark.slow
def test_a_run_gives_the_same_weights_after_ctrl_c_and_kill(tmp_path):
    whole, broken, rollouts = tmp_path / "whole", tmp_path / "broken", 25
    session.start(tiny_plan(rollouts), whole, threads=1)
    # Slowed down and checkpointed often, so that the signals land in the middle on any machine.
    script = tmp_path / "slow.py"
    script.write_text(
        "import time\n"
        "from uno_agents.cli import main\n"
        "from uno_agents.runs import loop, algorithm_learner, reporter\n"
        "loop.FIRST_CHECKPOINT_GAP, reporter.BASELINE_GAMES = 0.2, 2\n"
        "advance = (learner := algorithm_learner.AlgorithmLearner).advance\n"
        "learner.advance = lambda *given: time.sleep(0.25) or advance(*given)\n"
        "main('train')\n"
    )
    first = launch(script, "--steps", rollouts * ROLLOUT, "--out", broken, *TINY_FLAGS)
    wait_for(broken / "policy.safetensors", first)
    first.send_signal(signal.SIGINT)
    said = first.communicate()[1]
    assert first.returncode == 130
    assert f"--resume {broken}" in said
    assert "Traceback" not in said

    stopped_at = saved_steps(broken)
    (broken / "policy.safetensors").unlink()
    second = launch(script, "--resume", broken)
    wait_for(broken / "policy.safetensors", second)
    second.kill()
    second.communicate()
    assert 0 < stopped_at < saved_steps(broken) < rollouts * ROLLOUT

    session.resume(broken, threads=1)
    assert same(weights(broken), weights(whole))


def test_steps_are_the_total_and_minutes_count_from_now(run):
    assert session.resume(run, Budget(steps=5 * ROLLOUT)).steps == 5 * ROLLOUT
    before = session.resume(run)
    assert before.steps == 5 * ROLLOUT
    assert session.resume(run, Budget(seconds=0.01)).seconds >= before.seconds + 0.01
    steps = [int(row["steps"]) for row in logged(run)]
    assert steps == sorted(set(steps))
    with pytest.raises(UnoError, match="give a larger number"):
        session.resume(run, Budget(steps=1))


def test_a_run_killed_before_its_first_checkpoint_starts_over(run):
    expected = weights(run)
    for path in run.glob("*.safetensors"):
        path.unlink()
    session.resume(run)
    assert same(weights(run), expected)


def test_nothing_is_overwritten(run, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(UnoError, match=r"already holds a run.*Go on with --resume"):
        tiny_run(run, seed=1)
    for used in (tmp_path, run / "curve.png"):
        with pytest.raises(UnoError, match="not an empty folder"):
            session.start(tiny_plan(), used)
    with pytest.raises(UnoError, match="Unknown setting"):
        session.start(tiny_plan(settings={"nope": 1}), tmp_path / "new")
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_two_processes_cannot_share_a_run(uno, run):
    holding = (
        "import filelock, sys\nwith filelock.FileLock(sys.argv[1]): open('held', 'w'); input()"
    )
    with launch("-c", holding, run / LOCK_FILE, stdin=subprocess.PIPE) as first:
        wait_for(Path("held"), first)
        status, _, errors = uno("train --resume run")
    assert (status, "Another process is writing" in errors) == (2, True)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("resume.safetensors", lambda data: data[:-9], "resume.safetensors is damaged"),
        ("resume.safetensors", None, "is missing.*--init"),
        ("run.json", None, "holds no run"),
        ("run.json", lambda data: data[:50], "damaged or cut off"),
        ("run.json", lambda data: data.replace(b'"format": 3', b'"format": 9'), "Upgrade"),
        ("run.json", lambda data: data.replace(b'"seed"', b'"sed"'), "is damaged"),
        ("run.json", lambda data: data.replace(b'"width": 16', b'"width": 8'), "does not fit"),
    ],
)
def test_a_damaged_run_is_explained_and_left_alone(run, name, damage, message):
    if damage is None:
        (run / name).unlink()
    else:
        (run / name).write_bytes(damage((run / name).read_bytes()))
    before = contents(run)
    with pytest.raises(UnoError, match=message):
        session.resume(run, Budget(steps=9 * ROLLOUT))
    assert contents(run) == before


def test_metrics_that_a_spreadsheet_rewrote_are_kept_aside(run):
    rewritten = (run / "metrics.csv").read_text().replace(",", ";")
    (run / "metrics.csv").write_text(rewritten)
    session.resume(run, Budget(steps=3 * ROLLOUT))
    assert [path.read_text() for path in run.glob("metrics-*.csv")] == [rewritten]
    assert int(logged(run)[-1]["steps"]) == 3 * ROLLOUT


@pytest.mark.parametrize(("algo", "suffix"), [("ppo", ".safetensors"), ("maskable-ppo", ".zip")])
def test_snapshots_are_players_from_along_the_run(tmp_path, algo, suffix):
    run = tiny_run(tmp_path, 4, keep_every=2 * ROLLOUT - 1, algo=algo)
    assert [path.name for path in run.snapshots] == [f"{n * ROLLOUT:012}{suffix}" for n in (2, 4)]
    early, late, final = (load(each).network.state_dict() for each in (*run.snapshots, tmp_path))
    assert same(late, final)
    assert not same(early, late)


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_resuming_a_finished_run_changes_its_player_only_if_that_is_behind(tmp_path, algo):
    tiny_run(tmp_path, algo=algo)
    (player,) = [*tmp_path.glob("policy.*"), *tmp_path.glob("*.zip")]
    early = player.read_bytes()
    session.resume(tmp_path, command="again")
    assert player.read_bytes() == early
    session.resume(tmp_path, Budget(steps=2 * ROLLOUT))
    late = load(tmp_path).network.state_dict()
    player.write_bytes(early)
    session.resume(tmp_path)
    assert same(load(tmp_path).network.state_dict(), late)
