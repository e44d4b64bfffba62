"""`Node`: a game as a tree of immutable nodes, in which each card drawn is a chance node."""

from typing import Any, NamedTuple

import numpy as np

from .actions import PASS, PHASES, PRIVATE_PHASES
from .cards import CARD_COUNT
from .engine.chance_trace import CARD, DRAW_WORDS, DRAWS, POOL, USED, new_trace
from .engine.resample import resample
from .game import NO_STACKED_CARDS, Game
from .rules import Rules
from .support.errors import IllegalActionError, UnoError

CHANCE = -1


class Step(NamedTuple):
    """One edge of the tree: a seat's action or a chance outcome."""

    seat: int  # or CHANCE
    phase: int
    action: int  # for CHANCE, the card drawn, or at the root the seat that starts
    round: int


class Node:
    """A decision, a chance node or the end of a game. Start from `Node.root`.

    Attributes:
        game: The game here. At a chance node, it is as it was before the action whose cards are
            being drawn.
        steps: The path from the root.
        outcomes: A chance node's pairs of an outcome and its probability; empty at other nodes.
        is_dealt: Whether the first deal is complete.
    """

    def __init__(
        self,
        game: Game,
        steps: tuple[Step, ...] = (),
        pending: tuple[int, ...] = (),
        outcomes: tuple[tuple[int, float], ...] = (),
        is_dealt: bool = True,
    ):
        self.game, self.steps, self.outcomes, self.is_dealt = game, steps, outcomes, is_dealt
        self._pending = pending  # the unfinished action or starting seat, then its cards so far

    @classmethod
    def root(cls, rules: Rules) -> "Node":
        """Return the first chance node: it picks a random first player, or else the first card."""
        starters = tuple((seat, 1 / rules.players) for seat in range(rules.players))
        node = cls(Game(rules, 0), outcomes=starters, is_dealt=False)
        return node if rules.first_player == "random" else node._run((rules.first_player,), ())

    def after(self, action: int) -> "Node":
        """Return the child that an action id leads to, or at a chance node an outcome."""
        game = self.game
        if self.outcomes and action not in dict(self.outcomes):
            raise IllegalActionError(f"{action} is not one of the chance outcomes.")
        seat = CHANCE if self.outcomes else game.to_move
        step = Step(seat, PHASES.index(game.phase), action, game.rounds)
        return self._run((*self._pending, action), (*self.steps, step))

    def resampled(self, seat: int, rng: np.random.Generator) -> list[int]:
        """Sample a game that `seat`, which must be to move, cannot tell from this one.

        Returns the actions and chance outcomes that lead to that game from the root. Earlier rounds
        of a match keep their cards, which no longer bear on anything.
        """
        if self.outcomes or self.game.phase == "over" or seat != self.game.to_move:
            raise UnoError("Only the information state of the seat to move can be resampled.")
        rules = self.game.rules
        starter = self.steps[:1] if rules.first_player == "random" else ()
        draws = [each for each in self.steps[len(starter) :] if each.seat == CHANCE]
        moves = [
            each[:3]
            for each in self.steps
            if each.seat != CHANCE
            and (each.seat == seat or each.action != PASS or each.phase not in PRIVATE_PHASES)
        ]
        moves.append((seat, PHASES.index(self.game.phase), 0))
        # A round's deal counts as part of the round before it, whose last action draws it.
        first = sum(each.round < self.game.rounds - 1 for each in draws)
        trace = new_trace(len(draws), tuple(each.action for each in draws))
        memory, kinds = self.game.copy()._memory, np.flatnonzero(rules.deck)
        resample(memory, trace, first, np.array(moves), seat, kinds, rng)

        drawn = trace[DRAWS + CARD :: DRAW_WORDS].tolist()
        cards = iter([each.action for each in starter] + drawn)
        node, moves = Node.root(rules), moves[::-1]
        while node.outcomes or len(moves) > 1 or node.game.to_move != seat:
            if node.outcomes:
                node = node.after(next(cards))
            elif moves[-1][:2] == (node.game.to_move, PHASES.index(node.game.phase)):
                node = node.after(moves.pop()[2])
            else:
                node = node.after(PASS)
        return [each.action for each in node.steps]

    def _run(self, pending: tuple[int, ...], steps: tuple[Step, ...]) -> "Node":
        """Play `pending`, an action and its cards so far. Return a chance node if it draws more."""
        game, cards = self.game.copy(), pending[1:]
        trace = new_trace(len(cards) + 1, cards)
        game._records["trace_address"] = trace.ctypes.data
        if self.is_dealt:
            game.step(pending[0])
        else:
            game._records["first_player"] = pending[0]
            game._deal(0, NO_STACKED_CARDS)
        game._records["trace_address"] = 0
        if trace[USED] == len(cards):
            return Node(game, steps)
        pool = trace[POOL : POOL + CARD_COUNT]
        (kinds,) = pool.nonzero()
        outcomes = tuple(zip(kinds.tolist(), (pool[kinds] / pool.sum()).tolist(), strict=True))
        return Node(self.game, steps, pending, outcomes, self.is_dealt)

    def __deepcopy__(self, _: Any) -> "Node":
        return self
