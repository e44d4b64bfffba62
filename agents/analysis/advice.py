"""The legal moves of a position, ranked by the chance of winning after each."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from uno_env import Game
from uno_env.observations import compact_observations
from uno_env.runner import context_for

from ..players.faults import FaultReport, PlayerError, PlayerFault
from ..players.player import Player
from .move_values import appraise

Result = TypeVar("Result")

ERRORS_PER_MARGIN = 1.96


class RankedMove(NamedTuple):
    """A legal move, and the chance of winning after it."""

    action: str
    follow_ups: tuple[str, ...]  # the color and the target that the coach would then choose
    chance: float
    margin: float  # half of a 95% interval


class Advice(NamedTuple):
    """A coach's answer to one decision."""

    ranking: list[RankedMove]  # the best first
    bluff: float | None  # the chance that the Wild Draw Four to be answered is a bluff


def consult(coach: Player, question: Callable[..., Result], game: Game, *more: Any) -> Result:
    """Return `question(coach, game, *more)`, called in the coach's process.

    The coach is the player that gives advice. For its time limit, the call counts as one decision.
    """
    try:
        return coach.call(question, game, *more)
    except PlayerFault as fault:
        raise PlayerError(FaultReport.at(game, coach.label, fault)) from fault.__cause__


def advise(coach: Player, game: Game, rng: np.random.Generator, deals: int) -> Advice:
    """Rank the legal moves on `deals` deals of the cards that the seat to move cannot see."""
    appraisal, ranking = appraise(coach, game, rng, deals), []
    for action, chances in zip(appraisal.moves, appraisal.chances, strict=True):
        chance, error = appraisal.mean(chances)
        follow_ups = _follow_ups(coach, game, action, rng)
        ranking.append(RankedMove(action, follow_ups, chance, error * ERRORS_PER_MARGIN))
    ranking.sort(key=lambda move: -move.chance)
    return Advice(ranking, appraisal.bluff)


def _follow_ups(
    coach: Player, game: Game, action: str, rng: np.random.Generator
) -> tuple[str, ...]:
    """Return the actions by which the coach would choose a color and a target after `action`."""
    chosen, ahead = [], game.copy()
    ahead.step(action)
    # These bring new cards first, and a choice made with them in hand would give them away.
    unforeseen = action == "wild-shuffle-hands" or ahead.rounds > game.rounds
    while ahead.phase in ("color", "target") and not unforeseen:
        observation, mask = ahead.observe(ahead.to_move)
        with context_for(coach, ahead) as context:
            (choice,) = coach.act(compact_observations(observation[None]), mask[None], rng, context)
        chosen.append(ahead.rules.actions[int(choice)])
        ahead.step(chosen[-1])
    return tuple(chosen)
