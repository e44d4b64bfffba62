"""Positions for players to decide on."""

import numpy as np

from uno_env import GameBatch, Rules, ScriptedPlayer

CUSTOM = [
    [{"effect": "reveal", "who": "others"}],
    [{"effect": "draw", "who": "chosen", "count": 2}],
]
TABLES = [
    Rules.preset("classic"),
    Rules.preset("barbie", players=3, target_score=100, stacking="any"),
    Rules.preset("classic-shuffle", players=6, custom_cards=CUSTOM, jump_in=True),
    Rules.preset("classic-swap", players=10, seven_zero=True, hand_size=3),
]


def games_in_play(rules, games=200, steps=40, seed=0):
    """Mostly sensible play, with enough slips for bluffs, challenges and catches."""
    batch, rng = GameBatch(rules, games, seed), np.random.default_rng(seed)
    casual, random = ScriptedPlayer("casual"), ScriptedPlayer("random")
    for _ in range(steps):
        seen = batch.observe()
        slips = rng.random(games) < 0.3
        batch.step(np.where(slips, random.act(*seen, rng), casual.act(*seen, rng)))
    return batch


def choice(player, game, seed=0):
    observation, mask = game.observe(game.to_move)
    action = player.act(observation[None], mask[None], np.random.default_rng(seed))[0]
    return game.rules.actions[action]
