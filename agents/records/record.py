"""A finished game, as the rules, the seed and the moves that replay it exactly."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from uno_env import Game, Policy, Rules, UnoError
from uno_env.support.arrays import Array

from ..players.faults import blaming
from ..players.protocols import HasProbabilities, HasWinChances

_DIGITS = 4


@dataclass(frozen=True)
class Move:
    """One decision, with what the deciding policy thought of it, if it says."""

    seat: int
    phase: str
    action: str
    probabilities: dict[str, float] | None = None
    win_chance: float | None = None


@dataclass(frozen=True)
class Record:
    rules: Rules
    seed: int
    players: tuple[str, ...]  # a label for each seat
    moves: tuple[Move, ...]

    def positions(self) -> Iterator[Game]:
        """The game before each move, and last the finished game. Each is a copy of its own."""
        game = Game(self.rules, self.seed)
        for move in self.moves:
            yield game.copy()
            game.step(move.action)
        yield game


def record_game(
    rules: Rules,
    seed: int,
    players: Sequence[str],
    actions: Iterable[int],
    skip_forced: bool = False,
) -> Record:
    """The game that `actions` play from `Game(rules, seed)` to its end.

    With `skip_forced`, they lack the forced decisions after each step, as in `GameBatch`.
    """
    game, moves = Game(rules, int(seed)), []

    def take(action: str) -> None:
        moves.append(Move(game.to_move, game.phase, action))
        game.step(action)

    for action in actions:
        take(rules.actions[action])
        while skip_forced and len(legal := game.legal_actions()) == 1:
            take(legal[0])
    if game.phase != "over":
        raise UnoError(f"The game is not over after these {len(moves)} moves. Record whole games.")
    return Record(rules, game.seed, tuple(players), tuple(moves))


def with_thoughts(record: Record, policies: Sequence[Policy | None]) -> Record:
    """The record with the probabilities and win chances of each seat's policy, where it has any."""
    observed = [game.observe(game.to_move) for game in record.positions()]
    moves = list(record.moves)
    for seat, policy in enumerate(policies):
        steps = [step for step, move in enumerate(moves) if move.seat == seat]
        if not steps or policy is None:
            continue
        observations, masks = map(np.stack, zip(*(observed[step] for step in steps), strict=True))
        weights = chances = None
        with blaming(f"that judges seat {seat}"):
            if isinstance(policy, HasProbabilities):
                answer = policy.probabilities(observations.copy(), masks.copy())
                weights = _shares("probabilities", answer, masks.shape)
            if isinstance(policy, HasWinChances):
                answer = policy.win_chances(observations.copy(), masks.copy())
                chances = _shares("win_chances", answer, (len(steps),))
        for row, step in enumerate(steps):
            legal = np.flatnonzero(masks[row])
            moves[step] = dataclasses.replace(
                moves[step],
                probabilities=None
                if weights is None
                else {record.rules.actions[each]: float(weights[row, each]) for each in legal},
                win_chance=None if chances is None else float(chances[row]),
            )
    return dataclasses.replace(record, moves=tuple(moves))


def _shares(method: str, answer: Array, shape: tuple[int, ...]) -> Array:
    shares = np.asarray(answer, np.float64).round(_DIGITS)
    if shares.shape != shape or not ((shares >= 0) & (shares <= 1)).all():
        raise UnoError(f"{method} must return numbers from 0 to 1, in an array of shape {shape}.")
    return shares
