"""What a team learns in two minutes of self-play, on one core."""

import tempfile
from collections.abc import Iterator

from uno_agents import load, train
from uno_env import Rules

from .harness import Table, Target, target_table
from .own_model import OPPONENTS
from .tables import measure


def run(quick: bool) -> Iterator[Table]:
    rules = Rules(players=4, scoring="partners", max_turns=9 if quick else 5000)
    with tempfile.TemporaryDirectory() as out:
        player = train(rules=rules, minutes=0.001 if quick else 2, out=out, threads=1).player
    rates = {name: measure(player, load(name), rules, 4 if quick else 20_000) for name in OPPONENTS}
    rows = [[f"two `{name}`", str(rate)] for name, rate in rates.items()]
    yield Table(f"Two minutes of {rules}", ["against", "the team wins"], rows)
    yield target_table(
        "Targets", [Target("percent against greedy", 100 * rates["greedy"].rate, 55)]
    )
