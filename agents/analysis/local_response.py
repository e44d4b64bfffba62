"""A local best response (Lisy and Bowling, 2017): a belief about a known opponent, then search."""

import math

import numpy as np

from uno_env import Policy, Rules
from uno_env.history import Context
from uno_env.policy import checked_compact_inputs
from uno_env.support.arrays import Array

from ..players.player import Player
from .beliefs import Beliefs
from .playouts import DEPTH, Playouts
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
        self._how = Playouts(math.inf if self._is_short else DEPTH, target)

    def forget(self, keys: Array) -> None:
        super().forget(keys)
        self._beliefs.forget(keys)

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        assert context is not None
        compact, legal = checked_compact_inputs(observations, masks)
        beliefs, pasts = self._beliefs.update(compact, legal, context, rng)
        actions, roots = self._ask_policy(compact, legal, rng, context)
        if self._is_short:
            roots = roots._replace(moves=legal != 0)
        elif roots.beliefs is not None:
            # Over a full deck the belief is noisy, and the policy's learned one steadies it.
            beliefs = np.sqrt(beliefs * roots.beliefs)
        return self._search(roots._replace(beliefs=beliefs, pasts=pasts), actions, rng)
