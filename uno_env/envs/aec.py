"""The PettingZoo environment: every seat is an agent, and they act one at a time."""

import contextlib
import functools
import importlib
import operator
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Space
from numpy.typing import NDArray
from pettingzoo import AECEnv

from .. import render
from ..actions import ACTION_COUNT
from ..batch import checked_reward
from ..game import Game
from ..layout import VERSION
from ..observations import compact_observations
from ..rules import Rules, RulesLike
from ..support.arrays import Array, checked_seed
from ..support.errors import IllegalActionError, UnoError, choose, unknown_name
from . import spaces
from .canonical import VIEWS, CanonicalView, canonical_view, is_canonical
from .settings import checked_start, forfeits, step_limit


class UnoAECEnv(AECEnv):  # type: ignore[misc]
    """A PettingZoo AEC environment in which every seat is an agent. Also `uno_env.env`.

    The agents are "player_0", "player_1" and so on. The environment checks order and legality
    itself and needs no wrappers, since PettingZoo's cost ten times as much as a step.

    Args:
        rules: A preset's name, a rule file, a dict of settings or a `Rules`.
        render_mode: None, "ansi", "human" or "rgb_array".
        reward: "win", "points" or "shaped".
        on_illegal: "raise" refuses an illegal action. "forfeit" ends the game with -1 for the
            offender and 0 for the rest, and takes back any shaping paid.
        view: "raw", or "canonical", which renumbers colors, numbers and actions, or "text",
            which makes a `UnoTextAECEnv`.
        max_cycles: Truncate after `max_cycles * players` decisions. None means no limit.
        events: Whether an agent's `info["events"]` lists the `Event`s since its last step.
        **options: Rule options that override `rules`, such as `players=4`.

    Raises:
        UnoError: If the rules or a setting are invalid.
    """

    metadata = {  # noqa: RUF012
        "name": f"uno_v{VERSION}",
        "render_modes": list(render.MODES),
        "render_fps": render.FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "classic",
        *,
        render_mode: str | None = None,
        reward: str = "win",
        on_illegal: str = "raise",
        view: str = "raw",
        max_cycles: int | None = None,
        events: bool = False,
        **options: Any,
    ):
        super().__init__()
        self.rules = Rules.resolve(rules, **options)
        self.render_mode = render.checked_mode(render_mode)
        self._reward, self._is_canonical = checked_reward(reward), is_canonical(view)
        self._pays_points = self._reward == "points"
        # Seats do not decide in a fixed rotation, so a cycle is any `players` decisions.
        self._max_steps = step_limit("max_cycles", max_cycles) * self.rules.players
        self._forfeits, self._reports_events = forfeits(on_illegal), bool(events)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: Dict(
                observation=spaces.observation_space(self.rules, self._is_canonical),
                action_mask=spaces.mask_space(),
            )
            for agent in self.possible_agents
        }
        self.action_spaces: dict[str, Space[Any]] = {
            agent: spaces.action_space() for agent in self.possible_agents
        }
        self.state_space = spaces.state_space(self.rules)
        self._game: Game | None = None
        self._rng: np.random.Generator | None = None
        self._ended = self._has_rewards = False

    @functools.wraps(__init__, assigned=())  # type: ignore[misc]  # keeps the signature
    def __new__(cls, *_: Any, view: str = "raw", **__: Any) -> "UnoAECEnv":
        """Make a `UnoTextAECEnv` for the text view, as `Path` makes a `PosixPath`."""
        is_text = choose("view", view, [*VIEWS, "text"]) == "text"
        if is_text and cls is UnoAECEnv:
            cls = importlib.import_module(".aec_text", __package__).UnoTextAECEnv
        return object.__new__(cls)

    @property
    def game(self) -> Game:
        """The live game (not a copy), with its hidden cards. Raises `UnoError` before a reset."""
        if self._game is None:
            raise UnoError("Call reset() before using the environment.")
        return self._game

    def observation_space(self, agent: str) -> Space[Any]:
        """Return an agent's `Dict` space, with the keys and shapes that `observe` gives."""
        return self.observation_spaces[self._checked_agent(agent)]

    def action_space(self, agent: str) -> Space[Any]:
        """Return an agent's action space, which is `Discrete(79)` under all rules."""
        return self.action_spaces[self._checked_agent(agent)]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new game. Call `last` for its first observation.

        Args:
            seed: Deals what `Game(rules, seed)` deals, and fixes the unseeded resets after it.
            options: `{"game": game}` starts from a copy of a `Game` instead of a deal.

        Raises:
            UnoError: If the seed is invalid, or the given game has other rules or is over.
        """
        start = checked_start((options or {}).get("game"), self.rules)
        if seed is not None or self._rng is None:
            seed = checked_seed(seed)
            self._rng = np.random.default_rng(seed)
        else:
            seed = int(self._rng.integers(2**63))
        self._game = Game(self.rules, seed) if start is None else start.copy()
        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[self._game.to_move]
        self._skip_agent_selection = None
        self._ended = self._has_rewards = False
        self._steps = 0
        self._shaping_paid = np.zeros((1, len(self.agents))) if self._reward == "shaped" else None
        if self._reports_events:
            self._events_reported = [0] * len(self.agents)
            self._report_events()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """Return what an agent sees now.

        Args:
            agent: A name such as "player_0".

        Returns:
            A dict of "observation", float32 `[494]` or `[188]` if canonical, and "action_mask",
            int8 `[79]` with 1 for each legal action. The mask is all zero unless the agent is to
            move in an unfinished game.

        Raises:
            UnoError: For an unknown agent, or before the first reset.
        """
        seat = self._seats[self._checked_agent(agent)]
        if self._is_canonical:
            (observation,), (mask,), _ = self._canonical_view(seat)
        else:
            observation, mask = self.game.observe(seat)
        if self._ended:
            mask.fill(0)  # a forfeited game still has legal actions
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return `(observation, reward, terminated, truncated, info)` for the agent to step.

        The reward is all that the agent has been paid since its last step.

        Args:
            observe: Whether to compute the observation, as `observe` does. If not, it is None.

        Raises:
            UnoError: Before the first reset.
        """
        self.game  # noqa: B018  # raises before the first reset
        agent = self.agent_selection
        observed = self.observe(agent) if observe else None
        reward, info = self._cumulative_rewards[agent], self.infos[agent]
        return observed, reward, self.terminations[agent], self.truncations[agent], info

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Iterate over the names of the agents to step, until every agent has left.

        Args:
            max_iter: The most names to yield.

        Raises:
            UnoError: Before the first reset.
        """
        self.game  # noqa: B018  # raises before the first reset
        return super().agent_iter(max_iter)

    def step(self, action: Any) -> None:
        """Take an action for `agent_selection`, and select the next agent.

        Args:
            action: An id in this environment's view, or a name such as "red-5". Once the game is
                over it must be None, which removes the agent.

        Raises:
            IllegalActionError: If the action is illegal and `on_illegal` is "raise", or if the
                game is over and the action is not None.
            UnoError: Before the first reset, or after every agent has left.
        """
        game, agent = self.game, self.agent_selection
        if self._ended:
            self._step_finished_agent(action)
            return
        try:
            raw_action = self._raw_action(action) if self._is_canonical else action
            rewards = game._step(raw_action, self._pays_points, self._shaping_paid)
        except IllegalActionError:
            if not self._forfeits:
                raise
            rewards = [-1.0 if each == agent else 0.0 for each in self.agents]
            if self._shaping_paid is not None:
                rewards = (rewards - self._shaping_paid[0]).tolist()
            self._end(truncated=False)
        self._steps += 1
        self._after_step(agent, rewards)

    def state(self) -> NDArray[np.float32]:
        """Return the whole game, hidden cards included, for a centralized critic.

        Returns:
            A float32 `[1237]`: seat 0's raw observation; all hands as 10 x 60 counts; the draw
            pile as `(card id + 1) / 60`, next card first; the seat to move and the true phase,
            both one-hot; and whether a pending Wild Draw Four is a bluff.
        """
        return spaces.whole_state(self.game)

    def render(self) -> Any:
        """Show the table, with every hand open.

        Returns:
            A string for "ansi", a `[height, width, 3]` image for "rgb_array", or None for
            "human", which prints.
        """
        return render.show(self.game, self.render_mode)

    def close(self) -> None:
        """Do nothing, since the environment holds no resources."""

    def _checked_agent(self, agent: object) -> str:
        if isinstance(agent, str) and agent in self._seats:
            return agent
        raise unknown_name("agent", agent, self._seats)

    def _after_step(self, agent: str, rewards: list[float] | None) -> None:
        """Pay the rewards of the agent's step, if it has any, and select the next agent."""
        game = self.game
        # Make new infos: callers keep the old ones, and PettingZoo's parallel wrapper edits them.
        self.infos = {}
        for each in self.agents:
            self.infos[each] = {}
        self._cumulative_rewards[agent] = 0.0
        if rewards is not None or self._has_rewards:
            self.rewards = dict(zip(self.agents, rewards or [0.0] * len(self.agents), strict=True))
            self._accumulate_rewards()
            self._has_rewards = rewards is not None
        if game._done.item():
            self._end(game.truncated)
        elif self._steps >= self._max_steps and not self._ended:
            self._end(truncated=True)
        self.agent_selection = self.possible_agents[game.to_move]
        if self._reports_events:
            self._report_events()
        if self.render_mode == "human":
            self.render()

    def _report_events(self) -> None:
        """Put the new events in the info of the agent to step, or of all once the game ends.

        Events that arrived at other times would betray other seats' private decisions.
        """
        for agent in self.agents if self._ended else [self.agent_selection]:
            seat = self._seats[agent]
            history = self.game.history(seat)
            self.infos[agent]["events"] = history[self._events_reported[seat] :]
            self._events_reported[seat] = len(history)

    def _canonical_view(self, seat: int) -> CanonicalView:
        observation, mask = self.game.observe(seat)
        return canonical_view(compact_observations(observation[None]), mask[None])

    def _raw_action(self, action: Any) -> Any:
        """Translate a canonical action id to the raw one, and return anything else as it is.

        A name means the same in every view, and the game itself refuses an invalid action.
        """
        with contextlib.suppress(TypeError):
            if 0 <= operator.index(action) < ACTION_COUNT and not isinstance(action, bool):
                return self._canonical_view(self.game.to_move).action_ids[0, action]
        return action

    def _end(self, truncated: bool) -> None:
        self._ended = True
        self.terminations = dict.fromkeys(self.agents, not truncated)
        self.truncations = dict.fromkeys(self.agents, truncated)

    def _step_finished_agent(self, action: Any) -> None:
        if not self.agents:
            raise UnoError("The game is over and every agent has left. Call reset().")
        if action is not None:
            raise IllegalActionError("The game is over, so step each agent with None.")
        # PettingZoo removes the agent from these in place, and callers may have kept them.
        self.rewards, self.infos = self.rewards.copy(), self.infos.copy()
        self.terminations, self.truncations = self.terminations.copy(), self.truncations.copy()
        self._was_dead_step(action)
