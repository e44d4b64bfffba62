"""How strong `champion` is: one seat against the rest, on deals that nothing was chosen by."""

import functools
from collections.abc import Iterator

from uno_agents import load, win_rate
from uno_env import Rules
from uno_env.rules import FULL_PRESETS

from .harness import Table

SEED = 2027
GAMES = 200_000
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
HEADLINES = [
    *((Rules(), opponent) for opponent in ("casual", "greedy")),
    (Rules(players=4), "greedy"),
    *((Rules.preset("barbie", players=size), "greedy") for size in (2, 4)),
    (Rules(target_score=500), "greedy"),
    *((Rules(), opponent) for opponent in STRANGERS),
]


@functools.cache
def measure(rules: Rules, opponent: str, games: int) -> str:
    result = win_rate(load("champion", rules), load(opponent, rules), rules, games, SEED)
    cut_off = f", {result.truncated:,} cut off" if result.truncated else ""
    return f"{result.rate:.1%} ({result.low:.1%} to {result.high:.1%}){cut_off}"


def run(quick: bool) -> Iterator[Table]:
    games = 20 if quick else GAMES
    note = f"At least {games:,} games a cell."
    rows = [
        [str(rules), f"`{opponent.rpartition(':')[2]}`", measure(rules, opponent, games)]
        for rules, opponent in HEADLINES
    ]
    yield Table("One seat against the rest", ["table", "opponent", "champion wins"], rows, note)

    rows = [
        [
            str(size),
            f"{1 / size:.1%}",
            *(measure(Rules.preset(each, players=size), "greedy", games) for each in FULL_PRESETS),
        ]
        for size in SIZES
    ]
    yield Table(
        "Every preset, against greedy", ["players", "fair share", *FULL_PRESETS], rows, note
    )

    tables = [Rules.preset(**options) for options in HOUSE_RULES]
    rows = [[str(each), measure(each, "greedy", games)] for each in tables]
    yield Table("Each house rule, against greedy", ["table", "champion wins"], rows, note)
