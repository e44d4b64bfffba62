import importlib.util
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.players import remembering
from tests.runs.helpers import tiny_run, write_model
from tests.tournament.evaluating import (
    arguments,
    evaluate,
    measured,
    read_results,
    start_evaluate,
    wait_until,
    write_player,
)

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is an extra")

# On a node, the player stops in the middle of a chunk, says where it is, and waits.
STOPPING = """
self.calls = getattr(self, "calls", 0) + 1
node = os.getenv("RAY_RAYLET_PID")
if node and self.calls == 200 and not os.path.exists(helper.GATE + "/open"):
    with open(f"{helper.GATE}/{node}", "w") as note:
        print(os.getppid(), __file__, helper.__file__, sep="\\n", file=note)
    while not os.path.exists(helper.GATE + "/open"):
        time.sleep(0.05)
"""


MANY_KINDS = """
import sys, remembering, uno_agents

class Last:
    def act(self, observations, masks, rng):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

players = {"a": f"{remembering.__file__}:Remembers", "b": Last()}
players |= {"c": "trained", "d": "bad.py:Player"}
flags = {"set": {"max_turns": 30}, "games": 20, "on_fault": "forfeit", "trust_code": True}
uno_agents.evaluate(players, out="far", ray_address=sys.argv[1], **flags)
uno_agents.evaluate(players, out="near", threads=1, **flags)
"""

BENCHMARKS = """
import sys, uno_agents
from tests.tournament.benchmark.small import SMALL
from uno_agents.tournament.benchmark import run

run.PROTOCOL, players = SMALL._replace(tasks=SMALL.tasks[:2]), ["greedy", "mine.py:Player"]
far = uno_agents.benchmark(players, out="far", ray_address=sys.argv[1])
near = uno_agents.benchmark(players, out="near", threads=1)
assert [e["tasks"] for e in far.players] == [e["tasks"] for e in near.players]
assert far.players[1]["score"] is not None
"""


class Nodes(NamedTuple):
    address: str
    second: str
    environment: dict
    process: subprocess.Popen
    folder: Path

    def importing_from(self, folder):
        """The nodes' environment, with one more folder on Python's path."""
        paths = [str(folder), self.environment["PYTHONPATH"]]
        return self.environment | {"PYTHONPATH": os.pathsep.join(paths)}


@pytest.fixture(scope="module")
def nodes():
    """A cluster of two nodes. One test kills the second, and the other needs only one."""
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory(prefix="uno", dir="/tmp", ignore_cleanup_errors=True) as name:
        home = Path(name)
        # Without this file the head probes cloud metadata addresses, even with usage stats off.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        environment = {
            "XDG_CACHE_HOME": os.path.expanduser("~/.cache"),  # keeps the compiled engine
            **{key: value for key, value in os.environ.items() if not key.startswith("RAY_")},
            "HOME": name,
            "RAY_TMPDIR": name,
            "RAY_worker_niceness": "0",  # or workers starve on a busy machine
            "RAY_AUTH_MODE": "token",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or the head reports that they are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use loopback only
        }
        command = [sys.executable, "-P", Path(__file__).with_name("ray_nodes.py"), home]
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, cwd=home) as process:
            wait_until((home / "address").exists, process)
            yield Nodes(*(home / "address").read_text().split(), environment, process, home)


@pytest.mark.slow
def test_two_nodes_give_the_local_counts_though_a_worker_and_a_node_are_killed(tmp_path, nodes):
    driver, gate = tmp_path / "driver", tmp_path / "gate"
    gate.mkdir()
    write_player(driver / "mine.py", STOPPING)
    (driver / "ray_test_helper.py").write_text(f"GATE = {str(gate)!r}")
    with (driver / "mine.py").open("a") as file:
        file.write("import ray_test_helper as helper\n")
    players, settings = (f"{driver}/mine.py:Player", "casual"), {"games": 12_000, "record": 1}

    words = arguments(driver / "out", *players, ray_address=nodes.address, **settings)
    with start_evaluate(words, env=nodes.environment, cwd=driver) as process:
        try:
            wait_until(lambda: sum(bool(n.read_text()) for n in gate.iterdir()) == 2, process)
            notes = {note.name: note.read_text().splitlines() for note in gate.iterdir()}
            nodes.process.stdin.write(b"\n")
            nodes.process.stdin.flush()
            wait_until((nodes.folder / "killed").exists, nodes.process)
            (on_head,) = notes.keys() - {nodes.second}
            os.kill(int(notes[on_head][0]), signal.SIGKILL)
            (gate / "open").touch()
            _, stderr = process.communicate(timeout=240)
        finally:
            process.kill()
    assert process.returncode == 0, stderr
    assert not [file for _, *files in notes.values() for file in files if str(tmp_path) in file]
    local = evaluate(tmp_path / "local", *players, **settings).results
    assert measured(read_results(driver / "out")) == measured(local)


@pytest.mark.slow
def test_contexts_objects_own_models_and_faults_travel_also_under_uv_run(
    tmp_path, nodes, quick_reports
):
    tiny_run(tmp_path / "trained", model=write_model(tmp_path / "model.py"))
    write_player(tmp_path / "bad.py", "assert not masks[:, -1].any()")
    command = [sys.executable, "-c", MANY_KINDS, nodes.address]
    environment = nodes.importing_from(Path(remembering.__file__).parent)
    # Ray knows `uv run` by the command line of a parent process, and then wants its project.
    (tmp_path / "run").write_text('"$@"; exit $?')
    (tmp_path / "pyproject.toml").touch()
    subprocess.run(
        ["uv", "run", *command], executable="sh", env=environment, cwd=tmp_path, check=True
    )
    far, near = (measured(read_results(tmp_path / name)) for name in ("far", "near"))
    assert far == near
    assert not far["faults"]
    assert any(each["forfeits"] for each in far["lapses"])


@pytest.mark.slow
def test_a_benchmark_joins_anew_only_for_a_player_with_new_files(tmp_path, nodes):
    write_player(tmp_path / "mine.py")
    environment = nodes.importing_from(Path(__file__).parents[3])
    command = [sys.executable, "-c", BENCHMARKS, nodes.address]
    run = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("Joined the Ray cluster") == 2


def test_an_address_without_a_cluster_is_refused_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        run = evaluate(tmp_path / "out", "greedy", "casual", ray_address=address)
    assert run.status == 2
    assert "ray start" in run.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("address", ["head", "127.0.0.1:port", ":6379", ""])
def test_an_address_needs_a_host_and_a_port(tmp_path, address):
    assert "takes HOST:PORT" in evaluate(tmp_path, "greedy", "casual", ray_address=address).stderr


def test_without_ray_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert '".[ray]"' in evaluate(tmp_path, "greedy", "casual", ray_address="auto").stderr
