"""How strong the champions are: one seat against the rest, on deals that nothing was chosen by."""

from collections.abc import Iterator
from typing import NamedTuple

from uno_agents import load, win_rate
from uno_agents.players.spec import CHAMPION, CHAMPION_2
from uno_agents.tournament.duel import WinRate
from uno_env import Rules
from uno_env.rules import FULL_PRESETS

from .harness import Table, Target, target_table
from .learning import on_each_core

SEED = 2027  # of the suites that watch the champions play
STRENGTH_SEED = 7919  # not SEED: champion-2's mix of tables was chosen by its results there
GAMES, MATCHES = 200_000, 20_000  # of a headline; other cells have half as many
SIZES = (2, 3, 4, 6, 10)
CLASSIC, MATCH, FOUR = Rules(), Rules(target_score=500), Rules(players=4)
STRANGERS = ("Bluffer", "Challenger", "Counter", "Dumper", "Switcher", "Stayer", "Turncoat")
HEADLINES = [
    *((rules, opponent) for opponent in (CHAMPION, "greedy") for rules in (CLASSIC, MATCH, FOUR)),
    (CLASSIC, "casual"),
    *((CLASSIC, f"benchmarks.strangers:{name}") for name in STRANGERS),
    (MATCH, "benchmarks.strangers:Turncoat"),
]
HOUSE_RULES = [
    Rules(stacking="same"),
    Rules(stacking="any"),
    Rules(draw_until_playable=True),
    Rules(forced_play=True),
    Rules(seven_zero=True),
    Rules(jump_in=True),
    Rules(finish_on_number=True),
    Rules(scoring="lowest", target_score=100),
]
OTHER_TABLES = [
    *HOUSE_RULES,
    Rules(players=4, scoring="partners"),
    Rules.preset("tiny"),
    Rules.preset("small"),
]
GOALS = {
    (CLASSIC, CHAMPION): 51.5,
    (MATCH, CHAMPION): 55,
    (CLASSIC, "greedy"): 76,
    (MATCH, "greedy"): 96,
    (FOUR, "greedy"): 32,
}


class Cell(NamedTuple):
    rules: Rules
    opponent: str = CHAMPION
    player: str = CHAMPION_2


GRID = {size: [Cell(Rules.preset(each, players=size)) for each in FULL_PRESETS] for size in SIZES}
ELSEWHERE = [*(cell for row in GRID.values() for cell in row), *map(Cell, OTHER_TABLES)]


def measure(cell: Cell, quick: bool) -> WinRate:
    rules, games = cell.rules, MATCHES if cell.rules.target_score else GAMES
    if (rules, cell.opponent) not in HEADLINES:
        games //= 2
    if quick:
        rules, games = Rules.resolve(rules, max_turns=20), 2
    player, opponent = (load(spec, rules) for spec in (cell.player, cell.opponent))
    return win_rate(player, opponent, rules, games, STRENGTH_SEED)


def tables(rates: dict[Cell, WinRate]) -> Iterator[Table]:
    def shown(cell: Cell) -> str:
        if (rate := rates.get(cell)) is None:
            return ""
        cut_off = f", {rate.truncated:,} cut off" if rate.truncated else ""
        return f"{rate.rate:.1%} ({100 * rate.low:.1f} to {100 * rate.high:.1f}){cut_off}"

    rows = [
        [str(rules), f"`{opponent.rpartition(':')[2]}`"]
        + [shown(Cell(rules, opponent, player)) for player in (CHAMPION_2, CHAMPION)]
        for rules, opponent in HEADLINES
    ]
    note = f"At least {GAMES:,} games or {MATCHES:,} matches a cell, and half as many below."
    yield Table("Both champions", ["table", "opponent", CHAMPION_2, CHAMPION], rows, note)
    rows = [[str(size), f"{1 / size:.1%}", *map(shown, row)] for size, row in GRID.items()]
    yield Table("Every preset, against champion", ["players", "fair share", *FULL_PRESETS], rows)
    rows = [[str(each), shown(Cell(each))] for each in OTHER_TABLES]
    yield Table("Other tables, against champion", ["table", CHAMPION_2], rows)

    targets = [
        Target(f"{rules}, against {opponent}", 100 * rates[Cell(rules, opponent)].rate, goal)
        for (rules, opponent), goal in GOALS.items()
    ]
    below = sum(rates[each].high < 1 / each.rules.teams for each in ELSEWHERE if each in rates)
    targets.append(Target("tables clearly below the fair share", below, 0, at_most=True))
    yield target_table("Targets", targets)


def cells() -> list[Cell]:
    first = [Cell(*each, CHAMPION) for each in HEADLINES if each[1] != CHAMPION]
    return list(dict.fromkeys([*(Cell(*each) for each in HEADLINES), *ELSEWHERE, *first]))


def run(quick: bool) -> Iterator[Table]:
    jobs = [(cell, quick) for cell in cells()]
    rates = on_each_core(measure, jobs)
    yield from tables(dict(zip(cells(), rates, strict=True)))
