"""Seating one of our players in RLCard's UNO, so that it plays the very game of RLCard's agents.

RLCard's engine deals, decides what is legal and names the winner. A `Game` of ours follows the
same cards, only to give the player its usual observation.
"""

import dataclasses
from typing import Any

import numpy as np

from uno_env import Game, Policy, Rules
from uno_env.layout import FIELDS

# The nearest to RLCard's. There, a Wild Draw Four is legal only if no other card is. A drawn card
# is played if it is wild (naming a random color) or has the current color, and is kept otherwise.
NEAREST_RULES = Rules(
    forced_play=True, wild_draw_four="strict", two_player_reverse_skips=False, uno_call="auto"
)
# To keep a drawn card that has the top card's rank, the following game cannot force play.
_FOLLOWING_RULES = dataclasses.replace(NEAREST_RULES, forced_play=False)
_COLORS = {color[0]: color for color in NEAREST_RULES.colors}


def card_name(card: str) -> str:
    """Return our name for a card of RLCard's, such as `red-draw-two` for `r-draw_2`."""
    color, trait = card.split("-")
    name = trait.replace("_2", "_two").replace("_4", "_four").replace("_", "-")
    return name if name.startswith("wild") else f"{_COLORS[color]}-{name}"


class FollowedGame:
    """Stands in for the `game` of an RLCard environment, and repeats each move in `follower`.

    No `Game` can follow two of RLCard's events: a Wild Draw Four that is played as it is drawn
    costs no cards, and a reshuffle takes the top card too. After either, `follower` starts again
    from the position, so the player loses what it knew of the past. It is None while RLCard's
    discard pile is empty.
    """

    def __init__(self, game: Any) -> None:
        self.game = game
        self.follower: Game | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.game, name)

    def init_game(self) -> Any:
        result = self.game.init_game()
        self.follower = self._position()
        return result

    def step(self, action: str) -> Any:
        discards = self.game.round.played_cards
        before = len(discards)
        result = self.game.step(action)
        is_reshuffled = self.game.round.played_cards is not discards
        is_free_draw_four = action == "draw" and any(
            card.trait == "wild_draw_4" for card in discards[before:]
        )
        if self.game.is_over():
            self.follower = None
        elif self.follower is None or is_reshuffled or is_free_draw_four:
            self.follower = self._position()
        else:
            if action == "draw":
                self.follower.step("draw")
            if len(discards) > before:
                self.follower.step(card_name(discards[-1].str))
                if self.follower.phase == "color":
                    self.follower.step(f"color:{_COLORS[discards[-1].color]}")
            elif self.follower.phase == "drawn":
                self.follower.step("pass")
        return result

    def _position(self) -> Game | None:
        """Return RLCard's position as a `Game`, or None if its discard pile is empty."""
        table = self.game.round
        if not table.played_cards:
            return None
        return Game.from_position(
            _FOLLOWING_RULES,
            hands=[[card_name(card.str) for card in each.hand] for each in self.game.players],
            top=card_name(table.target.str),
            color=_COLORS[table.target.color],
            draw_pile=[card_name(card.str) for card in reversed(self.game.dealer.deck)],
            rest="discard",
            to_move=table.current_player,
            direction=table.direction,
            seed=0,
        )


class SeatedPlayer:
    """One of our players, without a memory, as an agent in either seat of the RLCard `env`.

    Seed `env` first: once its game is followed, `env.seed` does not reach the deals.
    """

    use_raw = True  # it answers with names of actions

    def __init__(self, player: Policy, env: Any, seed: int) -> None:
        self.player, self.rng = player, np.random.default_rng(seed)
        env.game = self.game = FollowedGame(env.game)

    def eval_step(self, state: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """Return the player's choice among RLCard's legal actions, and no further information.

        While there is no game to observe, the move is random.
        """
        legal, game = state["raw_legal_actions"], self.game.follower
        if len(legal) == 1 or game is None:
            return legal[self.rng.integers(len(legal))], {}
        actions = {card_name(action): action for action in legal}
        card = self._choose(game, list(actions))
        if not card.startswith("wild") or game.hand_sizes[game.to_move] == 1:
            return actions[card], {}
        game = game.copy()
        game.step(card)
        color = self._choose(game, game.legal_actions()).removeprefix("color:")
        return color[0] + actions[card][1:], {}

    def _choose(self, game: Game, names: list[str]) -> str:
        """Ask the player to choose among the actions with these names, under `NEAREST_RULES`."""
        observation, mask = game.observe(game.to_move)
        observation[FIELDS["forced_play"].start] = 1
        mask[:] = [name in names for name in game.rules.actions]
        (action,) = self.player.act(observation[None], mask[None], self.rng)
        return str(game.rules.actions[action])
