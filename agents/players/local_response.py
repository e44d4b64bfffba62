"""A local best response (Lisy and Bowling, 2017): a belief about a known opponent, then search."""

import math
from typing import cast

import numpy as np

from uno_env import Policy, Rules
from uno_env.history import Context, given
from uno_env.policy import checked_compact_inputs, wants_context
from uno_env.support.arrays import Array

from .beliefs import Beliefs
from .caller import Ledger, Visitor
from .guest import Guest
from .playouts import Playouts, Roots, ask
from .protocols import GuidesSearch
from .search import SearchPlayer

# With so few cards and no reshuffle, every move is tried and every playout reaches the end.
MOST_CARDS_OF_A_SHORT_GAME = 16


class LocalResponse(SearchPlayer):
    """It improves on `policy`, which plays its own later moves and values the positions."""

    def __init__(self, policy: Policy, target: Guest, rules: Rules):
        super().__init__(policy, rules)
        self.wants_context, self._beliefs = True, Beliefs(target, rules)
        self._is_short = not rules.reshuffle and sum(rules.deck) <= MOST_CARDS_OF_A_SHORT_GAME
        rival = cast(Policy, Visitor(target, Ledger()))
        self._how = Playouts(math.inf, rival) if self._is_short else Playouts(rival=rival)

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
        beliefs = self._beliefs.update(compact, legal, context, rng)
        context = context if wants_context(self.policy) else None
        actions = np.array(ask(self.policy, compact, legal, rng, context))
        context = context and context.again()
        candidates = legal != 0 if self._is_short else self._candidates(compact, legal, context)
        # Over a full deck the belief is noisy, and the policy's learned one steadies it.
        if not self._is_short and isinstance(self.policy, GuidesSearch):
            learned = self.policy.beliefs(compact, legal, *given(context))
            beliefs = beliefs if learned is None else np.sqrt(beliefs * learned)
        return self._best(
            Roots(compact, legal, candidates, context, beliefs), actions, rng, self._how
        )
