"""Every move of a decision, played out on the same deals of the hidden cards.

A move's *value* is the chance of winning after it, if the seat goes on as the coach plays. Its
*plain value* has the seat go on as `greedy`, which neither remembers nor plans. A gain that shows
in the first and not in the second is one that only a strong player can collect.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from uno_env import Game, ScriptedPlayer, UnoError
from uno_env.support.arrays import Array

from ..players.faults import FaultReport, PlayerError, PlayerFault
from ..players.player import Player
from .bluffs import GAMES_AT_ONCE, DrawFour
from .info_states import InfoState
from .pasts import Past
from .playouts import Playouts, Roots, play_out
from .search import PRIOR_DIFFERENCE, SearchPlayer

Result = TypeVar("Result")

PLAIN_PLAYER = Player(ScriptedPlayer("greedy"))
ERRORS_PER_MARGIN = 1.96
# Decisions that are played for a plain value, before the coach's critic takes over. The cards of a
# failed challenge take long to shed, and the critic counts on the coach's skill to do it.
_PLAIN_DEPTH, _PLAIN_DEPTH_OF_A_CHALLENGE = 24, 60
_MOST_OF_A_CALL = 0.999  # the share of a call's value that silence may have
_STATES_AT_ONCE = 32


class Deals(NamedTuple):
    """Deals of the cards that the mover cannot see."""

    seeds: Array  # [deals]
    weights: Array  # [deals]: how often each was drawn
    draw_four: DrawFour | None = None  # it deals them, if the mover may challenge a bluff
    bluff: float | None = None  # the chance of that


class Appraisal(NamedTuple):
    """The chance of winning after each move of a decision, on each deal."""

    moves: list[str]
    chances: Array  # [moves, deals]
    deals: Deals

    @property
    def weights(self) -> Array:
        """How often each deal was drawn, `[deals]`."""
        return self.deals.weights

    @property
    def bluff(self) -> float | None:
        """The chance that the Wild Draw Four to be answered is a bluff, if there is one."""
        return self.deals.bluff

    @property
    def means(self) -> Array:
        """The value of each move, `[moves]`."""
        return np.asarray(self.chances @ self.weights / self.weights.sum())

    def values(self) -> dict[str, float]:
        """Return the value of each move by its name."""
        return dict(zip(self.moves, self.means.tolist(), strict=True))

    def error(self, move: str) -> float:
        """Return the standard error of a move's value."""
        return self._mean(self.chances[self.moves.index(move)])[1]

    def lead(self, better: str, worse: str) -> tuple[float, float]:
        """Return one move's value less another's, and the standard error of that difference."""
        first, second = (self.chances[self.moves.index(move)] for move in (better, worse))
        lead, error = self._mean(first - second)
        return lead, math.hypot(error, PRIOR_DIFFERENCE / len(self.weights))

    def _mean(self, values: Array) -> tuple[float, float]:
        """Return the weighted mean of `values`, which is `[deals]`, and its standard error."""
        shares, count = self.weights / self.weights.sum(), len(self.weights)
        mean = float(values @ shares)
        scatter = float((values - mean) ** 2 @ shares**2)
        return mean, math.sqrt(scatter * count / max(count - 1, 1))


def consult(
    coach: Player,
    question: Callable[..., Result],
    *arguments: Any,
    decisions: int = 1,
    game: Game | None = None,
) -> Result:
    """Return `question(coach, *arguments)`, called in the coach's process.

    For the coach's time limit, the call counts as so many `decisions`. A fault raises
    `PlayerError`, which describes the `game` if one is given.
    """
    check_coach(coach)
    try:
        answer: Result = coach.call(_ask, question, *arguments, decisions=max(decisions, 1))
    except PlayerFault as fault:
        label = coach.label
        report = FaultReport.at(game, label, fault) if game else FaultReport(label, str(fault))
        raise PlayerError(report) from fault.__cause__
    return answer


def check_coach(coach: Player) -> None:
    """Raise `UnoError` for a player that cannot be a coach."""
    if coach.info.reads_text:
        raise UnoError(
            f"{coach.label} reads text, and a coach is asked for thousands of moves to judge one. "
            "Choose another coach, such as champion-2."
        )


def _ask(player: Player, question: Callable[..., Result], *arguments: Any) -> Result:
    """Put the question to the player, or to the one under its search.

    A search in every seat of every playout would never finish.
    """
    policy = player.policy
    return question(policy.player if isinstance(policy, SearchPlayer) else player, *arguments)


def appraise_states(
    coach: Player,
    states: Sequence[InfoState],
    deals: int,
    seed: int | Sequence[int],
    plain: bool = False,
) -> list[Appraisal]:
    """Play out each state's moves on so many deals, for their values or their `plain` values.

    The states share their rules. Each has deals of its own, which `seed` and its observation fix.
    """
    appraisals: dict[int, Appraisal] = {}
    rngs = [
        np.random.default_rng([zlib.crc32(e.observation.data), *np.ravel(seed)]) for e in states
    ]
    dealt = [_deals(coach, state, rng, deals) for state, rng in zip(states, rngs, strict=True)]
    for group in _side_by_side(dealt):
        first = group[0]
        roots = Roots.joined([roots_for_playouts(coach, states[at], rngs[at]) for at in group])
        seeds, how = np.array([dealt[at].seeds for at in group]), _how(dealt[first], plain)
        at_once = GAMES_AT_ONCE // roots.moves.sum()
        parts = np.split(seeds, range(at_once, seeds.shape[1], at_once), axis=1)
        played = [play_out(coach, states[0].rules, roots, e, rngs[first], how) for e in parts]
        by_state = np.split(np.hstack(played), roots.moves.sum(axis=1).cumsum()[:-1])
        for at, chances in zip(group, by_state, strict=True):
            appraisals[at] = _with_calls_first(Appraisal(states[at].moves, chances, dealt[at]))
    return [appraisals[at] for at in range(len(states))]


def roots_for_playouts(coach: Player, state: InfoState, rng: np.random.Generator) -> Roots:
    """Return the state's roots, with its past if that is how the coach's memory is to be filled."""
    if state.roots.model or not coach.wants_context:
        return state.roots
    return state.roots._replace(pasts=[Past(state.history(), 0, state.rules, rng)])


def _deals(coach: Player, state: InfoState, rng: np.random.Generator, count: int) -> Deals:
    if draw_four := DrawFour.faced_in(state):
        seeds, weights, bluff = draw_four.likely_deals(coach, rng, count)
        return Deals(seeds, weights, draw_four, bluff)
    return Deals(rng.integers(2**63, size=count), np.ones(count))


def _side_by_side(dealt: Sequence[Deals]) -> list[list[int]]:
    """Return the states' indices in groups to play out together. A Wild Draw Four goes alone."""
    usual = [at for at, each in enumerate(dealt) if not each.draw_four]
    groups = [usual[at : at + _STATES_AT_ONCE] for at in range(0, len(usual), _STATES_AT_ONCE)]
    return groups + [[at] for at, each in enumerate(dealt) if each.draw_four]


def _how(deals: Deals, plain: bool) -> Playouts:
    how = Playouts(deal=deals.draw_four.deal if deals.draw_four else None, has_common_numbers=True)
    depth = _PLAIN_DEPTH_OF_A_CHALLENGE if deals.draw_four else _PLAIN_DEPTH
    return how._replace(depth=depth, stand_in=PLAIN_PLAYER) if plain else how


def _with_calls_first(appraisal: Appraisal) -> Appraisal:
    """Return the appraisal with a pass valued below an UNO call or a catch, if it is not already.

    Those cost nothing. But a critic now and then prefers three cards to one, by a point or two.
    """
    if appraisal.moves not in (["pass", "uno"], ["pass", "catch"]):
        return appraisal
    (passed, called), calling = appraisal.means, appraisal.chances[1]
    if passed < called:
        return appraisal
    return appraisal._replace(chances=np.array([_MOST_OF_A_CALL * calling, calling]))
