"""Looking ahead: race the policy's move against its rivals, on as many deals as it takes."""

from typing import NamedTuple

import numpy as np

from uno_env import Policy, Rules, UnoError, layout
from uno_env.actions import PHASE_UNO
from uno_env.errors import whole_number
from uno_env.policy import checked_inputs
from uno_env.view import compact_observations

from .playouts import Trials, ask, play_out
from .protocols import Array, HasProbabilities

DEFAULT_DEALS = 192
MAX_DEALS = 20_000
# A move that the policy all but rules out is not worth a share of the budget.
LEAST_PROBABILITY = 0.02
FIRST_DEALS = 8
# No more rivals outlast a heat, which bounds the time of a decision with many moves.
MOST_RIVALS = 2
# A rival stays while it is within so many standard errors of a gain that is worth having.
HOPE, WORTHWHILE_GAIN = 1.0, 0.004
# By how many standard errors it must lead to end the race early, and to win when the deals run out.
EARLY_LEAD, FINAL_LEAD = 3.0, 1.0
# A few deals may all miss a rare disaster, so they count as if one more had differed by this much.
UNSEEN_SWING = 0.15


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
        actions = np.array(ask(self.policy, seen, legal, rng))
        # Calls and catches need no thought, and a challenge rests on a verdict that no deal shows.
        is_turn = seen[:, layout.PHASE : layout.PHASE + PHASE_UNO].any(axis=1, keepdims=True)
        rivals = (legal != 0) & is_turn
        if isinstance(self.policy, HasProbabilities):
            rivals &= self.policy.probabilities(seen * layout.UNITS, legal) >= LEAST_PROBABILITY
        rivals[np.arange(len(actions)), actions] = False

        race = Race(actions, rivals)
        while race.rivals.any() and race.dealt < self.deals:
            deals = min(max(race.dealt, FIRST_DEALS), self.deals - race.dealt)
            trials = Trials(seen, legal, race.entrants()).at(np.flatnonzero(race.rivals.any(1)))
            race.score_heat(play_out(self.policy, self.rules, trials, deals, rng))
        return race.winners()


class Race:
    """For each decision, what its rivals have gained over the policy's move on the same deals."""

    def __init__(self, favorites: Array, rivals: Array):
        self.favorites, self.rivals = favorites, rivals
        self.dealt = 0
        self._sums, self._squares = np.zeros((2, *rivals.shape))

    def entrants(self) -> Array:
        """A mask of the moves to try in the next heat."""
        is_favorite = self.favorites[:, None] == np.arange(self.rivals.shape[1])
        entered: Array = (self.rivals | is_favorite) & self.rivals.any(axis=1, keepdims=True)
        return entered

    def score_heat(self, chances: Array) -> None:
        """Take a row of chances for each entrant, drop the hopeless and settle what is clear."""
        rows, moves = np.nonzero(self.entrants())
        is_favorite = moves == self.favorites[rows]
        gains = chances - chances[is_favorite][np.searchsorted(rows[is_favorite], rows)]
        self._sums[rows, moves] += gains.sum(axis=1)
        self._squares[rows, moves] += (gains**2).sum(axis=1)
        self.dealt += chances.shape[1]

        hopes = self._bounds(HOPE)
        to_beat = np.maximum(self._bounds(0).max(axis=1, keepdims=True), WORTHWHILE_GAIN)
        self.rivals = hopes >= to_beat
        np.put_along_axis(self.rivals, hopes.argsort(kind="stable")[:, :-MOST_RIVALS], False, 1)
        is_clear = (self.rivals.sum(axis=1) == 1) & (self._bounds(-EARLY_LEAD).max(axis=1) > 0)
        self.favorites = np.where(is_clear, self.rivals.argmax(axis=1), self.favorites)
        self.rivals[is_clear] = False

    def winners(self) -> Array:
        if not self.rivals.any():
            return self.favorites
        assured = self._bounds(-FINAL_LEAD)
        return np.where(assured.max(axis=1) > 0, assured.argmax(axis=1), self.favorites)

    def _bounds(self, errors: float) -> Array:
        """Each rival's mean gain plus so many standard errors; minus infinity for other moves."""
        means = self._sums / self.dealt
        scatter = self._squares - self._sums * means + UNSEEN_SWING**2
        return np.where(self.rivals, means + errors * np.sqrt(scatter) / self.dealt, -np.inf)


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
    trials = Trials(compact_observations(rows), legal, legal != 0)
    return {
        int(action): MoveChance(float(row.mean()), float(row.std(ddof=1) / deals**0.5))
        for action, row in zip(
            np.flatnonzero(legal), play_out(player.policy, rules, trials, deals, rng), strict=True
        )
    }
