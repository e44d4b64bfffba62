"""A review: the coach's verdict on each decision of a recorded game, with its mistakes marked.

A move is marked in three stages, each on deals of its own, so that noise which passes one fails the
next. It must look costly at first sight, be clearly so on more deals, and be worse than the better
move for a seat that goes on plainly too. A move that the coach itself would make is never marked.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from uno_env import ScriptedPlayer

from ..players.player import Player
from ..records.record import Record, with_policy_outputs
from .appraisal import ERRORS_PER_MARGIN, Appraisal, appraise_states, consult
from .bluffs import suspects_a_bluff
from .grades import choices, loss_of, own_moves
from .info_states import InfoState, states_of_records
from .next_hand import Belief
from .prospects import prospects
from .reasons import Comparison
from .wording import MoveWords, rests_on, sentence

# A script has no critic, so each of its deals ends in a win or a loss. But it is fast.
DEALS, SCRIPTED_DEALS = 200, 1000
LEAST_COST = 0.002
# By how many standard errors a move must lead: at first sight, on more deals, and in plain play.
_FIRST_LEAD, _CLEAR_LEAD, _PLAIN_LEAD = 1.5, 3.0, 1.5
_MORE_DEALS = 2  # times as many, for each later look
# Plain values are noisy, so they get further looks while they are undecided.
_PLAIN_LOOKS, _MOST_CANDIDATES = 3, 2
_NOTABLY_LESS = 0.5  # a plain gain under this share of the cost is told beside it
KINDS = ("card", "color", "draw or keep", "challenge", "call", "target")
_KIND_BY_PHASE = {"color": "color", "target": "target", "challenge": "challenge"}
_KIND_BY_PHASE |= dict.fromkeys(("uno", "catch"), "call")


class Mark(NamedTuple):
    """A mistake, with a better move and the reason. Its figures are chances of winning."""

    better: str
    kind: str  # one of `KINDS`
    cost: float
    margin: float  # half of the cost's 95% interval
    plain_gain: float  # of the better move, for a seat that goes on plainly
    words: str
    summary: str  # what the player did, to follow its name
    reason: str


class Verdict(NamedTuple):
    """The coach's judgment of one decision."""

    chances: dict[str, float]  # of winning, after each legal move
    loss: float  # see `grades.py`
    belief: Belief
    mark: Mark | None = None
    note: str | None = None  # on a gain that only a player like the coach would collect


Review: TypeAlias = dict[int, Verdict]  # by place in the record's moves


def with_coach_outputs(record: Record, coach: Player) -> Record:
    """Return the record with the coach's probabilities and win chances on every move.

    The players' own are removed first, since they would pass for the coach's if it had none.
    """
    moves = [replace(move, probabilities=None, win_chance=None) for move in record.moves]
    return with_policy_outputs(replace(record, moves=tuple(moves)), [coach] * record.rules.players)


def verdicts(
    record: Record,
    coach: Player,
    deals: int | None = None,
    seats: Collection[int] | None = None,
    names: Sequence[str] | None = None,
) -> Iterator[tuple[int, Verdict]]:
    """Yield the index of each unforced move of `seats` (None is all), and the coach's verdict.

    `names` has the name by which the sentences call each seat.
    """
    steps = {step for step, _ in choices(record, seats)}
    (states,) = consult(coach, states_of_records, [record], [steps], decisions=len(steps))
    for step, game in choices(record, seats):
        taken, state = record.moves[step].action, states.pop(step)
        yield step, consult(coach, judge, state, taken, deals, names, game=game)


def judge(
    coach: Player,
    state: InfoState,
    taken: str,
    deals: int | None = None,
    names: Sequence[str] | None = None,
) -> Verdict:
    """Value the state's moves, and judge the move `taken`."""
    deals = deals or (SCRIPTED_DEALS if isinstance(coach.policy, ScriptedPlayer) else DEALS)
    (first,) = appraise_states(coach, [state], deals, 0)
    loss = loss_of(state, taken, first.values())
    if taken in own_moves(state) or not _leading(first, taken, _FIRST_LEAD):
        return Verdict(first.values(), loss, Belief.of(state, first.deals))

    (second,) = appraise_states(coach, [state], _MORE_DEALS * deals, 1)
    verdict = Verdict(second.values(), loss, Belief.of(state, second.deals))
    if not (leading := _leading(second, taken, _CLEAR_LEAD)):
        return verdict

    words = MoveWords(state, names)
    tried = [e for e in leading if e != "challenge" or suspects_a_bluff(state, second.bluff)]
    found = _plainly_better(coach, state, tried[:_MOST_CANDIDATES], taken, _MORE_DEALS * deals)
    if not found:
        gain, _ = second.lead(leading[0], taken)
        return verdict._replace(note=rests_on(state, words, leading[0], gain, second.bluff))

    better, plain_gain = found
    ahead = prospects(coach, state.only([better, taken]), np.random.default_rng(0))
    compared = Comparison(state, words, verdict.belief, second.bluff, ahead[better], ahead[taken])
    this, that = words.phrase(better, ahead[better].follow_ups), words.phrase(taken)
    (cost, error), chances = second.lead(better, taken), verdict.chances
    told = (
        f"{this.doing} instead of {that.doing} would have raised the chance of winning from "
        f"{chances[taken]:.1%} to {chances[better]:.1%}"
    )
    if plain_gain < _NOTABLY_LESS * cost:
        told += f", or by about {100 * plain_gain:.1f} percentage points in plain play"
    kind, margin = kind_of(words.seen.phase, better, taken), ERRORS_PER_MARGIN * error
    summary = f"{that.did} instead of {this.doing}"
    mark = Mark(better, kind, cost, margin, plain_gain, sentence(told), summary, compared.reason())
    return verdict._replace(mark=mark)


def kind_of(phase: str, better: str, taken: str) -> str:
    """Return which of `KINDS` the choice between two moves is."""
    is_passive = {"draw", "pass"} & {better, taken}
    return _KIND_BY_PHASE.get(phase, "draw or keep" if is_passive else "card")


def _leading(appraisal: Appraisal, taken: str, errors: float) -> list[str]:
    """Return the moves that lead `taken` by so many standard errors, the furthest ahead first."""
    leads = {move: appraisal.lead(move, taken) for move in appraisal.moves}
    clear = [e for e, (lead, error) in leads.items() if lead >= max(errors * error, LEAST_COST)]
    return sorted(clear, key=lambda move: -leads[move][0])


def _plainly_better(
    coach: Player, state: InfoState, candidates: list[str], taken: str, deals: int
) -> tuple[str, float] | None:
    """Return the first candidate that a plain seat gains by, and that gain, or None."""
    looks: list[Appraisal] = []
    while candidates and len(looks) < _PLAIN_LOOKS:
        seed = 2 + len(looks)  # the first two stages have had 0 and 1
        looks += appraise_states(coach, [state.only([*candidates, taken])], deals, seed, plain=True)
        undecided = []
        for move in candidates:
            gains, errors = np.transpose([look.lead(move, taken) for look in looks])
            gain, error = gains.mean(), np.linalg.norm(errors) / len(looks)
            if gain >= _PLAIN_LEAD * error:
                return move, float(gain)
            if gain > 0:
                undecided.append(move)
        candidates = undecided
    return None
