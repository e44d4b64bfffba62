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

from ..players.adapter import Guest
from ..players.faults import Trouble
from ..players.protocols import HasProbabilities, HasWinChances
from ..players.runner import Caller

_DIGITS = 4


@dataclass(frozen=True)
class Move:
    """One decision of a recorded game.

    Attributes:
        seat: The seat that decided.
        phase: The kind of decision, as `Game.phase` names it.
        action: The name of the action taken, such as "red-5".
        probabilities: The policy's probability for each legal action by name, if it gives any.
        win_chance: The policy's estimate of its chance of winning before the move, if it has one.
        replies: What a text player answered.
        is_random: Whether the move was made at random, for a player that gave no legal one.
    """

    seat: int
    phase: str
    action: str
    probabilities: dict[str, float] | None = None
    win_chance: float | None = None
    replies: tuple[str, ...] = ()
    is_random: bool = False


@dataclass(frozen=True)
class Record:
    """A finished game, which `Game(rules, seed)` and the moves replay exactly.

    Attributes:
        rules: The game's rules.
        seed: The seed that deals the game.
        players: A label for each seat.
        moves: Every decision in the order of play, forced ones included.
        forfeited_to: The winner's seat, if the seat to move after the last move forfeited.
    """

    rules: Rules
    seed: int
    players: tuple[str, ...]
    moves: tuple[Move, ...]
    forfeited_to: int | None = None

    def positions(self) -> Iterator[Game]:
        """Replay the game, and yield its positions.

        Returns:
            An iterator over `len(moves) + 1` independent `Game`s: one before each move, and then
            the finished game.
        """
        return map(Game.copy, replayed(self))


def replayed(record: Record) -> Iterator[Game]:
    """Yield the game before each move and at its end, as one `Game` that is changed in place."""
    game = Game(record.rules, record.seed)
    for move in record.moves:
        yield game
        game.step(move.action)
    if record.forfeited_to is not None:
        forfeit(game, record.forfeited_to)
    yield game


def forfeit(game: Game, winner: int) -> None:
    """End the game at once, as a win for the seat `winner`."""
    concede(game, 0, winner)
    game.step(game.legal_actions()[0])


@dataclass
class Transcript:
    """The actions of a game in play, and the little else that `record_game` needs for a record."""

    actions: list[int] = field(default_factory=list)
    notes: dict[int, Note] = field(default_factory=dict)  # by place in `actions`
    forfeited_to: int | None = None

    def add(self, action: int, caller: Caller | None = None, row: int = 0) -> None:
        """Append an action, or note the forfeit that took its place.

        `caller` is the policy runner that has just chosen the action for the game in `row`, if any.
        Its note on the decision (replies, or a move at random) is kept too.
        """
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
    """Return the record of the game that `transcript` plays from `Game(rules, seed)` to its end.

    With `skip_forced`, the transcript lacks the forced decisions after each step, as in
    `GameBatch`, and they are filled in.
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
    """Return the record with the probabilities and win chances of the players that give them.

    `guests` has the loaded player of each seat, or None for a seat that is to stay as it is.
    """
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
    """Return the record with the policy's probabilities and win chances on one seat's moves.

    This runs in the player's process. A player with a memory is asked in the order of play, and any
    other in one batch.
    """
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
    """Return the probabilities `[n, actions]` and win chances `[n]`, or None if absent."""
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
    """Return a player's answer rounded, after checking its shape and that it lies from 0 to 1."""
    shares = np.asarray(answer, np.float64).round(_DIGITS)
    if shares.shape != shape or not ((shares >= 0) & (shares <= 1)).all():
        raise Trouble(
            f"failed: {method} must return numbers from 0 to 1, in an array of shape {shape}."
        )
    return shares
