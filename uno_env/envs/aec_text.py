"""PettingZoo's `view="text"`: every seat reads prompts and writes replies."""

from typing import Any

from gymnasium.spaces import Dict

from ..rules import RulesLike
from . import spaces
from .aec import UnoAECEnv
from .dialogue import MAX_PROMPT, AnyText, Dialogue, Prompt, Replies, last_prompt


class UnoTextAECEnv(UnoAECEnv):
    """The environment that `uno_env.env(view="text")` makes, for the self-play of language models.

    An observation's "observation" is the seat's prompt, and an action is a reply. The info of the
    agent to move has `legal_moves`. Once an agent has replied, its info has the `reply_error` and
    the `action` of its last reply. `UnoTextEnv` describes those keys, `on_illegal` and `retries`,
    and `UnoAECEnv` the other arguments.
    """

    def __init__(
        self,
        rules: RulesLike = "classic",
        *,
        on_illegal: str = "forfeit",
        retries: int = 0,
        **settings: Any,
    ):
        self._dialogue = Dialogue(on_illegal, retries)
        settings |= {"view": "raw", "on_illegal": "forfeit"}  # the game beneath the words
        super().__init__(rules, **settings)
        for agent in self.possible_agents:
            self.observation_spaces[agent] = Dict(
                observation=AnyText(MAX_PROMPT), action_mask=spaces.mask_space()
            )
            self.action_spaces[agent] = Replies(self.rules)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new game, as `UnoAECEnv.reset` does."""
        super().reset(seed, options)
        assert self._rng is not None
        self._dialogue.begin(self._rng)
        self._dialogue.ask(self.game)
        self._on_replies: dict[str, dict[str, Any]] = {}  # the info on each agent's last reply
        self._add_to_infos()

    def observe(self, agent: str) -> dict[str, Any]:
        """Return an agent's prompt as "observation", with its "action_mask" in the raw view."""
        observed, seat = super().observe(agent), self._seats[agent]
        if self._ended:
            prompt = last_prompt(self.game, seat)
        elif agent == self.agent_selection:
            prompt = self._dialogue.question.prompt
        else:
            prompt = self.game.describe(seat)
        return observed | {"observation": Prompt(prompt)}

    def step(self, action: str | None) -> None:
        """Take the move that the reply of `agent_selection` names, and select the next agent.

        Args:
            action: The reply, or None for one that was cut off. Once the game is over it must be
                None, which removes the agent.

        Raises:
            IllegalActionError: If the reply names no legal move and `on_illegal` is "raise".
            UnoError: Before the first reset, or after every agent has left.
        """
        game, agent = self.game, self.agent_selection
        if self._ended:
            super().step(action)
            return
        move, self._on_replies[agent] = self._dialogue.read(action)
        if move is None:
            self._after_step(agent, None)
        else:
            super().step(move)
            self._dialogue.ask(game)
        self._add_to_infos()

    def _add_to_infos(self) -> None:
        for agent, on_reply in self._on_replies.items():
            self.infos[agent] |= on_reply
        if not self._ended:
            moves = tuple(self._dialogue.question.moves.values())
            self.infos[self.agent_selection]["legal_moves"] = moves
