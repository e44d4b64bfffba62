"""Histories for determinized games, so that a player with a memory enters them with that memory.

Seat 0's events are true, and lack only the cards that it could not see. Those are filled in to fit
the cards that came to light later, and the hands of each determinized game. Another seat's kept
cards and declined jumps leave no trace, so they stay out.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

import numpy as np

from uno_env import Event, GameBatch, Rules, events
from uno_env.cards import CARD_COUNT, MAX_COPIES
from uno_env.history import Context, named_events
from uno_env.seating import Seating
from uno_env.support.arrays import Array

_KIND, _SEAT, _OTHER, _CARD, _COLOR, _NUMBER = range(len(events.COLUMNS))
_UNKNOWN = -1
_GAINS = (events.DEAL, events.DRAW, events.PENALTY)
_LOSSES = (events.PLAY, events.JUMP, events.STACK, events.DISCARD)
# The engine lists a whole hand in the order of the ids.
_WHOLE_HANDS = (events.DEAL, events.HAND, events.SHOW)


@runtime_checkable
class SharesPast(Protocol):
    """A player that can copy its memory, which spares it reading a long match for every deal."""

    def share_past(self, context: Context, keys: Array) -> None:
        """Read the events of the context's one row, and remember them under each of `keys`."""


class Past:
    """One game's events so far, with each card followed from its draw to its discard.

    A *slot* is one card's stay in the hands. Seats count from the one whose events these are.
    """

    def __init__(self, seen: Array, rules: Rules, rng: np.random.Generator):
        """`seen` is `[events, columns]`, from the start of the game."""
        self._rules, self._round_start = rules, 0
        self._cards: list[int] = []  # by slot
        self._held: list[list[int]] = [[] for _ in range(rules.players)]  # slots, the oldest first
        rows: list[list[int]] = []  # an event's columns, its slot, and the event's first row
        listed, at, drawer = seen[seen[:, _KIND] > 0].tolist(), 0, None
        while at < len(listed):
            kind, seat, _, card, _, number = event = listed[at]
            cards = [row[_CARD] for row in listed[at : at + number]] if card >= 0 else []
            if kind == events.ROUND:
                self._guess_unknown(rng)
            first, slots = len(rows), self._follow(event, cards, drawer == seat)
            if slots:
                rows += ([*event, slot, first] for slot in slots)
            else:
                rows += ([*row, _UNKNOWN, first] for row in listed[at : at + (len(cards) or 1)])
            at, drawer = at + (len(cards) or 1), seat if kind == events.DRAW else None
        self._known = [[each for each in held if self._cards[each] >= 0] for held in self._held]
        self._guess_unknown(rng)
        table = np.array(rows, np.int32)
        self._rows, self._slots, self._firsts = table[:, :-2], table[:, -2], table[:, -1]
        has_slot = self._slots >= 0
        self._rows[has_slot, _CARD] = np.array(self._cards)[self._slots[has_slot]]
        # Each row's column in what `deal` returns, if a hidden hand still holds its card.
        hidden = [
            slot
            for known, held in zip(self._known[1:], self._held[1:], strict=True)
            for slot in dict.fromkeys(known + held)
        ]
        columns = np.full(len(self._cards) + 1, _UNKNOWN)
        columns[hidden] = np.arange(len(hidden))
        self._columns = columns[self._slots]

    def deal(self, hands: Array, rng: np.random.Generator) -> Array:
        """`[games, slots]`: the other seats' `hands`, put in the slots that those seats hold."""
        parts = []
        for seat, known in enumerate(self._known[1:], start=1):
            counts = hands[:, seat].ravel()
            cards = np.tile(np.arange(CARD_COUNT), len(hands)).repeat(counts)
            copies = np.arange(len(cards)) - (counts.cumsum() - counts).repeat(counts)
            # Known cards go to their own slots, and the rest follow in a random order.
            ranks = np.full((CARD_COUNT, MAX_COPIES), len(known))
            for rank, slot in enumerate(known):
                ranks[self._cards[slot], ranks[self._cards[slot]].argmax()] = rank
            order = (ranks[cards, copies] + rng.random(len(cards))).reshape(len(hands), -1)
            parts.append(np.take_along_axis(cards.reshape(order.shape), order.argsort(), 1))
        return np.hstack(parts)

    def seen_by(self, seat: int, dealt: Array) -> tuple[Array, Array]:
        """Return a seat's events in the games of `dealt`, which `deal` gave.

        The first part, `[events, columns]`, is the same in all games. The rest is
        `[games, events, columns]`.
        """
        kinds, actors, others = self._rows[:, :_CARD].T
        is_hidden = (actors != seat) & (
            np.isin(kinds, (*_GAINS, events.HAND))
            | ((kinds == events.SHOW) & (others >= 0) & (others != seat))
        )
        is_secret = (actors != seat) & np.isin(kinds, (events.KEEP, events.WAIT))
        places = np.arange(len(kinds))
        kept = places[~is_secret & (~is_hidden | (places == self._firsts))]
        rows, is_hidden = self._rows[kept], is_hidden[kept]
        rows[is_hidden, _CARD] = _UNKNOWN
        seats = rows[:, _SEAT:_CARD]
        seats[:] = np.where(seats < 0, seats, (seats - seat) % self._rules.players)
        columns = np.where(is_hidden, _UNKNOWN, self._columns[kept])
        groups = np.where(np.isin(kinds, _WHOLE_HANDS), self._firsts, places)[kept]
        varies = columns >= 0
        cut = int(groups.searchsorted(groups[varies][0])) if varies.any() else len(rows)
        shared, rest = rows[:cut], np.tile(rows[cut:], (len(dealt), 1, 1))
        rest[:, varies[cut:], _CARD] = dealt[:, columns[varies]]
        for part, group in ((shared, groups[:cut]), (rest, groups[cut:])):
            offsets = group * (CARD_COUNT + 1)
            part[..., _CARD] = np.sort(part[..., _CARD] + offsets) - offsets
        return shared, rest

    def _follow(self, event: list[int], cards: list[int], has_drawn: bool) -> list[int]:
        """Move the slots as the event says, and return those that it lists."""
        (kind, seat, other, *_, number), held = event, self._held
        if kind in (events.ROUND, events.SHUFFLE):
            self._held = [[] for _ in held]
        elif kind == events.SWAP:
            held[seat], held[other] = held[other], held[seat]
        elif kind == events.ROTATE:
            self._held = held[-number:] + held[:-number]
        elif kind in _GAINS or (kind == events.HAND and not held[seat]):
            slots = list(range(len(self._cards), len(self._cards) + number))
            self._cards += cards or [_UNKNOWN] * number
            held[seat] += slots
            return slots
        elif kind in _WHOLE_HANDS:
            return self._take(held[seat].copy(), cards) if cards else held[seat]
        elif kind in _LOSSES and seat >= 0:
            if kind == events.PLAY and has_drawn and self._cards[held[seat][-1]] == _UNKNOWN:
                self._cards[held[seat][-1]] = cards[0]
            self._take(held[seat], cards)
        return []

    def _take(self, slots: list[int], cards: list[int]) -> list[int]:
        """Remove and return a slot for each card: one known to hold it, or the oldest unknown."""
        taken = []
        for card in cards:
            slot = min(slots, key=lambda s: (self._cards[s] != card, self._cards[s] != _UNKNOWN))
            self._cards[slot] = card
            slots.remove(slot)
            taken.append(slot)
        return taken

    def _guess_unknown(self, rng: np.random.Generator) -> None:
        """Fill this round's unknown slots with cards that it has not shown, while those last."""
        cards, deck = self._cards[self._round_start :], np.array(self._rules.deck)
        shown = np.bincount(np.array(cards, int) + 1, minlength=CARD_COUNT + 1)[1:]
        spare, whole = (
            rng.permutation(np.arange(CARD_COUNT).repeat(counts)).tolist()
            for counts in ((deck - shown).clip(0), deck)
        )
        guesses = itertools.chain(spare, itertools.cycle(whole))
        self._cards[self._round_start :] = [card if card >= 0 else next(guesses) for card in cards]
        self._round_start = len(self._cards)


class Pasts:
    """The pasts of a batch of determinized games, in place of the events that it has so far."""

    def __init__(
        self, pasts: Sequence[Past], origins: Array, games: GameBatch, rng: np.random.Generator
    ):
        """`origins` has each game's place in `pasts`, in rising order."""
        self._pasts, self._origins, self._games = pasts, origins, games
        self._starts = origins.searchsorted(np.arange(len(pasts)))
        self._dealt = [
            past.deal(hands, rng)
            for past, hands in zip(pasts, np.split(games.hands, self._starts[1:]), strict=True)
        ]
        self._replaced = np.array([
            np.count_nonzero(games.events(seats=np.full(len(games), seat))[:, :, _KIND], axis=1)
            for seat in range(games.players)
        ])  # fmt: skip

    def told(self, context: Context, rows: Array, sharer: SharesPast | None) -> Context:
        """Return the batch's `context` of these rows, with the past before each new key's events.

        A `sharer` is given the events that several games have in common only once, here.
        """
        news, seats, players = context.new_events, context.seats, self._games.players

        def history(place: int) -> list[Event]:
            row, seat = rows[[place]], int(seats[place])
            (shared, (rest,)), (own,) = self._seen_by(seat, row), self._games.events(row, [seat])
            whole = np.vstack([shared, rest, own[self._replaced[seat, row[0]] :]])
            return named_events(whole, seat, self._games.rules)

        is_new = (news[:, :1, _KIND] == events.POSITION).any(axis=1)
        groups, beginnings = np.where(is_new, self._origins[rows] * players + seats, -1), []
        for group in np.unique(groups[is_new]):
            places = np.flatnonzero(groups == group)
            shared, rest = self._seen_by(group % players, rows[places])
            if sharer is None:
                rest = np.hstack([np.tile(shared, (len(places), 1, 1)), rest])
            else:
                first = dataclasses.replace(context.at(places[:1]), new_events=shared[None])
                sharer.share_past(first, context.keys[places])
            beginnings.append((places, rest))
        # Each row's own events move from after the replaced ones to after its past.
        starts, skipped = np.zeros(len(rows), int), self._replaced[seats, rows] * is_new
        for places, rest in beginnings:
            starts[places] = rest.shape[1]
        lengths = np.count_nonzero(news[:, :, _KIND], axis=1)
        whole = np.zeros((len(rows), (starts + lengths - skipped).max(), news.shape[2]), np.int32)
        for places, rest in beginnings:
            whole[places, : rest.shape[1]] = rest
        steps = np.arange(news.shape[1])
        at, step = np.nonzero((skipped[:, None] <= steps) & (steps < lengths[:, None]))
        whole[at, step + (starts - skipped)[at]] = news[at, step]
        return dataclasses.replace(context, new_events=whole, history=history)

    def _seen_by(self, seat: int, rows: Array) -> tuple[Array, Array]:
        """As `Past.seen_by`, for rows of one origin."""
        origin = self._origins[rows[0]]
        return self._pasts[origin].seen_by(seat, self._dealt[origin][rows - self._starts[origin]])


class Reminded(Seating):
    """A seating at determinized games, whose player can be told their pasts."""

    _pasts: Pasts | None = None

    def reminding(self, player: object, pasts: Pasts | None) -> Self:
        self._pasts, self._sharer = pasts, player if isinstance(player, SharesPast) else None
        return self

    def context(self, rows: Array) -> Context | None:
        context = super().context(rows)
        if context is None or self._pasts is None:
            return context
        return self._pasts.told(context, rows, self._sharer)
