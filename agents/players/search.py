"""Looking ahead: deal cards that fit the observation, try each move on them, and compare."""

from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, Policy, Rules, UnoError, layout
from uno_env.actions import ACTION_COUNT, PHASE_UNO
from uno_env.errors import whole_number
from uno_env.guess import guess_games
from uno_env.policy import checked_inputs, takes_compact
from uno_env.view import compact_observations

from .protocols import Array, CanJudge, HasProbabilities

DEFAULT_DEALS = 32
MAX_DEALS = 20_000
# Decisions played out before a critic takes over. Without one, games are played to their end.
ROLLOUT_DEPTH = 3
# A move that the policy all but rules out is not worth a share of the budget.
LEAST_PROBABILITY = 0.01
# The policy's own move stands unless another is ahead by this many standard errors.
STANDARD_ERRORS = 1.5
_GAMES_AT_ONCE = 2048


class MoveChance(NamedTuple):
    chance: float
    error: float  # the standard error from sampling deals


class SearchPlayer:
    takes_compact = True

    def __init__(self, policy: Policy, rules: Rules, deals: int = DEFAULT_DEALS):
        self.policy, self.rules = policy, rules
        self.deals = whole_number("A search's number of deals", deals, 2, MAX_DEALS)

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        rows, legal = checked_inputs(observations, masks)
        seen = compact_observations(rows)
        actions = np.array(_ask(self.policy, seen, legal, rng))
        candidates = legal != 0
        if isinstance(self.policy, HasProbabilities):
            candidates &= self.policy.probabilities(seen * layout.UNITS, legal) >= LEAST_PROBABILITY
        candidates[np.arange(len(actions)), actions] = True
        # Calls and catches need no thought, and a challenge rests on a verdict that no deal shows.
        is_turn = seen[:, layout.PHASE : layout.PHASE + PHASE_UNO].any(axis=1)
        open_rows = np.flatnonzero(is_turn & (candidates.sum(axis=1) > 1))
        at_once = max(1, _GAMES_AT_ONCE // (3 * self.deals))
        for start in range(0, len(open_rows), at_once):
            part = open_rows[start : start + at_once]
            tried = (seen[part], legal[part], candidates[part])
            chances = _play_out(self.policy, self.rules, *tried, self.deals, rng)
            actions[part] = _clearly_best(chances, candidates[part], actions[part])
        return actions


def searching(policy: Policy, rules: Rules, deals: str | None) -> SearchPlayer:
    """The player of the spec `search:SPEC`, or with a budget `search@DEALS:SPEC`."""
    if isinstance(policy, SearchPlayer):
        raise UnoError("A search inside a search would never finish. Write search: once.")
    if deals is not None and not (deals.isdecimal() and len(deals) < 10):
        raise UnoError(f"Give a search's budget in deals, as in search@64:champion, not {deals!r}.")
    return SearchPlayer(policy, rules, DEFAULT_DEALS if deals is None else int(deals))


def move_chances(
    policy: Policy,
    rules: Rules,
    observation: Array,
    mask: Array,
    rng: np.random.Generator,
    deals: int = DEFAULT_DEALS,
) -> dict[int, MoveChance]:
    """The chance of winning after each legal action, if all seats then play like `policy`."""
    player = SearchPlayer(
        policy.policy if isinstance(policy, SearchPlayer) else policy, rules, deals
    )
    rows, legal = checked_inputs(np.asarray(observation)[None], np.asarray(mask)[None])
    seen = compact_observations(rows)
    chances = _play_out(player.policy, rules, seen, legal, legal != 0, deals, rng)
    return {
        int(action): MoveChance(float(row.mean()), float(_standard_errors(row)))
        for action, row in zip(np.flatnonzero(legal), chances, strict=True)
    }


def _play_out(
    policy: Policy,
    rules: Rules,
    seen: Array,
    legal: Array,
    candidates: Array,
    deals: int,
    rng: np.random.Generator,
) -> Array:
    """`[candidates, deals]`: the chance of winning. A decision's candidates share their deals."""
    decisions, moves = np.nonzero(candidates)
    seeds = rng.integers(2**63, size=(len(seen), deals))[decisions].ravel()
    origins = decisions.repeat(deals)
    judge = policy if isinstance(policy, CanJudge) else None
    hunches = None if judge is None else judge.hunches(seen)[origins]
    games = guess_games(rules, seen[origins], legal[origins], seeds, hunches)

    chances = np.empty(len(games))
    rows = _step(games, moves.repeat(deals), np.arange(len(games)), chances)
    depth = 0
    while len(rows) and (judge is None or depth < ROLLOUT_DEPTH):
        rows = _step(games, _ask(policy, *games.observe(rows, compact=True), rng), rows, chances)
        depth += 1
    if judge is not None and len(rows):
        chances[rows] = judge.judge(games, rows)[:, 0]
    return chances.reshape(len(moves), deals)


def _step(games: GameBatch, actions: Array, rows: Array, chances: Array) -> Array:
    """Returns the rows still in play, and writes the others' results to `chances`."""
    rewards, ended = games.step(actions, rows)
    chances[rows[ended]] = (rewards[ended, 0] * (games.players - 1) + 1) / games.players
    going_on: Array = rows[~ended]
    return going_on


def _clearly_best(chances: Array, candidates: Array, preferred: Array) -> Array:
    decisions, moves = np.nonzero(candidates)
    gains = chances - chances[moves == preferred[decisions]][decisions]
    assured = np.full((len(candidates), ACTION_COUNT), -np.inf)
    assured[decisions, moves] = gains.mean(axis=1) - STANDARD_ERRORS * _standard_errors(gains)
    return np.where(assured.max(axis=1) > 0, assured.argmax(axis=1), preferred)


def _standard_errors(samples: Array) -> Array:
    errors: Array = samples.std(axis=-1, ddof=1) / np.sqrt(samples.shape[-1])
    return errors


def _ask(policy: Policy, seen: Array, legal: Array, rng: np.random.Generator) -> Array:
    return policy.act(seen if takes_compact(policy) else seen * layout.UNITS, legal.copy(), rng)
