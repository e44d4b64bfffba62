"""Calling a user's player, which may misbehave, and saying which one did and where."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from uno_env import GameBatch, UnoError, decode_observation
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from ..user_code import raised


@dataclass(frozen=True)
class Fault:
    player: str
    problem: str
    position: str
    observation: list[float]
    mask: list[int]

    def __str__(self) -> str:
        return f"{self.player} {self.problem}\nPosition: {self.position}"


class PlayerError(UnoError):
    """A player raised, or did not answer with legal actions. The argument is the `Fault`."""

    @property
    def fault(self) -> Fault:
        fault: Fault = self.args[0]
        return fault


def checked_answer(
    ask: Callable[[Array], object], label: str, batch: GameBatch, rows: Array
) -> Array:
    """What `ask(rows)` returns, if that is one whole number for each row."""
    try:
        answer = ask(rows)
    except (Exception, SystemExit) as error:
        raise _failure(label, f"{raised(error)}.", batch, _raising_row(ask, rows)) from error
    try:
        actions = np.asarray(answer)
    except Exception:  # ragged lists and tensors on other devices each raise their own kind
        actions = np.asarray(None)
    if actions.shape != rows.shape or actions.dtype.kind not in "iu":
        given = f"{actions.dtype} of shape {actions.shape}" if actions.ndim else quoted(answer)
        problem = f"returned {given}, and act must return whole numbers of shape {rows.shape}."
        raise _failure(label, problem, batch, rows[0])
    return actions


def illegal_action(labels: list[str], batch: GameBatch, rows: Array, actions: Array) -> PlayerError:
    """The error for the first illegal action. `labels` says who chose each one."""
    names = batch.rules.actions
    _, masks = batch.observe(rows)  # anew, since a player may have written to its own
    for label, row, action, mask in zip(labels, rows, actions, masks, strict=True):
        if not 0 <= action < len(names):
            problem = f"chose the illegal action {action}: ids run from 0 to {len(names) - 1}."
            return _failure(label, problem, batch, row)
        if not mask[action]:
            return _failure(label, f"chose the illegal action {names[action]}.", batch, row)
    raise AssertionError("The batch refused actions that its masks allow.")


def _raising_row(ask: Callable[[Array], object], rows: Array) -> int:
    """Halve the rows while one half still raises, to find the position that is to blame."""
    if len(rows) > 1:
        for half in np.array_split(rows, 2):
            try:
                ask(half)
            except (Exception, SystemExit):
                return _raising_row(ask, half)
    return int(rows[0])


def _failure(label: str, problem: str, batch: GameBatch, row: int) -> PlayerError:
    game = batch.game(row)
    observation, mask = game.observe(game.to_move)
    decoded = decode_observation(observation, game.rules)
    position = (
        f"game seed {game.seed}, seat {game.to_move}, phase {decoded.phase}, top {decoded.top}, "
        f"color {decoded.color}, hand sizes {decoded.hand_sizes}; hand: {', '.join(decoded.hand)}; "
        f"legal: {', '.join(game.legal_actions())}."
    )
    return PlayerError(Fault(label, problem, position, observation.tolist(), mask.tolist()))


@contextlib.contextmanager
def blaming(player: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, UnoError) else f"{type(error).__name__}: {error}"
        raise UnoError(f"The player {player} failed: {cause}") from error
