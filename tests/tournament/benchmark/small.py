"""A protocol of three short tasks against scripts, for tests that are not about version 1."""

import pytest

from uno_agents.tournament.benchmark.protocol import PROTOCOL, Task
from uno_agents.tournament.schedule import reserved_seed
from uno_env import Rules

TABLES = {
    "two": ("classic", Rules(max_turns=200), "greedy", (350, 800)),
    "four": ("other", Rules(players=4, max_turns=200), "casual", (250, 400)),
    "teams": ("other", Rules(players=4, scoring="partners", max_turns=200), "saver", (400, 700)),
}
TASKS = tuple(
    Task(name, part, name, rules, opponent, 200, reserved_seed(900 + n), 1000, wins)
    for n, (name, (part, rules, opponent, wins)) in enumerate(TABLES.items())
)
SMALL = PROTOCOL._replace(tasks=TASKS, exact={"tiny": PROTOCOL.exact["tiny"]})


@pytest.fixture(autouse=True)
def small_protocol(tmp_path, monkeypatch):
    """Benchmark by `SMALL`, in an empty folder and on one core."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uno_agents.tournament.benchmark.run.PROTOCOL", SMALL)
    monkeypatch.setattr("uno_agents.tournament.workers.pool.usable_cores", lambda: 1)
