"""Whether a plain player wins more if it takes the better move wherever a review marks its own.

Counting wins would need many thousands of reviewed games. Instead each game is played with the
advice, and each piece of advice is measured where it is taken: from the true hands, the real
players finish the game many times after either move. By the performance difference lemma (Kakade
and Langford, 2002), a game's sum of those gains has the change in the win rate as its mean.
"""

import functools
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from uno_agents.analysis.grades import own_moves
from uno_agents.analysis.info_states import states_of_games
from uno_agents.analysis.review import KINDS, judge
from uno_agents.players.loader import load_player
from uno_agents.players.player import Player
from uno_agents.players.spec import CHAMPION, CHAMPION_2
from uno_agents.tournament.statistics import crossed_mean
from uno_env import Game, GameBatch, Rules
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table
from .learning import on_each_core

SEED = 1_299_709
PLAYERS, OPPONENTS = ("greedy", "casual"), ("greedy", CHAMPION)
GAMES, CONTINUATIONS = 100, 400  # for each player, and after each move
# The phases in which each kind of mark can arise for a script at a classic table.
PHASES = {
    "card": ("play",),
    "color": ("color",),
    "draw or keep": ("play", "drawn"),
    "challenge": ("challenge",),
}
ALL = "all together"


def win_share(
    game: Game, move: str, players: Sequence[Player], count: int, seed: Sequence[int]
) -> float:
    """The mover's share of wins after `move`, from the true hands and shuffled piles."""
    rng = np.random.default_rng(seed)
    games = GameBatch(game.rules, count, 0, auto_reset=False, skip_forced=True)
    games._start_from(game, np.arange(count))
    pile = games._records["pile"][:, : game.draw_pile_size]
    rng.permuted(pile, axis=1, out=pile)
    games.step(np.full(count, game.rules.action_id(move)))
    while len(rows := np.flatnonzero(~games.over)):
        actions, movers = np.empty(len(rows), np.int64), games.to_move[rows]
        for seat, player in enumerate(players):
            if len(own := rows[movers == seat]):
                actions[movers == seat] = player.act(*games.observe(own, compact=True), rng)
        games.step(actions, rows)
    return float(np.mean(games.outcomes().winner == game.to_move))


class Deal:
    """One deal, which `players[seat]` plays several times, taking other kinds of advice."""

    def __init__(
        self, coach: Player, players: Sequence[Player], seat: int, game: Game, is_quick: bool
    ):
        self._coach, self._players, self._seat, self._start = coach, players, seat, game
        self._deals = 20 if is_quick else None
        self._continuations = 4 if is_quick else CONTINUATIONS
        # By the moves so far, since the games agree until they take different advice.
        self._marks: dict[tuple[str, ...], tuple[str, str, float] | None] = {}

    def follow(self, kinds: Collection[str]) -> tuple[int, float]:
        """Play with the advice of these kinds. Return how often it was taken, and the gain."""
        game, moves, gains = self._start.copy(), tuple[str, ...](), []
        phases = {phase for kind in kinds for phase in PHASES.get(kind, ())}
        while game.phase != "over":
            rng, player = (
                np.random.default_rng([game.seed, len(moves)]),
                self._players[game.to_move],
            )
            seen = GameBatch.from_games([game]).observe(compact=True)
            move = game.rules.actions[player.act(*seen, rng)[0]]
            if game.to_move == self._seat and game.phase in phases:
                if moves not in self._marks:
                    self._marks[moves] = self._mark(game, move, [game.seed, len(moves), 1])
                if (mark := self._marks[moves]) and mark[0] in kinds:
                    _, move, gain = mark
                    gains.append(gain)
            game.step(move)
            moves += (move,)
        return len(gains), sum(gains)

    def _mark(self, game: Game, move: str, seed: Sequence[int]) -> tuple[str, str, float] | None:
        """Return the kind of the move's mark, the better move and its true gain, or None."""
        (state,) = states_of_games(self._coach, [game])
        if move in own_moves(state) or not (
            mark := judge(self._coach, state, move, self._deals).mark
        ):
            return None
        wins = functools.partial(
            win_share, players=self._players, count=self._continuations, seed=seed
        )
        return mark.kind, mark.better, wins(game, mark.better) - wins(game, move)


def measure(spec: str, games: int, is_quick: bool) -> Array:
    """`[games, kinds + 1, 2]`: the advice taken and its gain, by kind and then for all together."""
    rules, found = Rules(hand_size=2, max_turns=6) if is_quick else Rules(), []
    coach, player, *opponents = (load_player(e, rules) for e in (CHAMPION_2, spec, *OPPONENTS))
    for number in range(games):
        seat, opponent = number % 2, opponents[number // 2 % len(opponents)]
        players = [opponent, player] if seat else [player, opponent]
        deal = Deal(coach, players, seat, Game(rules, SEED + number), is_quick)
        found.append([*(deal.follow([kind]) for kind in PHASES), deal.follow(KINDS)])
    return np.array(found)


def run(quick: bool) -> Iterator[Table]:
    games, rows, targets = 2 if quick else GAMES, [], []
    measured = on_each_core(measure, [(spec, games, quick) for spec in PLAYERS])
    for spec, found in zip(PLAYERS, measured, strict=True):
        for kind, (taken, gains) in zip([*PHASES, ALL], found.transpose(1, 2, 0), strict=True):
            mean, low, high = crossed_mean(100 * gains).interval
            rows.append(
                [f"`{spec}`", kind, f"{taken.sum():,.0f}", f"{mean:.1f} ({low:.1f} to {high:.1f})"]
            )
            if kind == ALL:
                targets.append(Target(f"`{spec}`, {kind}: the interval's low end", low, 0))
            else:
                targets.append(Target(f"`{spec}`, {kind}", mean, 0))
    columns = ["player", "advice on", "times taken", "change in the win rate, in points"]
    note = f"{games} games a row, half of them against each of {' and '.join(OPPONENTS)}."
    yield Table("Taking the advice at marked decisions", columns, rows, note)
    yield target_table("Targets", targets)
