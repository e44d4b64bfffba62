"""One learner in each of many games, whose other seats are played for it.

The single, the vector and the Stable-Baselines3 environments are all adapters over this.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..actions import ACTION_COUNT
from ..batch import GameBatch, checked_reward
from ..engine.chance import GOLDEN_STEP, following_seed, scramble
from ..engine.state import NOBODY
from ..game import Game
from ..rules import Rules, RulesLike
from ..support.arrays import Array, checked_seed, whole_numbers
from ..support.errors import IllegalActionError, UnoError, plain, whole_number
from .canonical import canonical_view, is_canonical, raw_actions
from .opponents import OpponentPool, Opponents
from .settings import forfeits
from .traps import TrapWatch

_MOST_DEALS = 1000


class Step(NamedTuple):
    """One entry for each environment. One that did not step has no reward and no flags."""

    rewards: Array
    terminated: Array
    truncated: Array
    won: Array
    forfeited: Array
    returns: Array  # of the episode so far
    lengths: Array


class LearnerBatch:
    """Between calls, each environment either awaits the learner's move or is `finished`.

    Its seed fixes its whole series of deals, seats and opponents, however the games go.
    """

    def __init__(
        self,
        rules: RulesLike,
        num_envs: int,
        *,
        opponents: Opponents = "greedy",
        seat: int | str = "random",
        reward: str = "win",
        on_illegal: str = "forfeit",
        skip_forced: bool = False,
        view: str = "raw",
        events: bool = False,
        **options: Any,
    ):
        self.rules = Rules.resolve(rules, **options)
        self._fixed_seat = _checked_seat(seat, self.rules.players)
        self._forfeits = forfeits(on_illegal)
        self.is_canonical, self._skip_forced = is_canonical(view), skip_forced
        self._is_shaped = checked_reward(reward) == "shaped"
        self.opponents, self.tells_events = OpponentPool(opponents, num_envs), bool(events)
        self.games = GameBatch(
            self.rules, num_envs, 0, reward=reward, auto_reset=False, skip_forced=skip_forced,
            events=events or self.opponents.wants_context,
        )  # fmt: skip
        self.rows = np.arange(num_envs)
        self.seats = np.zeros(num_envs, np.int64)
        self.finished = np.ones(num_envs, np.bool_)
        self.started = False
        self._next_seeds = np.uint64(checked_seed(None)) + self.rows.astype(np.uint64)
        # In a match, a round can be paid for before the learner's first move.
        self._earned = np.zeros(num_envs)
        self._returns, self.lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        # As last observed: the masks and, in the canonical view, the raw id of each action.
        self.masks = self._action_ids = np.zeros((num_envs, ACTION_COUNT), np.int8)
        self._traps = TrapWatch(num_envs, self._is_shaped)

    def set_opponents(self, opponents: Opponents) -> None:
        self.opponents.replace(opponents)
        if self.opponents.wants_context:
            self.games._keep_events()

    def new_events(self, rows: Array) -> Array:
        """`[environments, events, columns]`, with none outside `rows`."""
        seen = self.games.new_events(rows, self.seats[rows])
        if len(rows) == len(self.rows):
            return seen
        spread = np.zeros((len(self.rows), *seen.shape[1:]), seen.dtype)
        spread[rows] = seen
        return spread

    def seed(self, rows: Array, seeds: Sequence[int]) -> None:
        """Begin new series: each row's next deal is that of `Game(rules, seed)`."""
        self._next_seeds[rows] = np.array([checked_seed(each) for each in seeds], np.uint64)

    def deal(self, rows: Array, rng: np.random.Generator) -> None:
        """Start games, and play up to the learner's first move. A game without one is redealt."""
        for _ in range(_MOST_DEALS):
            seeds = self._next_seeds[rows]
            self._next_seeds[rows] = following_seed(seeds)
            self.games.reset(seeds, rows)
            self._take_seats(rows, seeds)
            if self._skip_forced:
                self._take_forced_openings(rows)
            self._play_opponents(rows, rng)
            rows = rows[self.finished[rows]]
            if not len(rows):
                self.started = True
                return
        raise UnoError(
            f"{_MOST_DEALS:,} games in a row ended before the learner's first move. "
            "Raise max_turns or hand_size, or choose an earlier seat."
        )

    def start_from(self, game: Game, rows: Array, rng: np.random.Generator) -> None:
        """Go on from copies of `game`, in the seat to move unless the seat is fixed."""
        self.games._start_from(game, rows)
        seeds = self._next_seeds[rows]
        self._next_seeds[rows] = following_seed(seeds)
        self._take_seats(rows, seeds)
        if self._fixed_seat is None:
            self.seats[rows] = game.to_move
        self._play_opponents(rows, rng)
        if self.finished[rows].any():
            raise UnoError("That game ended before the learner's seat moved. Leave seat unset.")
        self.started = True

    def step(self, actions: ArrayLike, rows: Array, rng: np.random.Generator) -> Step:
        """Take the learner's actions, one for every row, in `rows`; then the opponents'."""
        ids = whole_numbers("actions", actions, len(self.rows)).astype(np.int64)
        if self.is_canonical:
            ids = raw_actions(self._action_ids, ids)
        rewards, flags = np.zeros(len(self.rows)), np.zeros((4, len(self.rows)), np.bool_)
        terminated, truncated, won, forfeited = flags[0], flags[1], flags[2], flags[3]
        played = self._play_learner(ids, rows)
        if len(played) < len(rows):
            lost = np.setdiff1d(rows, played)
            self.finished[lost] = terminated[lost] = forfeited[lost] = True
            # A forfeit is an ending like any other, so it takes back what shaping has paid.
            rewards[lost] = -1.0 - self._is_shaped * self._returns[lost]
        self._play_opponents(played, rng)

        rewards[played] = self._earned[played]
        self._earned[played] = 0
        self._returns += rewards
        self.lengths[rows] += 1
        ended = played[self.finished[played]]
        if len(ended):
            winners = self.games.outcomes(ended).winner
            terminated[ended], truncated[ended] = winners != NOBODY, winners == NOBODY
            won[ended] = terminated[ended] & ((winners - self.seats[ended]) % self.rules.teams == 0)
            self._traps.note_endings(len(ended), int(won.sum()))
        self._traps.note_actions(ids, self.masks)
        totals = self._returns.copy(), self.lengths.copy()
        return Step(rewards, terminated, truncated, won, forfeited, *totals)

    def action_id(self, name: str) -> int:
        """The id, in this view, that a name now has in the first environment."""
        raw = self.rules.action_id(name)
        return int(np.argmax(self._action_ids[0] == raw)) if self.is_canonical else raw

    def observe(self) -> Array:
        """A new array of the learner's observations. It also renews `masks`."""
        self.check_started()
        observations, self.masks, self._action_ids = self.view()
        return observations

    def view(self, rows: Array | None = None) -> tuple[Array, Array, Array]:
        """Observations, masks and any renumbering. A finished game's mask is empty."""
        chosen = slice(None) if rows is None else rows
        finished = self.finished[chosen]
        seats = self.seats[chosen] if finished.any() else None
        observed = self.games.observe(rows, seats, compact=self.is_canonical)
        if seats is not None:
            observed[1][finished] = 0  # a forfeited game still has legal actions
        return canonical_view(*observed) if self.is_canonical else (*observed, self._action_ids)

    def check_started(self) -> None:
        if not self.started:
            raise UnoError("Call reset() before using the environment.")

    def _play_learner(self, ids: Array, rows: Array) -> Array:
        """Returns the rows that were played, which are all but those with an illegal action."""
        try:
            self._play(ids[rows], rows)
        except IllegalActionError:
            if not self._forfeits:
                raise
            legal = self._are_legal(ids[rows], rows)
            self._traps.note_forfeits(int((~legal).sum()))
            rows = rows[legal]
            self._play(ids[rows], rows)
        return rows

    def _take_seats(self, rows: Array, seeds: Array) -> None:
        draws = (scramble(seeds - GOLDEN_STEP) >> np.uint64(1)).astype(np.int64)
        draws, seats = np.divmod(draws, self.rules.players)
        self.seats[rows] = seats if self._fixed_seat is None else self._fixed_seat
        self.opponents.assign(rows, draws)
        self._earned[rows] = self._returns[rows] = self.lengths[rows] = 0

    def _take_forced_openings(self, rows: Array) -> None:
        """The engine skips forced decisions after a step, but not after a deal."""
        _, masks = self.games.observe(rows, compact=True)
        forced = masks.sum(1) == 1
        self._play(masks[forced].argmax(1), rows[forced])

    def _play(self, actions: ArrayLike, rows: Array) -> None:
        rewards, done = self.games.step(actions, rows)
        if rewards.any():
            self._earned[rows] += rewards[np.arange(len(rows)), self.seats[rows]]
        self.finished[rows] = done

    def _play_opponents(self, rows: Array, rng: np.random.Generator) -> None:
        self.finished[rows] = self.games.over[rows]
        try:
            while len(rows):
                rows = self.opponents.move(self.games, self.seats, rows, rng, self._play)
        except BaseException:
            # Otherwise the learner's next action would be taken in an opponent's seat.
            self.finished[rows] = True
            raise

    def _are_legal(self, ids: Array, rows: Array) -> Array:
        _, masks = self.games.observe(rows, compact=True)
        exists = (ids >= 0) & (ids < masks.shape[1])
        legal: Array = exists & (masks[np.arange(len(rows)), np.where(exists, ids, 0)] == 1)
        return legal


def _checked_seat(seat: object, players: int) -> int | None:
    if seat is None or (isinstance(seat, str) and plain(seat) == "random"):
        return None
    return whole_number('seat, unless "random",', seat, 0, players - 1)
