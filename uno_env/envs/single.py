"""The Gymnasium environment `uno_env/Uno-v0`: one learner against given opponents."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from .. import render
from ..game import Game
from ..history import named_events
from ..rules import RulesLike
from ..support.arrays import Array, checked_seed
from ..support.errors import IllegalActionError, UnoError, quoted
from . import spaces
from .learner import LearnerBatch
from .opponents import Opponents
from .settings import checked_start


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
        if batch.finished[0]:
            batch.check_started()
            raise UnoError("The game is over. Call reset().")
        step = batch.step(self._as_ids(action), batch.rows, self.np_random)
        observation, info = self._observe()
        if batch.finished[0]:
            info |= {"is_success": bool(step.won[0]), "forfeited": bool(step.forfeited[0])}
        ended = bool(step.terminated[0]), bool(step.truncated[0])
        return observation, float(step.rewards[0]), *ended, info

    def render(self) -> Any:
        return render.show(self.game, self.render_mode, int(self._batch.seats[0]))

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        observations = self._batch.observe()
        if self.render_mode == "human":
            self.render()
        seat = int(self._batch.seats[0])
        info: dict[str, Any] = {"action_mask": self.action_masks(), "seat": seat}
        if self._batch.tells_events:
            (seen,) = self._batch.new_events(self._batch.rows)
            info["events"] = named_events(seen, seat, self.rules)
        return observations[0], info

    def _as_ids(self, action: Any) -> Array:
        ids = np.ravel(self._batch.action_id(action) if isinstance(action, str) else action)
        if ids.shape != (1,) or ids.dtype.kind not in "iu":
            raise IllegalActionError(f"An action is one id or name, not {quoted(action)}.")
        return ids
