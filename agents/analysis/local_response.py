"""A local best response (Lisy and Bowling, 2017): a belief about a known opponent, then search."""

import math
from functools import partial

import numpy as np

from uno_env import Policy, Rules
from uno_env.history import Context
from uno_env.support.arrays import Array

from ..players.player import Player
from .beliefs import Beliefs, target_runner
from .pasts import Past
from .playouts import Playouts, Roots
from .search import SearchPlayer

# With so few cards and no reshuffle, every move is tried and every playout reaches the end.
MOST_CARDS_OF_A_SHORT_GAME = 16


class LocalResponse(SearchPlayer):
    """A search player that exploits the known opponent `target`.

    It improves on `policy`, which plays its own later moves and values the positions.
    """

    def __init__(self, policy: Policy, target: Player, rules: Rules):
        super().__init__(policy, rules)
        self.wants_context, self._inferred = True, Beliefs(target, rules)
        self._is_short = not rules.reshuffle and sum(rules.deck) <= MOST_CARDS_OF_A_SHORT_GAME
        rival = partial(target_runner, target, is_endless=True)
        self._how = Playouts(math.inf, rival) if self._is_short else Playouts(rival=rival)

    def forget(self, keys: Array) -> None:
        super().forget(keys)
        self._inferred.forget(keys)

    def _inferences(
        self, compact: Array, legal: Array, context: Context | None, rng: np.random.Generator
    ) -> tuple[Array, list[Past] | None]:
        assert context is not None
        beliefs = self._inferred.update(compact, legal, context, rng)
        return beliefs, self._inferred.pasts(context.keys.tolist())

    def _candidates(self, compact: Array, legal: Array, context: Context | None) -> Array:
        return legal != 0 if self._is_short else super()._candidates(compact, legal, context)

    def _best(self, roots: Roots, actions: Array, rng: np.random.Generator) -> Array:
        # Over a full deck the belief is noisy, and the policy's learned one steadies it.
        if not self._is_short and self.player.beliefs:
            learned = self.player.beliefs(roots.observations, roots.masks, roots.context)
            if learned is not None:
                roots = roots._replace(beliefs=np.sqrt(roots.beliefs * learned))
        return super()._best(roots, actions, rng)
