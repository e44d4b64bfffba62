"""Recorded games for the tests."""

import numpy as np

from uno_agents.players.player import Player
from uno_agents.records.record import Transcript, record_game, with_policy_outputs
from uno_env import Game, Rules, ScriptedPlayer, layout

CUSTOM_CARDS = [
    [{"effect": "draw", "who": "fewest", "count": 3}, {"effect": "skip"}],
    [{"effect": "reveal", "who": "chosen"}, {"effect": "reverse"}],
    [{"effect": "replace-color", "who": "others"}, {"effect": "rotate-hands"}],
]
EVERYTHING = Rules.preset(
    "barbie",
    players=4,
    opening="act",
    swap_hands=2,
    shuffle_hands=2,
    custom_cards=CUSTOM_CARDS,
    stacking="any",
    seven_zero=True,
    jump_in=True,
)


class Thinker:
    """Plays like `casual`, spreads its weight evenly, and likes a small hand."""

    def __init__(self, rules=None):
        self.act = ScriptedPlayer("casual").act

    def probabilities(self, observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)

    def win_chances(self, observations, masks):
        return 1 / (1 + observations[:, layout.HAND_SIZES])


def played(rules="classic", seed=0, labels=None, slips=0.2):
    """A game among `casual` players who now and then act at random, so that every phase occurs."""
    game, rng, actions = Game(rules, seed), np.random.default_rng(seed), []
    while game.phase != "over":
        observation, mask = game.observe(game.to_move)
        player = ScriptedPlayer("random" if rng.random() < slips else "casual")
        actions.append(player.act(observation[None], mask[None], rng)[0])
        game.step(actions[-1])
    labels = labels or [f"P{seat}" for seat in range(game.rules.players)]
    return record_game(game.rules, seed, labels, Transcript(actions))


def thoughtful(rules="classic", seed=0, labels=None):
    record = played(rules, seed, labels)
    return with_policy_outputs(record, [Player(Thinker(), "thinker")] * record.rules.players)
