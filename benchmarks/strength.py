"""How strong `champion` is: one seat against the rest, on deals that nothing was chosen by."""

from collections.abc import Iterator

from uno_agents import load, win_rate
from uno_env import Rules
from uno_env.rules import PRESETS

from .harness import Table

GAMES, SEED = 200_000, 2027
SIZES = (2, 3, 4, 6, 10)
HOUSE_RULES = (
    {"stacking": "same"},
    {"stacking": "any"},
    {"draw_until_playable": True},
    {"forced_play": True},
    {"seven_zero": True},
    {"jump_in": True},
    {"finish_on_number": True},
    {"scoring": "lowest", "target_score": 100},
)
STRANGERS = [f"benchmarks.strangers:{name}" for name in ("Bluffer", "Challenger", "Counter")]


def run(quick: bool) -> Iterator[Table]:
    games = 20 if quick else GAMES

    def measure(rules: Rules, opponent: str = "greedy", player: str = "champion") -> str:
        result = win_rate(load(player, rules), load(opponent, rules), rules, games, SEED)
        cut_off = f", {result.truncated:,} cut off" if result.truncated else ""
        return f"{result.rate:.1%} ({result.low:.1%} to {result.high:.1%}){cut_off}"

    note = f"At least {games:,} games a cell, with 95% intervals."
    rows = [[each, measure(Rules(), each)] for each in ("casual", "saver", *STRANGERS)]
    yield Table("classic, 2 players", ["opponent", "champion wins"], rows, note)

    rows = [
        [
            str(size),
            f"{1 / size:.1%}",
            *(measure(Rules.preset(each, players=size)) for each in PRESETS),
        ]
        for size in SIZES
    ]
    yield Table("Against greedy", ["players", "fair share", *PRESETS], rows, note)

    tables = [Rules.preset(**options) for options in (*HOUSE_RULES, {"target_score": 500})]
    rows = [[str(rules), measure(rules)] for rules in tables]
    yield Table("House rules and matches, against greedy", ["table", "champion wins"], rows, note)
