"""A local best response (Lisy and Bowling, 2017): a belief about a known opponent, then search."""

import math

import numpy as np

from uno_env import Policy, Rules
from uno_env.history import Context
from uno_env.support.arrays import Array

from ..players.player import Player
from .beliefs import Beliefs
from .pasts import Past
from .playouts import DEPTH, Playouts, Roots
from .search import SearchPlayer

# With so few cards and no reshuffle, every move is tried and every playout reaches the end.
MOST_CARDS_OF_A_SHORT_GAME = 16


class LocalResponse(SearchPlayer):
    """A search player that exploits the known opponent `target`.

    It improves on `policy`, which plays its own later moves and values the positions.
    """

    def __init__(self, policy: Policy, target: Player, rules: Rules):
        super().__init__(policy, rules)
        self.wants_context, self._beliefs = True, Beliefs(target, rules)
        self._is_short = not rules.reshuffle and sum(rules.deck) <= MOST_CARDS_OF_A_SHORT_GAME
        self._playouts = Playouts(math.inf if self._is_short else DEPTH, target)

    def forget(self, keys: Array) -> None:
        super().forget(keys)
        self._beliefs.forget(keys)

    def _inferences(
        self, compact: Array, legal: Array, context: Context | None, rng: np.random.Generator
    ) -> tuple[Array, list[Past]]:
        assert context is not None
        return self._beliefs.update(compact, legal, context, rng)

    def _candidates(self, compact: Array, legal: Array, context: Context | None) -> Array:
        return legal != 0 if self._is_short else super()._candidates(compact, legal, context)

    def _best(self, roots: Roots, actions: Array, rng: np.random.Generator) -> Array:
        # Over a full deck the belief is noisy, and the policy's learned one steadies it.
        if not self._is_short and self.player.beliefs:
            learned = self.player.beliefs(roots.observations, roots.masks, roots.context)
            if learned is not None:
                roots = roots._replace(beliefs=np.sqrt(roots.beliefs * learned))
        return super()._best(roots, actions, rng)
