"""Finding positions in which the choice matters and the best move is clear, and labelling them.

Positions come in *blocks*. Each has the same mix of tables and phases, in a random order, and
depends only on the seed and its number.
"""

import functools
from collections.abc import Iterator

import numpy as np

from uno_env import Game, GameBatch, Rules, layout
from uno_env.actions import PHASES
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from ...analysis.appraisal import Appraisal
from ...analysis.move_values import appraise
from ...players.loader import built_in_player
from ...players.spec import CHAMPION, CHAMPION_2, STYLES
from ...players.styles import Styles
from ...support.cores import torch_threads
from .positions import Position

COACH = CHAMPION_2
TABLES = {
    "classic-2": Rules(),
    "classic-4": Rules(players=4),
    "barbie-2": Rules.preset("barbie"),
    "house-3": Rules(players=3, stacking="any", seven_zero=True, jump_in=True),
    "partners-4": Rules(players=4, scoring="partners"),
}
# How many positions of each phase a block has at each table. A phase has about its share of the
# decisions in play. With more, one habit, such as naming colors blindly, would decide the ranking.
MIX = {
    "classic-2": {"play": 22, "drawn": 3, "color": 3, "uno": 3, "challenge": 1},
    "classic-4": {"play": 3, "color": 1, "catch": 1},
    "barbie-2": {"play": 3, "drawn": 1},
    "house-3": {"play": 2, "target": 1, "jump": 1, "challenge": 1},
    "partners-4": {"play": 3, "color": 1},
}
_SLOTS = [(table, phase) for table in MIX for phase, n in MIX[table].items() for _ in range(n)]
BLOCK = len(_SLOTS)

# Each seat of each game is given to one of these at random.
_CAST = (CHAMPION_2, CHAMPION_2, CHAMPION, CHAMPION, STYLES, STYLES, "greedy", "casual")
_GAMES_AT_ONCE, _MOST_MOVES = 128, 150

LEAST_LEAD = 0.01  # of the best move over the second, in the chance of winning
# The deals of each screening, and by how many standard errors the best move must lead on them.
SCREENINGS = ((128, 1), (1024, 3))
PLAIN_DEALS, LABEL_DEALS = 512, 2048


def find_positions(seed: int, block: int) -> Iterator[Position]:
    """Yield the `BLOCK` labelled positions of one block, each from a game of its own."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[block]))
    games = {table: _games(rules, rng) for table, rules in TABLES.items()}
    for slot in rng.permutation(BLOCK):
        table, phase = _SLOTS[slot]
        candidates = _candidates(table, phase, games[table], rng)
        position = next(each for each in candidates if has_clear_best(each.game()))
        # Seeds 1 to 3 screen and 0 labels, since the deals that chose a move overrate it.
        values = _appraised(position.game(), LABEL_DEALS, seed=0).values()
        yield position._replace(values={move: round(each, 4) for move, each in values.items()})


def has_clear_best(game: Game) -> bool:
    """Return whether one move leads all others clearly, and is not good for the coach alone."""
    for seed, (deals, errors) in enumerate(SCREENINGS, start=1):
        appraisal = _appraised(game, deals, seed)
        *_, second, best = (appraisal.moves[each] for each in appraisal.means.argsort())
        lead, error = appraisal.lead(best, second)
        if lead < max(LEAST_LEAD, errors * error):
            return False
    return _suits_plain_play(game, best)


def _suits_plain_play(game: Game, move: str) -> bool:
    """Return whether no other move looks better for a seat that goes on as `greedy` plays."""
    plain = _appraised(game, PLAIN_DEALS, seed=3, plain=True)
    leads = (plain.lead(move, other) for other in plain.moves)
    return all(lead > -error for lead, error in leads)


def _appraised(game: Game, deals: int, seed: int, plain: bool = False) -> Appraisal:
    coach = built_in_player(COACH)
    with torch_threads(1):  # torch's sums vary with the number of threads
        return appraise(coach, [game], deals, seed, plain)[0]


def _candidates(
    table: str, phase: str, games: Iterator[tuple[int, Array, Array]], rng: np.random.Generator
) -> Iterator[Position]:
    """Yield a random choice in this phase from each game that has one, without values."""
    for seed, moves, phases in games:
        if len(places := np.flatnonzero(phases == PHASES.index(phase))):
            before = tuple(moves[: rng.choice(places)].tolist())
            yield Position(table, TABLES[table], seed, before, phase, {})


def _games(rules: Rules, rng: np.random.Generator) -> Iterator[tuple[int, Array, Array]]:
    """Yield new games for ever: the seed, the first moves, and the phase of each unforced one."""
    while True:
        seeds = rng.integers(2**63, size=_GAMES_AT_ONCE)
        batch = GameBatch(rules, len(seeds), seeds, auto_reset=False, events=True)
        runners = {name: _runner(name, batch) for name in _CAST}
        seating = rng.choice(_CAST, (len(seeds), rules.players))
        moves, phases = np.full((2, len(seeds), _MOST_MOVES), -1)
        for step in range(_MOST_MOVES):
            if not len(rows := np.flatnonzero(~batch.over)):
                break
            movers = seating[rows, batch.to_move[rows]]
            for name, runner in runners.items():
                if len(own := rows[movers == name]):
                    moves[own, step] = runner.choose(own, rng, lambda _: ())
            observations, masks = batch.observe(rows, compact=True)
            phase = layout.FIELDS["phase"].of(observations).argmax(axis=1)
            phases[rows, step] = np.where(masks.sum(axis=1) > 1, phase, -1)
            batch.step(moves[rows, step], rows)
        for runner in runners.values():
            runner.forget_all()
        yield from zip(seeds.tolist(), moves, phases, strict=True)


def _runner(name: str, games: GameBatch) -> PolicyRunner:
    if name == STYLES:
        return _styles().make_runner(games)
    return PolicyRunner(built_in_player(name), games)


_styles = functools.cache(Styles)
