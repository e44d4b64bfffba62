"""A finished game, as the rules, the seed and the moves that replay it exactly."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uno_env import Game, Policy, Rules, UnoError
from uno_env.history import Context, Note, given
from uno_env.policy import forget, wants_context
from uno_env.seating import concede
from uno_env.support.arrays import Array

from ..players.caller import Caller
from ..players.faults import Trouble
from ..players.guest import Guest
from ..players.protocols import HasProbabilities, HasWinChances

_DIGITS = 4


@dataclass(frozen=True)
class Move:
    """One decision, with what the deciding policy thought or said of it, if anything."""

    seat: int
    phase: str
    action: str
    probabilities: dict[str, float] | None = None
    win_chance: float | None = None
    replies: tuple[str, ...] = ()
    is_random: bool = False  # made for a player that gave no legal one


@dataclass(frozen=True)
class Record:
    rules: Rules
    seed: int
    players: tuple[str, ...]  # a label for each seat
    moves: tuple[Move, ...]
    forfeited_to: int | None = None  # the winner, if the seat to move after the moves forfeited

    def positions(self) -> Iterator[Game]:
        """The game before each move, and last the finished game. Each is a copy of its own."""
        return map(Game.copy, replayed(self))


def replayed(record: Record) -> Iterator[Game]:
    """One and the same game: before each move, and last when it is finished."""
    game = Game(record.rules, record.seed)
    for move in record.moves:
        yield game
        game.step(move.action)
    if record.forfeited_to is not None:
        forfeit(game, record.forfeited_to)
    yield game


def forfeit(game: Game, winner: int) -> None:
    concede(game, 0, winner)
    game.step(game.legal_actions()[0])


@dataclass
class Transcript:
    """A game as it is played: the least that its record can be made from."""

    actions: list[int] = field(default_factory=list)
    notes: dict[int, Note] = field(default_factory=dict)  # by place in `actions`
    forfeited_to: int | None = None

    def add(self, action: int, caller: Caller | None = None, row: int = 0) -> None:
        """`caller` has just chosen it, for the game in this row."""
        if caller is not None and row in caller.conceded:
            self.forfeited_to = caller.conceded[row]
            return
        if caller is not None and row in caller.notes:
            self.notes[len(self.actions)] = caller.notes[row]
        self.actions.append(int(action))

    @classmethod
    def from_dict(cls, stored: Any) -> "Transcript":
        notes = {
            int(place): Note(tuple(map(str, replies)), bool(again), bool(is_random))
            for place, (replies, again, is_random) in stored["notes"].items()
        }
        return cls([*map(int, stored["actions"])], notes, stored["forfeited_to"])


def record_game(
    rules: Rules,
    seed: int,
    players: Sequence[str],
    transcript: Transcript,
    skip_forced: bool = False,
) -> Record:
    """The game that `transcript` plays from `Game(rules, seed)` to its end.

    With `skip_forced`, it lacks the forced decisions after each step, as in `GameBatch`.
    """
    game, moves = Game(rules, int(seed)), []

    def take(action: str | int, note: Note | None = None) -> None:
        said = {"replies": note.replies, "is_random": note.is_random} if note else dict[str, Any]()
        seat, phase = game.to_move, game.phase
        game.step(action)
        name = action if isinstance(action, str) else rules.actions[action]
        moves.append(Move(seat, phase, name, **said))

    for place, action in enumerate(transcript.actions):
        take(action, transcript.notes.get(place))
        while skip_forced and len(legal := game.legal_actions()) == 1:
            take(legal[0])
    winner = transcript.forfeited_to
    if (game.phase == "over") != (winner is None) or winner not in (None, *range(rules.players)):
        raise UnoError(f"The game is not over after these {len(moves)} moves. Record whole games.")
    return Record(rules, game.seed, tuple(players), tuple(moves), winner)


def with_thoughts(record: Record, guests: Sequence[Guest | None]) -> Record:
    """The record with the probabilities and win chances of each seat's player, where it has any."""
    for seat, guest in enumerate(guests):
        steps = sum(move.seat == seat for move in record.moves)
        if steps and guest is not None and guest.facts.has_thoughts:
            try:
                record = guest.run_again_if_killed(_thought_over, record, seat, decisions=steps)
            except Trouble as trouble:
                raise UnoError(
                    f"{guest.label} {trouble} It was judging seat {seat} of the game with the "
                    f"seed {record.seed}."
                ) from trouble.__cause__
    return record


def _thought_over(policy: Policy, record: Record, seat: int) -> Record:
    """This runs where the player is. One with a memory is asked in the order of play."""
    game, moves, asked = Game(record.rules, record.seed), list(record.moves), []
    for step, move in enumerate(moves):
        if move.seat == seat:
            context = game.context() if wants_context(policy) else None
            asked.append((step, *game.observe(seat), context))
        game.step(move.action)
    for part in [[each] for each in asked] if wants_context(policy) else [asked]:
        steps, observations, masks, contexts = zip(*part, strict=True)
        weights, chances = _thoughts(policy, np.stack(observations), np.stack(masks), contexts[0])
        for row, step in enumerate(steps):
            legal = np.flatnonzero(masks[row])
            moves[step] = dataclasses.replace(
                moves[step],
                probabilities=None
                if weights is None
                else {record.rules.actions[each]: float(weights[row, each]) for each in legal},
                win_chance=None if chances is None else float(chances[row]),
            )
    if context := asked[-1][-1]:
        forget(policy, context.keys)
    return dataclasses.replace(record, moves=tuple(moves))


def _thoughts(
    policy: Policy, observations: Array, masks: Array, context: Context | None
) -> tuple[Array | None, Array | None]:
    weights = chances = None
    if isinstance(policy, HasProbabilities):
        answer = policy.probabilities(observations.copy(), masks.copy(), *given(context))
        weights, context = (
            _shares("probabilities", answer, masks.shape),
            context and context.again(),
        )
    if isinstance(policy, HasWinChances):
        answer = policy.win_chances(observations.copy(), masks.copy(), *given(context))
        chances = _shares("win_chances", answer, (len(masks),))
    return weights, chances


def _shares(method: str, answer: Array, shape: tuple[int, ...]) -> Array:
    shares = np.asarray(answer, np.float64).round(_DIGITS)
    if shares.shape != shape or not ((shares >= 0) & (shares <= 1)).all():
        raise Trouble(
            f"failed: {method} must return numbers from 0 to 1, in an array of shape {shape}."
        )
    return shares
