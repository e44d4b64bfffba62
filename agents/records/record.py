"""A finished game, as the rules, the seed and the moves that replay it exactly."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uno_env import Game, Rules, UnoError
from uno_env.history import Context, Note
from uno_env.observations import compact_observations
from uno_env.runner import concede
from uno_env.support.arrays import Array

from ..players.faults import PlayerFault
from ..players.player import Player
from ..players.runner import PlayerRunner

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

    def add(self, action: int, runner: PlayerRunner | None = None, row: int = 0) -> None:
        """Append an action, or note the forfeit that took its place.

        `runner` has just chosen the action for the game in `row`, if any.
        Its note on the decision (replies, or a move at random) is kept too.
        """
        if runner is not None and row in runner.conceded:
            self.forfeited_to = runner.conceded[row]
            return
        if runner is not None and row in runner.notes:
            self.notes[len(self.actions)] = runner.notes[row]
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
        replies, is_random = (note.replies, note.is_random) if note else ((), False)
        seat, phase = game.to_move, game.phase
        game.step(action)
        name = action if isinstance(action, str) else rules.actions[action]
        moves.append(Move(seat, phase, name, replies=replies, is_random=is_random))

    for place, action in enumerate(transcript.actions):
        take(action, transcript.notes.get(place))
        while skip_forced and len(legal := game.legal_actions()) == 1:
            take(legal[0])
    winner = transcript.forfeited_to
    if (game.phase == "over") != (winner is None) or winner not in (None, *range(rules.players)):
        raise UnoError(f"The game is not over after these {len(moves)} moves. Record whole games.")
    return Record(rules, game.seed, tuple(players), tuple(moves), winner)


def with_policy_outputs(record: Record, players: Sequence[Player | None]) -> Record:
    """Return the record with the probabilities and win chances of the players that give them.

    `players` has the player of each seat, or None for a seat that is to stay as it is.
    """
    for seat, player in enumerate(players):
        steps = sum(move.seat == seat for move in record.moves)
        if steps and player and has_policy_outputs(player):
            try:
                record = player.call(_with_outputs_of_seat, record, seat, decisions=steps)
            except PlayerFault as fault:
                raise UnoError(
                    f"{player.label} {fault} It was judging seat {seat} of the game with the "
                    f"seed {record.seed}."
                ) from fault.__cause__
    return record


def has_policy_outputs(player: Player) -> bool:
    """Whether the player gives probabilities or win chances, which a record can hold."""
    return bool(player.probabilities or player.win_chances)


def _with_outputs_of_seat(player: Player, record: Record, seat: int) -> Record:
    """Return the record with the player's probabilities and win chances on one seat's moves.

    A player with a memory is asked in the order of play, and any other in one batch.
    """
    game, moves, asked = Game(record.rules, record.seed), list(record.moves), []
    for step, move in enumerate(moves):
        if move.seat == seat:
            context = game.context() if player.wants_context else None
            asked.append((step, *game.observe(seat), context))
        game.step(move.action)
    for part in [[each] for each in asked] if player.wants_context else [asked]:
        steps, observations, masks, contexts = zip(*part, strict=True)
        compact = compact_observations(np.stack(observations))
        weights, chances = _outputs(player, compact, np.stack(masks), contexts[0])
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
        player.forget(context.keys)
    return dataclasses.replace(record, moves=tuple(moves))


def _outputs(
    player: Player, compact: Array, masks: Array, context: Context | None
) -> tuple[Array | None, Array | None]:
    """Return the probabilities `[n, actions]` and win chances `[n]`, or None if absent."""
    weights = chances = None
    if player.probabilities:
        answer = player.probabilities(compact, masks, context)
        weights = _shares("probabilities", answer, masks.shape)
        context = context and context.again()
    if player.win_chances:
        chances = _shares("win_chances", player.win_chances(compact, masks, context), (len(masks),))
    return weights, chances


def _shares(method: str, answer: Array, shape: tuple[int, ...]) -> Array:
    """Return a player's answer rounded, after checking its shape and that it lies from 0 to 1."""
    shares = np.asarray(answer, np.float64).round(_DIGITS)
    if shares.shape != shape or not ((shares >= 0) & (shares <= 1)).all():
        raise PlayerFault(
            f"failed: {method} must return numbers from 0 to 1, in an array of shape {shape}."
        )
    return shares
