"""Single-agent episodes over a `GameBatch`: one learner per game, against a pool of opponents.

The Gymnasium, vector and Stable-Baselines3 environments are all thin adapters over `LearnerBatch`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ..actions import ACTION_COUNT
from ..batch import GameBatch, checked_reward
from ..engine import episodes as kernels
from ..engine.state import NOBODY
from ..game import Game
from ..rules import Rules, RulesLike
from ..support.arrays import Array, checked_seed
from ..support.errors import UnoError, plain, whole_number
from .canonical import is_canonical
from .canonical.encode import observe_learners
from .canonical.fields import SIZE as CANONICAL_SIZE
from .diagnostics import Diagnostics
from .opponents import OpponentPool, Opponents
from .settings import forfeits
from .typed_call import TypedCall

_MAX_DEALS = 1000
_AFTER_DEAL = np.empty(0, np.int64)  # passed as the actions after a deal, which has none
_NOT_PICKLED = ("finished", "lengths", "last_step", "_advance_scripted", "_observe_learners")
_NOT_RENUMBERED = np.empty((0, ACTION_COUNT), np.int8)


class Step(NamedTuple):
    """The results of a step, with one entry for each environment in each field.

    An environment that did not step has no reward and no flags.
    """

    rewards: Array
    terminated: Array
    truncated: Array
    won: Array
    forfeited: Array
    returns: Array  # of the episode so far
    lengths: Array


class LearnerBatch:
    """A batch of games, each with one learner and its opponents. See `UnoEnv` for the settings.

    Between calls, each environment either awaits the learner's move or is `finished`. An
    environment's seed fixes its whole series of deals, seats and opponents, however the games go.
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
        self.is_canonical, self._skip_forced = is_canonical(view), bool(skip_forced)
        reward = checked_reward(reward)
        self._is_shaped, self._pays_points = reward == "shaped", reward == "points"
        self.opponents, self.reports_events = OpponentPool(opponents, num_envs), bool(events)
        self.games = GameBatch(
            self.rules, num_envs, 0, reward=reward, auto_reset=False, skip_forced=skip_forced,
            events=events or self.opponents.wants_context,
        )  # fmt: skip
        self.rows = np.arange(num_envs)
        self.seats = np.zeros(num_envs, np.int64)
        self.started = False
        self._set_episodes(np.zeros(num_envs, kernels.EPISODE))
        self._bind_kernels()
        self.finished[:] = True
        self._episodes["next_seed"] = np.uint64(checked_seed(None)) + self.rows.astype(np.uint64)
        # As last observed: the masks and, in the canonical view, the raw id of each action.
        self.masks = np.zeros((num_envs, ACTION_COUNT), np.int8)
        self._action_ids = self.masks.copy() if self.is_canonical else _NOT_RENUMBERED
        self.diagnostics = Diagnostics(num_envs, self._is_shaped)
        # Scratch space for the engine. `_moves[0]` holds rows, and `_moves[1]` their actions.
        self._moves = np.zeros((2, num_envs), np.int64)
        self._rewards = np.zeros((num_envs, self.rules.players))
        self._done = np.zeros(num_envs, np.bool_)

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the pool of opponents, from each environment's next game on."""
        self.opponents.replace(opponents)
        if self.opponents.wants_context:
            self.games._keep_events()

    def new_events(self, rows: Array) -> Array:
        """Return the learner's unread events as `[environments, events, columns]`.

        Environments outside `rows` get only padding.
        """
        seen = self.games.new_events(rows, self.seats[rows])
        if len(rows) == len(self.rows):
            return seen
        spread = np.zeros((len(self.rows), *seen.shape[1:]), seen.dtype)
        spread[rows] = seen
        return spread

    def seed(self, rows: Array, seeds: Sequence[int]) -> None:
        """Restart each row's series of games: its next deal is that of `Game(rules, seed)`."""
        checked = np.array([checked_seed(each) for each in seeds], np.uint64)
        self._episodes["next_seed"][rows] = checked

    def deal(self, rows: Array, rng: Generator) -> None:
        """Deal games and play up to the learner's first move. Redeal any that ends before it."""
        for _ in range(_MAX_DEALS):
            self.games._deal(rows, self._begin_episodes(rows))
            self._advance(_AFTER_DEAL, rows, rng)
            rows = rows[self.finished[rows]]
            if not len(rows):
                self.started = True
                return
        raise UnoError(
            f"{_MAX_DEALS:,} games in a row ended before the learner's first move. "
            "Raise max_turns or hand_size, or choose an earlier seat."
        )

    def start_from(self, game: Game, rows: Array, rng: Generator) -> None:
        """Start `rows` from copies of `game`, in the seat to move unless the seat is fixed."""
        self.games._start_from(game, rows)
        self._begin_episodes(rows)
        if self._fixed_seat is None:
            self.seats[rows] = game.to_move
        self._play_opponents(rows, rng)
        if self.finished[rows].any():
            raise UnoError("That game ended before the learner's seat moved. Leave seat unset.")
        self.started = True

    def step(self, actions: Array, rows: Array, rng: Generator) -> None:
        """Take the learner's actions in `rows`, then the opponents', and renew `last_step`.

        `actions` is a plain, contiguous int64 array with one for every environment.
        """
        count = self._advance(actions, rows, rng)
        if count == NOBODY:
            self.games._refuse(*self._moves[:, 0])
        if count < len(rows):
            self.diagnostics.count_forfeits(len(rows) - count)
        self.diagnostics.assess()

    def action_id(self, name: str) -> int:
        """Return the id, in this view, that an action's name now has in the first environment."""
        raw = self.rules.action_id(name)
        return int(np.argmax(self._action_ids[0] == raw)) if self.is_canonical else raw

    def observe(self) -> Array:
        """Return a new array of the learner's observations, and update `masks`."""
        if self.is_canonical:
            return self._observe_canonical(self.rows, self.masks, self._action_ids)
        observations, self.masks = self._observe_raw(self.rows, self.seats, self.finished)
        return observations

    def view(self, rows: Array) -> tuple[Array, Array]:
        """Return the learner's observations and masks in `rows`, and leave `masks` as it is."""
        if self.is_canonical:
            masks, action_ids = np.empty((2, len(rows), ACTION_COUNT), np.int8)
            return self._observe_canonical(rows, masks, action_ids), masks
        return self._observe_raw(rows, self.seats[rows], self.finished[rows])

    def check_started(self) -> None:
        """Raise `UnoError` if the environments have never been reset."""
        if not self.started:
            raise UnoError("Call reset() before using the environment.")

    def __getstate__(self) -> dict[str, Any]:
        kept = {key: each for key, each in self.__dict__.items() if key not in _NOT_PICKLED}
        return kept | {"_episodes": self._episodes.view(np.uint8)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        self._set_episodes(state["_episodes"].copy().view(kernels.EPISODE))
        self._bind_kernels()

    def _bind_kernels(self) -> None:
        """Prepare the kernels that every step calls, always with arrays of the same types."""
        self._advance_scripted = TypedCall(kernels.advance_with_scripted)
        self._observe_learners = TypedCall(observe_learners)

    def _set_episodes(self, episodes: Array) -> None:
        """Store `episodes`, and cache views of its fields: a lookup takes as long as a step."""
        self._episodes = episodes
        self.finished, self.lengths = episodes["finished"], episodes["length"]
        self.last_step = Step(*(episodes[name] for name in Step._fields))

    def _observe_raw(self, rows: Array, seats: Array, finished: Array) -> tuple[Array, Array]:
        """Return raw observations and masks. A finished episode's mask is all zero."""
        observations, masks = self.games._observe(rows, seats, False)
        if len(ended := finished.nonzero()[0]):
            masks[ended] = 0  # a forfeited game still has legal actions
        return observations, masks

    def _observe_canonical(self, rows: Array, masks: Array, action_ids: Array) -> Array:
        """Return canonical observations, and fill `masks` and `action_ids` for them."""
        observations = np.empty((len(rows), CANONICAL_SIZE), np.float32)
        self._observe_learners.call(
            self.games._memory, self._episodes, self.seats, rows, observations, masks, action_ids
        )
        return observations

    def _begin_episodes(self, rows: Array) -> Array:
        """Pick the learner's seat and opponents for new episodes, and return their seeds."""
        seeds, draws = np.empty(len(rows), np.uint64), np.empty_like(rows)
        kernels.begin_episodes(self._episodes, self.seats, rows, self.rules.players, seeds, draws)
        if self._fixed_seat is not None:
            self.seats[rows] = self._fixed_seat
        self.opponents.assign(rows, draws)
        return seeds

    def _advance(self, actions: Array, rows: Array, rng: Generator) -> int:
        """Take `actions`, if any, and play until the learner is asked again.

        Returns what `first_moves` does: the number of moves taken, or NOBODY for an illegal action.
        """
        games, pool, moves, stats = self.games, self.opponents, self._moves, self.diagnostics.stats
        if pool.styles is not None and games._logs is None and type(rng) is Generator:
            source = rng.bit_generator
            with source.lock:
                return self._advance_scripted.call(
                    games._memory, games._outcomes, games._shaping_paid, self._pays_points,
                    self._skip_forced, self._episodes, self.seats, rows,
                    actions, self._action_ids, self._forfeits, stats,
                    pool.seated, pool.styles, source.ctypes.bit_generator.value,
                    moves, self._rewards, self._done,
                )  # fmt: skip
        count = kernels.first_moves(
            games._memory, self._episodes, rows,
            actions, self._action_ids, self._forfeits, self._skip_forced, stats, moves,
        )  # fmt: skip
        if count != NOBODY:
            self._step_games(moves[1, :count], moves[0, :count])
            self._play_opponents(rows, rng)
            if len(actions):
                kernels.finish_step(
                    games._memory, self._episodes, self.seats, rows, self._is_shaped, stats
                )
        return count

    def _play_opponents(self, rows: Array, rng: Generator) -> None:
        """Play the opponents' moves in `rows`, until the learner is to move or the game ends."""
        try:
            while len(rows):
                rows = self.opponents.move(self.games, self.seats, rows, rng, self._step_games)
        except BaseException:
            # Otherwise the learner's next action would be taken in an opponent's seat.
            self.finished[rows] = True
            raise

    def _step_games(self, actions: ArrayLike, rows: Array) -> None:
        """Step the games in `rows`, and credit the learners with their rewards."""
        rewards, done = self.games.step(actions, rows)
        kernels.add_learner_rewards(self._episodes, self.seats, rows, rewards, done)


def _checked_seat(seat: object, players: int) -> int | None:
    """Check the `seat` setting and return it, or None for a random seat."""
    if seat is None or (isinstance(seat, str) and plain(seat) == "random"):
        return None
    return whole_number('seat, unless "random",', seat, 0, players - 1)
