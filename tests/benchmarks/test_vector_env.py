import pytest

from benchmarks import peers, vector_env
from benchmarks.harness import Timed
from tests.benchmarks.reading import measured, number

BESIDE_RLCARD = (
    "single",
    "vector, 8 tables",
    "vector, 64 tables",
    "single, `UnoCanonical-v0`",
    "vector, 64, `UnoCanonical-v0`",
)


def test_the_environments_are_judged_by_the_ratios_of_their_speeds(quick_run, monkeypatch):
    monkeypatch.setattr(peers, "rlcard_steps", lambda: lambda: Timed(1000, 1))
    speeds, targets = quick_run(vector_env)
    speed = {name: number(cell) for name, cell, _ in speeds.rows}
    ratios = [speed[name] / 1000 for name in BESIDE_RLCARD]
    ratios.append(speed["vector, 64 tables"] / speed["`SyncVectorEnv`, 64 tables"])
    assert measured(targets) == pytest.approx(ratios, rel=0.02)
