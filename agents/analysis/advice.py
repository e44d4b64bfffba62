"""The legal moves of a position, ranked by the chance of winning after each."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from rich.console import Group
from rich.table import Table

from uno_env import Game, Policy
from uno_env.policy import act
from uno_env.seating import context_for

from ..players.adapter import Guest
from ..players.faults import Fault, PlayerError, Trouble
from ..support.terminal import printable
from ..ui.words import action_words, bluff_words
from .move_values import appraise

Result = TypeVar("Result")

ERRORS_PER_MARGIN = 1.96


class RankedMove(NamedTuple):
    """A legal move, its description for people, and the chance of winning after it."""

    action: str
    words: str
    chance: float
    margin: float  # half of a 95% interval


class Advice(NamedTuple):
    ranking: list[RankedMove]  # the best first
    bluff: float | None  # the chance that the Wild Draw Four to be answered is a bluff


def consult(coach: Guest, question: Callable[..., Result], game: Game, *more: Any) -> Result:
    """Return `question(policy, game, *more)`, called in the coach's process.

    The coach is the player that gives advice. For its time limit, the call counts as one decision.
    """
    try:
        return coach.run_again_if_killed(question, game, *more)
    except Trouble as trouble:
        raise PlayerError(Fault.at(game, coach.label, trouble)) from trouble.__cause__


def advise(
    policy: Policy, game: Game, names: Sequence[str], rng: np.random.Generator, deals: int
) -> Advice:
    """Rank the legal moves on `deals` deals of the cards that the seat to move cannot see."""
    appraisal, ranking = appraise(policy, game, rng, deals), []
    for action, chances in zip(appraisal.moves, appraisal.chances, strict=True):
        chance, error = appraisal.mean(chances)
        words = _plan(game, action, policy, names, rng)
        ranking.append(RankedMove(action, words, chance, error * ERRORS_PER_MARGIN))
    ranking.sort(key=lambda move: -move.chance)
    return Advice(ranking, appraisal.bluff)


def _plan(
    game: Game, action: str, policy: Policy, names: Sequence[str], rng: np.random.Generator
) -> str:
    """Describe a move, with the color and the target that the policy would choose after it."""
    words, ahead = [action_words(game, action, names)], game.copy()
    ahead.step(action)
    # These bring new cards first, and a choice made with them in hand would give them away.
    unforeseen = action == "wild-shuffle-hands" or ahead.rounds > game.rounds
    while ahead.phase in ("color", "target") and not unforeseen:
        observation, mask = ahead.observe(ahead.to_move)
        with context_for(policy, ahead) as context:
            (chosen,) = act(policy, observation[None], mask[None], rng, context)
        choice = ahead.rules.actions[int(chosen)]
        verb = "name" if ahead.phase == "color" else "choose"
        words.append(f"{verb} {action_words(ahead, choice, names)}")
        ahead.step(choice)
    return ", ".join(words)


def advice_table(advice: Advice, coach: str) -> Group:
    table = Table("", "move", "chance of winning", box=None, pad_edge=False)
    for place, move in enumerate(advice.ranking):
        chance = f"{move.chance:6.1%} ± {move.margin:.1%}"
        table.add_row(" " if place else ">", printable(move.words), chance)
    if advice.bluff is None:
        return Group(table)
    return Group(table, "", printable(bluff_words(advice.bluff, coach)))
