"""The vector environment behind Stable-Baselines3's own `VecEnv` interface."""

import os
import time
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from uno_env import Rules, UnoError
from uno_env.envs.vector import UnoVectorEnv, start_each_from
from uno_env.support.arrays import Array

from ...players.loader import PlayerLike, load


class UnoVecEnv(VecEnv):
    """A Stable-Baselines3 `VecEnv` on the batch engine, as `sb3_vec_env` returns it.

    Each environment is one seat's games, one after another. All share their attributes.
    """

    def __init__(
        self,
        rules: Any,
        num_envs: int,
        opponents: PlayerLike | Sequence[PlayerLike],
        **settings: Any,
    ):
        self._envs = UnoVectorEnv(rules, num_envs=num_envs, autoreset_mode="SameStep", **settings)
        self.rules: Rules = self._envs.rules
        self.render_mode = self._envs.render_mode
        self.set_opponents(opponents)
        super().__init__(
            self._envs.num_envs, self._envs.single_observation_space, self._envs.single_action_space
        )
        self._began = time.monotonic()
        self.metadata["render_fps"] = self._envs.metadata["render_fps"]

    def set_opponents(self, opponents: PlayerLike | Sequence[PlayerLike]) -> None:
        """Replace the opponents. Games in play end with the ones that they began with."""
        pool: Sequence[Any] = opponents if isinstance(opponents, list | tuple) else [opponents]
        self._envs.set_opponents(
            [
                load(each, self.rules) if isinstance(each, str | os.PathLike) else each
                for each in pool
            ]
        )

    def action_masks(self) -> Array:
        """Return the legal actions of each environment, `[num_envs, actions]`."""
        return self._envs.action_masks()

    def reset(self) -> Array:
        observations, batched = self._envs.reset(seed=self._seeds)
        self._fill_reset_infos(batched, range(self.num_envs))
        starts = [options.get("game") for options in self._options]
        if any(game is not None for game in starts):
            observations, batched = start_each_from(self._envs, starts, self._seeds)
            self._fill_reset_infos(
                batched, [row for row, game in enumerate(starts) if game is not None]
            )
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, batched = self._envs.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        step, seconds = self._envs.last_step, round(time.monotonic() - self._began, 6)
        for row in np.flatnonzero(ended).tolist():
            infos[row] = {
                "TimeLimit.truncated": bool(truncated[row] and not terminated[row]),
                "terminal_observation": batched["final_obs"][row],
                "is_success": bool(step.won[row]),
                "forfeited": bool(step.forfeited[row]),
                # As SB3's Monitor writes it, for `ep_rew_mean` and `ep_len_mean` in the log.
                "episode": {
                    "r": float(step.returns[row]),
                    "l": int(step.lengths[row]),
                    "t": seconds,
                },
            }
        if "events" in batched:
            for row, info in enumerate(infos):
                info["events"] = _own_events(batched["final_info"] if ended[row] else batched, row)
            self._fill_reset_infos(batched, np.flatnonzero(ended))
        return observations, rewards.astype(np.float32), ended, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(self._rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._check_all(attr_name, indices)
        if attr_name in ("opponents", "rules", "render_mode"):
            raise UnoError(f"{attr_name} cannot be set. Use set_opponents, or a new environment.")
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        rows = self._rows(indices)
        if method_name == "action_masks":
            return list(self.action_masks() if indices is None else self.action_masks()[rows])
        if method_name == "render":
            frames = self._envs.render()
            return [frames[row] for row in rows]
        if method_name != "set_opponents":
            raise AttributeError(
                f"env_method offers action_masks, render and set_opponents, not {method_name!r}."
            )
        self._check_all(method_name, indices)
        self.set_opponents(*arguments, **keywords)
        return [None] * len(rows)

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False] * len(self._rows(indices))

    def get_images(self) -> Sequence[Array | None]:
        return self._envs.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        self._envs.close()

    def _fill_reset_infos(self, batched: dict[str, Any], rows: Iterable[int]) -> None:
        """Put the opening events of these rows' new games in `reset_infos`, if events are kept."""
        if "events" in batched:
            for row in rows:
                self.reset_infos[row] = {"events": _own_events(batched, row)}

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        return list(self._get_indices(indices))

    def _check_all(self, name: str, indices: VecEnvIndices) -> None:
        """Raise unless `indices` selects every environment."""
        if set(self._rows(indices)) != set(range(self.num_envs)):
            raise UnoError(f"All environments share {name}. Leave out `indices`.")


def _own_events(batched: dict[str, Any], row: int) -> Array:
    """Return one environment's events from the batched info, without their padding."""
    padded: Array = batched["events"][row]
    return padded[: np.count_nonzero(padded[:, 0])]
