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

_PLAIN_IDS = (int, np.int64)


class UnoEnv(gymnasium.Env[Array, Any]):
    """`settings` are those of `LearnerBatch`, such as `opponents` and `view`, and rule options."""

    metadata = {"render_modes": list(render.MODES), "render_fps": render.FPS}  # noqa: RUF012

    def __init__(
        self, rules: RulesLike = "classic", *, render_mode: str | None = None, **settings: Any
    ):
        self.render_mode = render.checked_mode(render_mode)
        self._batch = LearnerBatch(rules, 1, **settings)
        self.rules = self._batch.rules
        self.observation_space = spaces.observation_space(
            self._batch.rules, self._batch.is_canonical
        )
        self.action_space = spaces.action_space()
        self._ids = np.zeros(1, np.int64)

    @property
    def game(self) -> Game:
        """A copy of the game in play, hidden cards and all."""
        self._batch.check_started()
        return self._batch.games.game(0)

    def set_opponents(self, opponents: Opponents) -> None:
        """Replace the opponents, from the next game on."""
        self._batch.set_opponents(opponents)

    def action_masks(self) -> NDArray[np.int8]:
        self._batch.check_started()
        return self._batch.masks[0].copy()  # type: ignore[no-any-return]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal a new game, or start from a copy of `options["game"]`."""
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

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        if batch.finished.item():
            batch.check_started()
            raise UnoError("The game is over. Call reset().")
        batch.step(self._as_ids(action), batch.rows, self.np_random)
        observation, info = self._observe()
        step = batch.last_step
        if not batch.finished.item():
            return observation, step.rewards.item(), False, False, info
        info |= {"is_success": step.won.item(), "forfeited": step.forfeited.item()}
        return observation, step.rewards.item(), step.terminated.item(), step.truncated.item(), info

    def render(self) -> Any:
        return render.show(self.game, self.render_mode, int(self._batch.seats[0]))

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        batch = self._batch
        observations, seat = batch.observe(), batch.seats.item()
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {"action_mask": batch.masks[0].copy(), "seat": seat}
        if batch.tells_events:
            (seen,) = batch.new_events(batch.rows)
            info["events"] = named_events(seen, seat, self.rules)
        return observations[0], info

    def _as_ids(self, action: Any) -> Array:
        if type(action) in _PLAIN_IDS and 0 <= action < ACTION_COUNT:
            self._ids[0] = action
            return self._ids
        ids = np.ravel(self._batch.action_id(action) if isinstance(action, str) else action)
        if ids.shape != (1,) or ids.dtype.kind not in "iu":
            raise IllegalActionError(f"An action is one id or name, not {quoted(action)}.")
        return ids.astype(np.int64)
