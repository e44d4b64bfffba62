"""Advice: the legal moves of a position ranked by the chance of winning, and one to take.

The advised move is the one with the highest chance, unless that may leave a plain player worse
off than its own move does. Then the advice says what the higher figure rests on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uno_env import Game

from ..players.player import Player
from .appraisal import ERRORS_PER_MARGIN, PLAIN_PLAYER, Appraisal, appraise_states, consult
from .bluffs import suspects_a_bluff
from .info_states import InfoState, states_of_games
from .next_hand import Belief
from .prospects import prospects
from .reasons import Comparison
from .wording import NEEDS_SKILL, MoveWords, bluff_odds, rests_on, sentence


class RankedMove(NamedTuple):
    """A legal move, and the chance of winning after it."""

    action: str
    follow_ups: tuple[str, ...]  # the color and the target that the coach would then choose
    chance: float
    margin: float  # half of a 95% interval
    plain_chance: float  # for a seat that goes on plainly
    words: str


class Advice(NamedTuple):
    """A coach's answer to one decision."""

    ranking: list[RankedMove]  # the highest chance first
    advised: str  # the action to take
    words: str
    reason: str
    caveat: str | None  # what a higher chance than the advised move's rests on
    bluff: float | None  # the chance that the Wild Draw Four to be answered is a bluff
    belief: Belief


def advise(
    coach: Player,
    game: Game,
    rng: np.random.Generator,
    deals: int,
    names: Sequence[str] | None = None,
) -> Advice:
    """Advise the seat to move, from so many deals of the cards that it cannot see.

    `names` has the name by which the sentences call each seat.
    """
    return consult(coach, _advise, game, int(rng.integers(2**63)), deals, names, game=game)


def _advise(
    coach: Player, game: Game, seed: int, deals: int, names: Sequence[str] | None
) -> Advice:
    (state,) = states_of_games(coach, [game])
    (values,), (plain,) = (appraise_states(coach, [state], deals, seed, e) for e in (False, True))
    ahead, words = prospects(coach, state, np.random.default_rng(seed)), MoveWords(state, names)
    ranking = [
        RankedMove(
            move,
            ahead[move].follow_ups,
            chance,
            ERRORS_PER_MARGIN * values.error(move),
            plain.values()[move],
            words.label(move, ahead[move].follow_ups),
        )
        for move, chance in sorted(values.values().items(), key=lambda pair: -pair[1])
    ]
    moves, belief = [each.action for each in ranking], Belief.of(state, values.deals)
    safe = _safe_moves(state, moves, plain)
    best, advised = moves[0], safe[0]
    others = [move for move in moves if move != advised]
    worse = [move for move in others if _is_clear(values, advised, move)]
    told = [words.phrase(advised, ahead[advised].follow_ups).do]
    if close := [move for move in safe[1:] if move not in worse]:
        told.append(f"{words.phrase(close[0]).doing} is about as good")
    reason, caveat = "It is the only legal move.", None
    if others:
        rival = best if advised != best else (worse or others)[0]
        compared = Comparison(state, words, belief, values.bluff, ahead[advised], ahead[rival])
        reason = compared.reason()
        if values.bluff is not None and "challenge" not in (advised, rival):
            reason += f" {sentence(bluff_odds(values.bluff))}"
    if advised != best:
        caveat = rests_on(state, words, best, values.lead(best, advised)[0], values.bluff)
    advice = " ".join(map(sentence, told))
    return Advice(ranking, advised, advice, reason, caveat, values.bluff, belief)


def _safe_moves(state: InfoState, moves: Sequence[str], plain: Appraisal) -> list[str]:
    """Return the moves that a plain player may take: its own, and those that do it no harm.

    A move that needs a skill must be clearly better in plain play, and any other not clearly worse.
    """
    chances = PLAIN_PLAYER.ask("action_chances", state.roots.observations, state.roots.masks, None)
    own = next(move for move in moves if chances[0, state.rules.action_id(move)])

    def is_safe(move: str) -> bool:
        if move == "challenge" and not suspects_a_bluff(state, plain.bluff):
            return False
        return (
            _is_clear(plain, move, own) if move in NEEDS_SKILL else not _is_clear(plain, own, move)
        )

    return [move for move in moves if move == own or is_safe(move)]


def _is_clear(appraisal: Appraisal, better: str, worse: str) -> bool:
    lead, error = appraisal.lead(better, worse)
    return lead > ERRORS_PER_MARGIN * error
