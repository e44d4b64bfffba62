"""A hand-written player. Enter it in a tournament with

    uno evaluate mine=examples/own_player.py:Thrifty greedy casual --out results/mine

or measure it alone: python examples/own_player.py [GAMES]
"""

import sys

import numpy as np

import uno_agents
import uno_env


class Thrifty:
    """Saves wild cards, and plays its longest color; among equals, one the next player lacks."""

    def __init__(self, rules):
        self.rules = rules

    def act(self, observations, masks, rng):
        """Return a legal action id for each row of observations."""
        chosen = []
        for observation, mask in zip(observations, masks, strict=True):
            legal = np.flatnonzero(mask)
            decoded = uno_env.decode_observation(observation, self.rules)
            likings = [self.liking(self.rules.actions[action], decoded) for action in legal]
            chosen.append(legal[np.argmax(likings + rng.random(len(legal)) / 10)])
        return np.array(chosen)

    def liking(self, action, decoded):
        if action in ("draw", "pass", "challenge"):
            return -1
        for number, color in enumerate(self.rules.colors):
            if action.startswith(color) or action == f"color:{color}":
                held = sum(card.startswith(color) for card in decoded.hand)
                next_lacks = decoded.fields["lacks_color"][
                    decoded.direction % self.rules.players, number
                ]
                return 1 + held + (next_lacks > 0) / 2
        return 0


if __name__ == "__main__":
    games = int(sys.argv[1]) if sys.argv[1:] else 2000
    player = Thrifty(uno_env.Rules.preset("classic"))
    print("against casual:", uno_agents.win_rate(player, uno_agents.load("casual"), games=games))
