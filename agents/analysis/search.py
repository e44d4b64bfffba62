"""Determinized search: compare the policy's move with other candidates on the same deals.

Deals are spent by successive elimination. Each round doubles them and drops the weak candidates.
"""

import numpy as np

from uno_env import Policy, Rules, UnoError, layout
from uno_env.actions import PHASE_UNO
from uno_env.history import Context
from uno_env.policy import checked_compact_inputs
from uno_env.support.arrays import Array
from uno_env.support.errors import whole_number

from ..players.player import Player
from .pasts import pasts_of
from .playouts import Playouts, Roots, play_out

DEFAULT_DEALS = 192
MAX_DEALS = 20_000
# A move that the policy all but rules out is not worth a share of the budget.
LEAST_PROBABILITY = 0.02
FIRST_DEALS = 8
# At most this many candidates go on after a round, which bounds the time of a decision.
MOST_CANDIDATES = 2
# A candidate stays while it is within so many standard errors of a gain that is worth having.
OPTIMISM, WORTHWHILE_GAIN = 1.0, 0.004
# By how many standard errors it must lead to be chosen early, and when the deals run out.
EARLY_LEAD, FINAL_LEAD = 3.0, 1.0
# A few deals may all miss a rare disaster, so they count as if one more had differed by this much.
PRIOR_DIFFERENCE = 0.15
# Few enough to bound the memory, and enough to make the calls from Python cheap.
_GAMES_AT_ONCE = 1024


class SearchPlayer:
    """A player that improves on `policy` by search, with at most `deals` deals a decision."""

    takes_compact = True

    def __init__(self, policy: Policy, rules: Rules, deals: int = DEFAULT_DEALS):
        self.policy, self.player, self.rules = policy, Player(policy), rules
        self.wants_context = self.player.wants_context
        self.deals = whole_number("A search's number of deals", deals, 2, MAX_DEALS)
        self._how = Playouts()

    def forget(self, keys: Array) -> None:
        self.player.forget(keys)

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        compact, legal = checked_compact_inputs(observations, masks)
        needs_pasts = self.wants_context and not self.player.opponent_model
        pasts = pasts_of(context, rng) if context and needs_pasts else []
        actions, roots = self._ask_policy(compact, legal, rng, context)
        return self._search(roots._replace(pasts=pasts), actions, rng)

    def _ask_policy(
        self, compact: Array, legal: Array, rng: np.random.Generator, context: Context | None
    ) -> tuple[Array, Roots]:
        """Return the policy's own actions, and roots with the moves that are worth searching."""
        actions = np.array(self.player.act(compact, legal, rng, context))
        roots = Roots.of(self.player, compact, legal, context)
        # Calls and catches need no thought, and a challenge rests on a verdict that no deal shows.
        is_turn = compact[:, layout.PHASE : layout.PHASE + PHASE_UNO].any(axis=1, keepdims=True)
        moves = roots.moves & is_turn
        if self.player.probabilities:
            again = context and context.again()
            moves &= self.player.probabilities(compact, legal, again) >= LEAST_PROBABILITY
        return actions, roots._replace(moves=moves)

    def _search(self, roots: Roots, actions: Array, rng: np.random.Generator) -> Array:
        """Return each decision's best move, among the policy's `actions` and `roots.moves`."""
        roots.moves[np.arange(len(actions)), actions] = False
        elimination = SuccessiveElimination(actions, roots.moves)
        while elimination.candidates.any() and elimination.dealt < self.deals:
            deals = min(max(elimination.dealt, FIRST_DEALS), self.deals - elimination.dealt)
            roots = roots._replace(moves=elimination.moves_to_try())
            rows, chances = np.flatnonzero(roots.moves.any(axis=1)), []
            at_once = max(1, _GAMES_AT_ONCE * len(rows) // (deals * int(roots.moves.sum())))
            for part in np.split(rows, range(at_once, len(rows), at_once)):
                tried, seeds = roots.at(part), rng.integers(2**63, size=(len(part), deals))
                chances.append(play_out(self.player, self.rules, tried, seeds, rng, self._how))
            elimination.finish_round(np.concatenate(chances))
        return elimination.choices()


class SuccessiveElimination:
    """Tracks, for each decision, each candidate's gain over the incumbent (the policy's move)."""

    def __init__(self, incumbents: Array, candidates: Array):
        self.incumbents, self.candidates = incumbents, candidates
        self.dealt = 0
        self._sums, self._squares = np.zeros((2, *candidates.shape))

    def moves_to_try(self) -> Array:
        """Return a mask of the moves to try in the next round."""
        is_incumbent = self.incumbents[:, None] == np.arange(self.candidates.shape[1])
        tried: Array = (self.candidates | is_incumbent) & self.candidates.any(axis=1, keepdims=True)
        return tried

    def finish_round(self, chances: Array) -> None:
        """Add a round's results, drop the weak candidates, and settle the clear decisions.

        `chances` is `[moves, deals]`, with a row for each move of `moves_to_try`.
        """
        rows, moves = np.nonzero(self.moves_to_try())
        is_incumbent = moves == self.incumbents[rows]
        gains = chances - chances[is_incumbent][np.searchsorted(rows[is_incumbent], rows)]
        self._sums[rows, moves] += gains.sum(axis=1)
        self._squares[rows, moves] += (gains**2).sum(axis=1)
        self.dealt += chances.shape[1]

        upper_bounds = self._bounds(OPTIMISM)
        to_beat = np.maximum(self._bounds(0).max(axis=1, keepdims=True), WORTHWHILE_GAIN)
        self.candidates = upper_bounds >= to_beat
        np.put_along_axis(
            self.candidates, upper_bounds.argsort(kind="stable")[:, :-MOST_CANDIDATES], False, 1
        )
        is_clear = (self.candidates.sum(axis=1) == 1) & (self._bounds(-EARLY_LEAD).max(axis=1) > 0)
        self.incumbents = np.where(is_clear, self.candidates.argmax(axis=1), self.incumbents)
        self.candidates[is_clear] = False

    def choices(self) -> Array:
        """Return each decision's move: a candidate that leads by enough, or else the incumbent."""
        if not self.candidates.any():
            return self.incumbents
        lower_bounds = self._bounds(-FINAL_LEAD)
        return np.where(lower_bounds.max(axis=1) > 0, lower_bounds.argmax(axis=1), self.incumbents)

    def _bounds(self, errors: float) -> Array:
        """Return each candidate's mean gain plus `errors` standard errors, and -inf for others."""
        means = self._sums / self.dealt
        scatter = self._squares - self._sums * means + PRIOR_DIFFERENCE**2
        return np.where(self.candidates, means + errors * np.sqrt(scatter) / self.dealt, -np.inf)


def with_search(policy: Policy, rules: Rules, deals: str | None) -> SearchPlayer:
    """Return the player of the spec `search:SPEC`, or with a budget `search@DEALS:SPEC`."""
    if isinstance(policy, SearchPlayer):  # a user's code may return one
        raise UnoError("That player searches already. Leave out search:.")
    if deals is not None and not (deals.isdecimal() and len(deals) < 10):
        raise UnoError(f"Give a search's budget in deals, as in search@64:champion, not {deals!r}.")
    return SearchPlayer(policy, rules, DEFAULT_DEALS if deals is None else int(deals))
