"""How strong `champion` is: one seat against the rest, on deals that nothing was chosen by."""

from collections.abc import Iterator

from uno_agents import load, win_rate
from uno_env import Rules
from uno_env.rules import PRESETS

from .harness import Table

SEED = 2027
GAMES, SURVEY_GAMES, MATCHES = 200_000, 30_000, 10_000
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
    *((Rules(), opponent, GAMES) for opponent in ("casual", "greedy")),
    (Rules(players=4), "greedy", GAMES),
    *((Rules.preset("barbie", players=size), "greedy", GAMES) for size in (2, 4)),
    (Rules(target_score=500), "greedy", MATCHES),
    *((Rules(), opponent, SURVEY_GAMES) for opponent in STRANGERS),
]


def run(quick: bool) -> Iterator[Table]:
    def measure(rules: Rules, games: int, opponent: str = "greedy") -> str:
        players = load("champion", rules), load(opponent, rules)
        result = win_rate(*players, rules, 20 if quick else games, SEED)
        cut_off = f", {result.truncated:,} cut off" if result.truncated else ""
        return f"{result.rate:.1%} ({result.low:.1%} to {result.high:.1%}){cut_off}"

    rows = [
        [
            str(rules),
            f"`{opponent.rpartition(':')[2]}`",
            f"{games:,}",
            measure(rules, games, opponent),
        ]
        for rules, opponent, games in HEADLINES
    ]
    yield Table("One seat against the rest", ["table", "opponent", "games", "champion wins"], rows)

    note = f"At least {SURVEY_GAMES:,} games a cell, or {MATCHES:,} for a match."
    rows = [
        [
            str(size),
            f"{1 / size:.1%}",
            *(measure(Rules.preset(each, players=size), SURVEY_GAMES) for each in PRESETS),
        ]
        for size in SIZES
    ]
    yield Table("Every preset, against greedy", ["players", "fair share", *PRESETS], rows, note)

    tables = [Rules.preset(**options) for options in HOUSE_RULES]
    rows = [
        [str(each), measure(each, MATCHES if each.target_score else SURVEY_GAMES)]
        for each in tables
    ]
    yield Table("Each house rule, against greedy", ["table", "champion wins"], rows, note)
