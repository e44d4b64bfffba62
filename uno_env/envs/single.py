"""The Gymnasium environment `uno_env/Uno-v0`: one learner against given opponents."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from .. import render
from ..actions import ACTION_COUNT
from ..game import Game
from ..history import named_events
from ..rules import RulesLike
from ..support.arrays import Array, checked_seed
from ..support.errors import IllegalActionError, UnoError, quoted
from . import spaces
from .learner import LearnerBatch
from .opponents import Opponents
from .settings import checked_start


class UnoEnv(gymnasium.Env[Any, Any]):
    """A Gymnasium environment in which one learner plays UNO against given opponents.

    A step takes the learner's action, then the opponents' until the learner is to move again.
    Observations are float32 `[494]`, or `[188]` in the canonical view. There are 79 actions.

    Args:
        rules: A preset's name, a rule file, a dict of settings or a `Rules`.
        render_mode: None, "ansi", "human" or "rgb_array".
        **settings: Rule options, such as `players=4`, and the keywords below.

    Keyword Args:
        opponents: A scripted player's name ("greedy" by default), an object with `act`, or a list
            of these. Each game draws one entry, which holds all the other seats.
        seat: The learner's seat, or "random" (default) to draw one for each game.
        view: "raw" (default), or "canonical", which renumbers colors, numbers and actions.
        reward: "win" (default), "points" or "shaped".
        on_illegal: "forfeit" (default) ends the game with -1, and takes back any shaping paid.
            "raise" refuses the action and changes nothing.
        skip_forced: Whether to take decisions with one legal action unasked (default False).
        events: Whether `info["events"]` has what the learner saw since its last step (default
            False).

    Raises:
        UnoError: If the rules or a setting are invalid.
    """

    metadata = {"render_modes": list(render.MODES), "render_fps": render.FPS}  # noqa: RUF012

    def __init__(
        self, rules: RulesLike = "classic", *, render_mode: str | None = None, **settings: Any
    ):
        self.render_mode = render.checked_mode(render_mode)
        self._batch = LearnerBatch(rules, 1, **settings)
        self.rules = self._batch.rules
        self.observation_space = spaces.observation_space(self.rules, self._batch.is_canonical)
        self.action_space = spaces.action_space()
        self._ids = np.zeros(1, np.int64)

    @property
    def game(self) -> Game:
        """A copy of the game in play, with its hidden cards. Raises `UnoError` before a reset."""
        self._batch.check_started()
        return self._batch.games.game(0)

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents, from the next game on.

        Args:
            opponents: A scripted player's name, an object with `act`, or a list of these.
        """
        self._batch.set_opponents(opponents)

    def action_masks(self) -> NDArray[np.int8]:
        """Return the learner's mask: int8 `[79]`, with 1 for each legal action.

        It is all zero once the game is over. Raises `UnoError` before the first reset.
        """
        self._batch.check_started()
        return self._batch.masks[0].copy()  # type: ignore[no-any-return]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a game, and play up to the learner's first decision.

        A deal that ends before that decision is replaced by the next one.

        Args:
            seed: Fixes the series of deals, seats and opponents, and the opponents' choices.
                None continues the current series.
            options: `{"game": game}` starts from a copy of a `Game` instead of a deal. The
                learner takes the seat to move, unless `seat` is fixed.

        Returns:
            The observation, and an info with `action_mask`, `seat` and, if enabled, `events`.

        Raises:
            UnoError: If the seed is invalid, or the given game has other rules or is over.
        """
        batch = self._batch
        start = checked_start((options or {}).get("game"), self.rules)
        if seed is not None:
            super().reset(seed=checked_seed(seed))
            batch.seed(batch.rows, [seed])
        if start is None:
            batch.deal(batch.rows, self.np_random)
        else:
            batch.start_from(start, batch.rows, self.np_random)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take the learner's action, then the opponents' until the learner is to move again.

        Args:
            action: An id in this environment's view, or a name such as "red-5".

        Returns:
            `(observation, reward, terminated, truncated, info)`. The info is as in `reset`, and
            on a game's last step also has `is_success` and `forfeited`.

        Raises:
            IllegalActionError: If the action is not one id or name, or if it is illegal and
                `on_illegal` is "raise".
            UnoError: If no game is in play, or no action has the given name.
        """
        batch = self._batch
        self._check_in_play()
        batch.step(self._as_ids(action), batch.rows, self.np_random)
        observation, info = self._observe()
        step = batch.last_step
        if not batch.finished.item():
            return observation, step.rewards.item(), False, False, info
        info |= {"is_success": step.won.item(), "forfeited": step.forfeited.item()}
        return observation, step.rewards.item(), step.terminated.item(), step.truncated.item(), info

    def render(self) -> Any:
        """Show the table, with every hand open.

        Returns:
            A string for "ansi", a `[height, width, 3]` image for "rgb_array", or None for
            "human", which prints.
        """
        return render.show(self.game, self.render_mode, int(self._batch.seats[0]))

    def _check_in_play(self) -> None:
        if self._batch.finished.item():
            self._batch.check_started()
            raise UnoError("The game is over. Call reset().")

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        batch = self._batch
        observations, seat = batch.observe(), batch.seats.item()
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {"action_mask": batch.masks[0].copy(), "seat": seat}
        if batch.reports_events:
            (seen,) = batch.new_events(batch.rows)
            info["events"] = named_events(seen, seat, self.rules)
        return observations[0], info

    def _as_ids(self, action: Any) -> Array:
        """Convert an action's id or name to an int64 array of one id."""
        if type(action) is np.int64 or (type(action) is int and 0 <= action < ACTION_COUNT):
            self._ids[0] = action
            return self._ids
        ids = np.ravel(self._batch.action_id(action) if isinstance(action, str) else action)
        if ids.shape != (1,) or ids.dtype.kind not in "iu":
            raise IllegalActionError(f"An action is one id or name, not {quoted(action)}.")
        return ids.astype(np.int64)
