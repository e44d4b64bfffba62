"""Event histories for determinized games, so that a player with a memory can play on in them.

A determinized game is a copy of a position with the hidden cards sampled. Seat 0 is the viewer,
whose real history lacks only the cards that it could not see. Those are filled in to fit the cards
that were revealed later, and the hands of each determinized game. The viewer cannot tell when
another seat declined to jump in, so those events are left out.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from uno_env import Event, GameBatch, Rules, events
from uno_env.cards import CARD_COUNT, MAX_COPIES, RANK_COUNT, WILD
from uno_env.history import Context, named_events
from uno_env.runner import AddHistory
from uno_env.support.arrays import Array

from ..players.player import Player

_KIND, _SEAT, _OTHER, _CARD, _COLOR, _NUMBER = range(len(events.COLUMNS))
_UNKNOWN = -1
_GAINS = (events.DEAL, events.DRAW, events.PENALTY)
_LOSSES = (events.PLAY, events.JUMP, events.STACK, events.DISCARD)
_LAID = (events.TURN_UP, events.PLAY, events.JUMP, events.STACK)
# The engine lists a whole hand in the order of the ids.
_WHOLE_HANDS = (events.DEAL, events.HAND, events.SHOW)


class Past:
    """One game's history as the viewer saw it, with each card followed from draw to discard.

    A *slot* is one card's stay in the hands. Seats count from the viewer's, which becomes 0.
    """

    def __init__(
        self,
        history: Sequence[Event],
        viewer: int,
        rules: Rules,
        rng: np.random.Generator,
        drawn: int | None = None,
    ):
        """Follow the cards through `history`, the events that seat `viewer` saw.

        `drawn` is the card that another seat has just drawn and has yet to play or keep, if any.
        """
        self._rules, self._round_start = rules, 0
        self._cards: list[int] = []  # by slot
        self._held: list[list[int]] = [[] for _ in range(rules.players)]  # slots, the oldest first
        rows = self._follow_all(history, viewer, rng, drawn)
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
        """Assign the other seats' sampled cards to the slots that those seats still hold.

        `hands` is `[games, seats, cards]`, as counts. Returns card ids, `[games, slots]`.
        """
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
        """Return the events that `seat` saw in each game, where `dealt` is the result of `deal`.

        The first part, `[events, columns]`, is the same in all games. The rest is
        `[games, events, columns]`, padded with zeros.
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
        return _settle_keeps(shared), _settle_keeps(rest)

    def _follow_all(
        self, history: Sequence[Event], viewer: int, rng: np.random.Generator, drawn: int | None
    ) -> list[list[int]]:
        """Return a row for each card of each event: `[*columns, slot, the event's first row]`."""
        rows: list[list[int]] = []
        drawer, top = None, _UNKNOWN
        for event, cards in _numbered(history, viewer, self._rules):
            kind, seat, other, color, number = event
            has_drawn = kind == events.PLAY and drawer == seat
            if has_drawn and rows[-1][_KIND] == events.KEEP:
                rows.pop()
            if kind == events.ROUND:
                self._guess_unknown(rng)
            slots = self._follow(event, cards, has_drawn)
            # A slot's card is written in at the end, once later events have shown it.
            listed = [(_UNKNOWN, slot) for slot in slots] or [(card, _UNKNOWN) for card in cards]
            rows += [
                [kind, seat, other, card, color, number, slot, len(rows)]
                for card, slot in listed or [(_UNKNOWN, _UNKNOWN)]
            ]
            top = cards[0] if kind in _LAID else top
            drawer = seat if kind == events.DRAW and slots else None
            if drawer and not self._rules.forced_play:  # for `_settle_keeps`
                rows.append([events.KEEP, seat, -1, _UNKNOWN, color, top, slots[-1], len(rows)])
        if drawn is not None:
            self._cards[-1] = drawn
            if rows[-1][_KIND] == events.KEEP:
                rows.pop()
        return rows

    def _follow(self, event: list[int], cards: list[int], has_drawn: bool) -> list[int]:
        """Update the seats' slots for one event, and return those that the event lists."""
        (kind, seat, other, _, number), held = event, self._held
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
            if has_drawn and self._cards[held[seat][-1]] == _UNKNOWN:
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
        """Fill this round's unknown slots with random cards, first with those not seen in it."""
        cards, deck = self._cards[self._round_start :], np.array(self._rules.deck)
        shown = np.bincount(np.array(cards, int) + 1, minlength=CARD_COUNT + 1)[1:]
        spare, whole = (
            rng.permutation(np.arange(CARD_COUNT).repeat(counts)).tolist()
            for counts in ((deck - shown).clip(0), deck)
        )
        guesses = itertools.chain(spare, itertools.cycle(whole))
        self._cards[self._round_start :] = [card if card >= 0 else next(guesses) for card in cards]
        self._round_start = len(self._cards)


def _settle_keeps(rows: Array) -> Array:
    """Return the events without the provisional `keep` rows whose drawn card was not playable.

    A provisional row holds the drawn card, and the top card in its number column. Both are cleared
    in the rows that stay.
    """
    cards, tops = rows[..., _CARD], rows[..., _NUMBER]
    is_possible = (rows[..., _KIND] == events.KEEP) & (cards >= 0)
    fits = (cards >= WILD) | (cards // RANK_COUNT == rows[..., _COLOR])
    fits |= (tops < WILD) & (cards % RANK_COUNT == tops % RANK_COUNT)
    cards[is_possible], tops[is_possible] = _UNKNOWN, 0
    rows[is_possible & ~fits] = 0
    return _close_gaps(rows)


def _close_gaps(rows: Array) -> Array:
    """Return `[..., events, columns]` with its rows of zeros moved to the end, and trimmed."""
    is_event = rows[..., :1] != events.PADDING
    order = (~is_event).argsort(axis=-2, kind="stable")[..., : is_event.sum(axis=-2).max(), :]
    return np.take_along_axis(rows, order, -2)


def _numbered(
    history: Sequence[Event], viewer: int, rules: Rules
) -> Iterator[tuple[list[int], list[int]]]:
    """Yield each event as integers, `([kind, seat, other, color, number], card ids)`."""
    kinds, cards, colors = (
        {name: number for number, name in enumerate(names)}
        for names in (events.KINDS, rules.actions, rules.colors)
    )
    seats = {None: -1} | {seat: (seat - viewer) % rules.players for seat in range(rules.players)}
    for each in history:
        color = -1 if each.color is None else colors[each.color]
        columns = [kinds[each.kind], seats[each.seat], seats[each.other], color, each.number]
        yield columns, [cards[card] for card in each.cards]


def pasts_of(context: Context, rng: np.random.Generator) -> list[Past]:
    """Return the past of each of the context's rows."""
    rows = enumerate(zip(context.seats.tolist(), context.tables, strict=True))
    return [Past(context.history(row), seat, rules, rng) for row, (seat, rules) in rows]


class DealtPasts:
    """The histories of a batch of determinized games, which replace the batch's opening events."""

    def __init__(
        self, pasts: Sequence[Past], origins: Array, games: GameBatch, rng: np.random.Generator
    ):
        """Fit `pasts`, which may be empty, to the hands of `games`.

        `origins[game]` indexes `pasts`, and is sorted.
        """
        self._pasts, self._origins, self._games = pasts, origins, games
        self._starts = origins.searchsorted(np.arange(len(pasts)))
        if pasts:
            hands = np.split(games.hands, self._starts[1:])
            self._dealt = [past.deal(each, rng) for past, each in zip(pasts, hands, strict=True)]
            seen = [games.events(seats=np.full(len(games), seat)) for seat in range(games.players)]
            self._replaced = np.array([np.count_nonzero(each[..., _KIND], axis=1) for each in seen])

    def history_for(self, player: Player) -> AddHistory | None:
        """Return the `add_history` with which a runner tells `player` these histories, if any."""
        return functools.partial(self._add_history, player) if self._pasts else None

    def _add_history(self, player: Player, context: Context, rows: Array) -> Context:
        """Return the `context` of these rows, with the past put first for a seat new to its game.

        The events that several games share go to the player's `share_past` instead, if it has one.
        """
        news, seats, players = context.new_events.copy(), context.seats, self._games.players

        def history(place: int) -> list[Event]:
            row, seat = rows[[place]], int(seats[place])
            (shared, (rest,)), (own,) = self._seen_by(seat, row), self._games.events(row, [seat])
            whole = np.vstack([shared, rest, own[self._replaced[seat, row[0]] :]])
            return named_events(whole, seat, self._games.rules)

        is_new = (news[:, :1, _KIND] == events.POSITION).any(axis=1)
        replaced = np.where(is_new, self._replaced[seats, rows], 0)
        news[np.arange(news.shape[1]) < replaced[:, None]] = events.PADDING
        groups, told = np.where(is_new, self._origins[rows] * players + seats, -1), []
        for group in np.unique(groups[is_new]):
            places = np.flatnonzero(groups == group)
            shared, rest = self._seen_by(group % players, rows[places])
            if player.share_past is None:
                rest = np.hstack([np.tile(shared, (len(places), 1, 1)), rest])
            else:
                first = dataclasses.replace(context.at(places[:1]), new_events=shared[None])
                player.share_past(first, context.keys[places])
            told.append((places, rest))
        longest = max((rest.shape[1] for _, rest in told), default=0)
        whole = np.pad(news, [(0, 0), (longest, 0), (0, 0)])
        for places, rest in told:
            whole[places, : rest.shape[1]] = rest
        return dataclasses.replace(context, new_events=_close_gaps(whole), history=history)

    def _seen_by(self, seat: int, rows: Array) -> tuple[Array, Array]:
        """Return `Past.seen_by` for `rows`, which must all be determinized from one position."""
        origin = int(self._origins[rows[0]])
        return self._pasts[origin].seen_by(seat, self._dealt[origin][rows - self._starts[origin]])
