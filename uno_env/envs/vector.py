"""The vector environment of `gymnasium.make_vec("uno_env/Uno-v0")`, which steps one batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from .. import render
from ..batch import MAX_GAMES
from ..game import Game
from ..rules import RulesLike
from ..support.arrays import MAX_SEED, Array, checked_seed, whole_numbers
from ..support.errors import UnoError, choose, quoted, whole_number
from . import spaces
from .learner import LearnerBatch, Step
from .opponents import Opponents
from .settings import NO_LIMIT, checked_start, step_limit


class UnoVectorEnv(VectorEnv[Array, Any, Array]):
    """A Gymnasium vector environment that steps many UNO games in one batch.

    It returns what a `SyncVectorEnv` of `UnoEnv`s would, except that the opponents of all
    environments share one random generator.

    Args:
        rules: A preset's name, a rule file, a dict of settings or a `Rules`.
        num_envs: The number of environments.
        autoreset_mode: When a finished game is dealt again. "NextStep" does so in the next step,
            which ignores that environment's action; "SameStep" at once; "Disabled" on `reset`.
        render_mode: None, "ansi", "human" or "rgb_array".
        max_episode_steps: Truncate after this many steps of the learner. None means no limit.
        **settings: Rule options, and the keywords of `UnoEnv`: `opponents`, `seat`, `view`,
            `reward`, `on_illegal`, `skip_forced` and `events`.

    Raises:
        UnoError: If the rules or a setting are invalid.
    """

    metadata = {  # noqa: RUF012
        "render_modes": list(render.MODES),
        "render_fps": render.FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        rules: RulesLike = "classic",
        *,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ):
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.render_mode = render.checked_mode(render_mode)
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(choose("autoreset_mode", autoreset_mode, names))
        self.autoreset_mode = autoreset_mode
        self.metadata = self.metadata | {"autoreset_mode": autoreset_mode}
        self._max_steps = step_limit("max_episode_steps", max_episode_steps)
        self._batch = LearnerBatch(rules, self.num_envs, **settings)
        self._all_envs = np.ones(self.num_envs, np.bool_)
        self.rules = self._batch.rules
        self.single_observation_space = spaces.observation_space(
            self.rules, self._batch.is_canonical
        )
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def last_step(self) -> Step:
        """The last step's rewards, end flags, episode returns and episode lengths.

        Each field is a `[num_envs]` view that the next step overwrites. Its `truncated` does not
        include `max_episode_steps`.
        """
        return self._batch.last_step

    def game(self, index: int) -> Game:
        """Return a copy of the game in environment `index`, with its hidden cards."""
        self._batch.check_started()
        return self._batch.games.game(index)

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents. Games in play end with the ones that they began with.

        Args:
            opponents: A scripted player's name, an object with `act`, or a list of these.
        """
        self._batch.set_opponents(opponents)

    def action_masks(self) -> NDArray[np.int8]:
        """Return the masks: int8 `[num_envs, 79]`, with 1 for each legal action.

        A finished game's row is all zero. Raises `UnoError` before the first reset.
        """
        self._batch.check_started()
        return self._batch.masks.copy()

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Call a method or read an attribute for each environment, as `SyncVectorEnv` does.

        Args:
            name: The method or attribute. "action_masks", "render" and "game" give each
                environment's own result. Any other is evaluated once, and the result repeated.
            *arguments: Passed to the method.
            **keywords: Passed to the method.

        Returns:
            A tuple of `num_envs` results.

        Raises:
            UnoError: For "reset" and "step", which only the vector environment can do.
        """
        rows = range(self.num_envs)
        if name in ("action_masks", "render"):
            return tuple(getattr(self, name)(*arguments, **keywords))
        if name == "game":
            return tuple(map(self.game, rows))
        if name in ("reset", "step"):
            raise UnoError(f"The environments {name} together. Call {name}() on the vector one.")
        shared = getattr(self, f"single_{name}" if name.endswith("_space") else name)
        return (shared(*arguments, **keywords) if callable(shared) else shared,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return a tuple with the attribute `name` of each environment, as `call` does."""
        return self.call(name)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Start new games, and play up to the learner's first decision in each.

        Args:
            seed: One seed, of which environment `i` gets `seed + i`, or a seed or None for each.
                None continues an environment's series of deals.
            options: "reset_mask", a bool `[num_envs]`, picks the environments to reset (all by
                default). With "game", each starts from a copy of that `Game` instead of a deal.

        Returns:
            The float32 observations, `[num_envs, 494]` or `[num_envs, 188]` if canonical, and
            infos with `action_mask` `[num_envs, 79]`, `seat` `[num_envs]` and, if enabled,
            `events` `[num_envs, events, 6]`. Each `_key` marks the environments that have `key`.

        Raises:
            UnoError: If a seed, the mask or the game is invalid.
        """
        chosen = self._checked_reset_mask((options or {}).get("reset_mask"))
        start = checked_start((options or {}).get("game"), self.rules)
        rows = np.flatnonzero(chosen)
        self._seed(rows, self._seed_of_each(seed))
        if start is None:
            self._batch.deal(rows, self.np_random)
        else:
            self._batch.start_from(start, rows, self.np_random)
        return self._observe(chosen)

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Take the learner's action in each environment, then the opponents' replies.

        Args:
            actions: `[num_envs]` action ids, in this environment's view.

        Returns:
            `(observations, rewards, terminated, truncated, infos)`. The middle three are
            `[num_envs]`, and the others as in `reset`. When a game ends, the infos also have
            `is_success` and `forfeited`. Under "SameStep" those are inside `final_info`, and
            `final_obs` has the game's last observation.

        Raises:
            IllegalActionError: If an action is illegal and `on_illegal` is "raise".
            UnoError: Before the first reset, if `actions` is not one integer for each
                environment, or if autoreset is disabled and a finished game was not reset.
        """
        batch, rng = self._batch, self.np_random
        batch.check_started()
        is_waiting = batch.finished | (batch.lengths >= self._max_steps)
        (waiting,) = is_waiting.nonzero()
        if len(waiting) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise UnoError(
                f"The game in environment {waiting[0]} is over. With autoreset disabled, call "
                'reset(options={"reset_mask": terminated | truncated}) after each step '
                "in which a game ends."
            )
        ids = whole_numbers("actions", actions, self.num_envs).astype(np.int64)
        batch.step(ids, (~is_waiting).nonzero()[0] if len(waiting) else batch.rows, rng)
        step = batch.last_step
        terminated, truncated = step.terminated.copy(), step.truncated.copy()
        over = ended = terminated | truncated
        if self._max_steps != NO_LIMIT:
            truncated |= ~is_waiting & (step.lengths >= self._max_steps)
            ended = over | truncated
        endings: dict[str, Any] = _outcome_infos(step, over) if np.count_nonzero(over) else {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            (waiting,) = ended.nonzero()
            endings = self._final_infos(ended, waiting, endings) if len(waiting) else {}
        if len(waiting):
            batch.deal(waiting, rng)
        observations, infos = self._observe(self._all_envs)
        return observations, step.rewards.copy(), terminated, truncated, infos | endings

    def render(self) -> tuple[Any, ...]:
        """Return a tuple with what `UnoEnv.render` gives for each environment."""
        seats = enumerate(self._batch.seats.tolist())
        return tuple(render.show(self.game(row), self.render_mode, seat) for row, seat in seats)

    def _seed(self, rows: Array, seeds: Sequence[int | None]) -> None:
        """Reseed those of `rows` that have a seed. The first such seed also seeds `np_random`."""
        seeded = {row: each for row in rows.tolist() if (each := seeds[row]) is not None}
        if seeded:
            self._batch.seed(np.array(list(seeded)), list(seeded.values()))
            super().reset(seed=next(iter(seeded.values())))

    def _observe(self, reported: Array) -> tuple[Array, dict[str, Any]]:
        """Return all observations, and infos marked for the `reported` environments."""
        observations = self._batch.observe()
        if self.render_mode == "human":
            self.render()
        seats = self._batch.seats.copy()
        infos = _masked_infos(reported, action_mask=self.action_masks(), seat=seats)
        if self._batch.reports_events:
            infos |= self._events(reported)
        return observations, infos

    def _events(self, reported: Array) -> dict[str, Any]:
        return _masked_infos(reported, events=self._batch.new_events(np.flatnonzero(reported)))

    def _final_infos(self, ended: Array, rows: Array, endings: dict[str, Any]) -> dict[str, Any]:
        """Return `final_obs` and `final_info` for the `ended` games, before a new deal."""
        last_observations = np.empty(self.num_envs, object)  # of None
        last_masks = np.zeros(self._batch.masks.shape, np.int8)
        observations, last_masks[rows] = self._batch.view(rows)
        last_observations[rows] = np.fromiter(observations, object, len(rows))
        last_seats = np.where(ended, self._batch.seats, 0)
        last_infos = _masked_infos(ended, action_mask=last_masks, seat=last_seats)
        if self._batch.reports_events:
            last_infos |= self._events(ended)
        return _masked_infos(ended, final_obs=last_observations, final_info=last_infos | endings)

    def _checked_reset_mask(self, mask: object) -> Array:
        if mask is None:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise UnoError(f"reset_mask must be {self.num_envs} bools, not {quoted(mask)}.")
        if not chosen.all():
            self._batch.check_started()
        return chosen

    def _seed_of_each(self, seed: Any) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = checked_seed(seed)
            return [(first + row) & MAX_SEED for row in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise UnoError(f"Give one seed, or {self.num_envs} of them, not {len(seed)}.")
        return [None if each is None else checked_seed(each) for each in seed]


def start_each_from(
    envs: UnoVectorEnv, games: Sequence[object], seeds: Sequence[int | None]
) -> tuple[Array, dict[str, Any]]:
    """Reset each environment whose entry of `games` is not None to a copy of that game.

    This is for `sb3_vec_env`. It equals one `reset` for each game, but observes only once.
    """
    seeds = envs._seed_of_each(seeds)
    for row, game in enumerate(games):
        if (start := checked_start(game, envs.rules)) is not None:
            envs._seed(rows := np.array([row]), seeds)
            envs._batch.start_from(start, rows, envs.np_random)
    return envs._observe(np.array([game is not None for game in games]))


def _outcome_infos(step: Step, ended: Array) -> dict[str, Any]:
    """Return the infos `is_success` and `forfeited`, marked for the `ended` games."""
    return _masked_infos(ended, is_success=step.won.copy(), forfeited=step.forfeited.copy())


def _masked_infos(mask: Array, **values: Any) -> dict[str, Any]:
    """Return `values` as vector infos, where `_key` is the `mask` of the rows that have `key`."""
    return values | {f"_{key}": mask.copy() for key in values}
