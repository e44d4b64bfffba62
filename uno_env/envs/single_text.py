"""The Gymnasium environment `uno_env/UnoText-v0`: a prompt in, a reply out."""

from typing import Any

from ..rules import RulesLike
from ..support.errors import choose
from .dialogue import MAX_PROMPT, AnyText, Dialogue, Replies, last_prompt
from .single import UnoEnv


class UnoTextEnv(UnoEnv):
    """`UnoEnv` on strings: observations are prompts, and actions are a model's replies.

    With the same seed, settings and moves, it plays the same games and pays the same rewards.
    Each info also has `legal_moves`, the moves in the words of the prompt.

    Args:
        rules: A preset's name, a rule file, a dict of settings or a `Rules`.
        on_illegal: What follows a reply that names no legal move. "forfeit" ends the game with -1,
            "random" makes a legal move at random, and "raise" refuses it and changes nothing.
        retries: How many such replies to a decision are first answered with a prompt that says
            what was wrong. Tournaments use `retries=1` and `on_illegal="random"`.
        skip_forced: Whether to take decisions with one legal action unasked, as tournaments do.
        events: Whether `info["events"]` has what the learner saw since its last step.
        view: "text", which is the only one here.
        **settings: Rule options, and `UnoEnv`'s `opponents`, `seat`, `reward` and `render_mode`.

    Raises:
        UnoError: If the rules or a setting are invalid.
    """

    def __init__(
        self,
        rules: RulesLike = "classic",
        *,
        on_illegal: str = "forfeit",
        retries: int = 0,
        skip_forced: bool = True,
        events: bool = False,
        view: str = "text",
        **settings: Any,
    ):
        choose("view", view, ["text"])
        self._dialogue = Dialogue(on_illegal, retries)
        super().__init__(rules, skip_forced=skip_forced, events=True, **settings)
        self._batch.reports_events = bool(events)  # the prompts need them in any case
        self._batch.diagnostics.silence()  # its advice is about masks and views
        self.observation_space, self.action_space = AnyText(MAX_PROMPT), Replies(self.rules)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start a game, and return its first prompt and info. The arguments are `UnoEnv`'s."""
        _, info = super().reset(seed=seed, options=options)
        self._dialogue.begin(self.np_random)
        return self._next_prompt(info)

    def step(self, action: str | None) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Take the move that a reply names, then the opponents' until the learner is asked again.

        Args:
            action: The model's reply, or None for one that was cut off.

        Returns:
            `(prompt, reward, terminated, truncated, info)`. Beside `UnoEnv`'s keys, the info has
            `reply_error`, which is why the reply was refused or else None, and `action`, which is
            the name of the action taken or else None.

        Raises:
            IllegalActionError: If the reply names no legal move and `on_illegal` is "raise".
            UnoError: If no game is in play.
        """
        self._check_in_play()
        move, on_reply = self._dialogue.read(action)
        if move is None:
            prompt, info = self._with_question(self._observe()[1])
            return prompt, 0.0, False, False, info | on_reply
        _, reward, terminated, truncated, info = super().step(move)
        prompt, info = self._next_prompt(info)
        return prompt, reward, terminated, truncated, info | on_reply

    def _next_prompt(self, info: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        if self._batch.finished.item():
            return last_prompt(self.game, info["seat"]), info | {"legal_moves": ()}
        self._dialogue.ask(self.game)
        return self._with_question(info)

    def _with_question(self, info: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        question = self._dialogue.question
        return question.prompt, info | {"legal_moves": tuple(question.moves.values())}
