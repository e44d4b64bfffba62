import contextlib
import os
import signal

import pytest

from tests.tournament.evaluating import (
    arguments,
    evaluate,
    measured,
    read_results,
    start_evaluate,
    wait_until,
    write_player,
)

# Once the folder `gate` exists, the player leaves the id of the process that asks it there.
DAWDLING = """
gate = os.path.join(os.path.dirname(__file__), "gate")
if os.path.isdir(gate):
    open(os.path.join(gate, str(os.getppid())), "w").close()
    if not os.path.exists(gate + "-open"):
        time.sleep(0.01)
"""
SETTINGS = {"games": 16_000, "record": 2}


@pytest.mark.slow
def test_a_killed_worker_a_ctrl_c_and_a_kill_9_change_nothing(tmp_path):
    player, out = tmp_path / "mine.py", tmp_path / "out"
    spec = write_player(player, DAWDLING)
    uninterrupted = measured(evaluate(tmp_path / "alone", spec, "casual", **SETTINGS).results)
    gate = player.with_name("gate")
    gate.mkdir()
    words = arguments(out, spec, "casual", threads=2, **SETTINGS)

    @contextlib.contextmanager
    def running():
        """The command, and the id of its worker once that plays."""
        earlier = set(os.listdir(gate))
        with start_evaluate(words) as process:
            try:
                workers = wait_until(
                    lambda: set(os.listdir(gate)) - earlier - {str(process.pid)}, process
                )
                yield process, int(workers.pop())
            finally:
                process.kill()

    def saved():
        return [file.read_bytes() for file in out.glob("counts/*.json")]

    with running() as (process, _):
        wait_until(saved, process)
        os.killpg(process.pid, signal.SIGINT)
        _, stderr = process.communicate()
    assert process.returncode == 130
    assert "Interrupted" in stderr
    assert "Traceback" not in stderr
    before = saved()

    with running() as (process, _):
        wait_until(lambda: saved() != before, process)
        process.kill()
        _, stderr = process.communicate()  # returns only once the worker has gone too
    assert "that are already in" in stderr
    assert read_results(out) is None

    with running() as (process, worker):
        os.kill(worker, signal.SIGKILL)
        player.with_name("gate-open").touch()
        _, stderr = process.communicate()
    assert process.returncode == 0
    assert "A worker stopped" in stderr
    assert measured(read_results(out)) == uninterrupted
