"""A seat's memory: notes on its two neighbors and on itself, kept up from the events it sees.

Each choice makes a claim about a hand. One who plays whatever fits, and draws, holds nothing that
fits; one who plays action cards first, and plays a number, holds none of that color. The notes
count the cards that each claim covers, which tells what a hand holds. And they tally how often
later cards have kept or broken each kind of claim, which tells who is playing.
"""

import math

import numpy as np
from numba import types

from uno_env import events
from uno_env.cards import COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from uno_env.engine.vectors import loader, nonzero_bits, store
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined, kernel

# A card's sort is `2 * color`, one more for an action card, or one of these.
WILDS, DRAW_FOURS, SORT_COUNT = range(2 * COLOR_COUNT, 2 * COLOR_COUNT + 3)
# Choices that make a claim. `NAMED` is reversed: playing the named color counts as breaking it.
DREW, SPENT_WILD, PLAYED_NUMBER, PLAYED_ACTION, SWITCHED, NAMED, CLAIM_COUNT = range(7)
(
    TURNS, DRAWS, UNLIKELY_DRAWS, DRAWN_PLAYS, DRAWN_WILDS, EARLY_WILDS, EARLY_ACTIONS, SWITCHES,
    KEPT_WILDS, LATE_WILDS, CHALLENGES, ACCEPTS, BLUFFS, HONEST_PLAYS, SILENCES, CALLS, SPARES,
    CATCHES, BROKEN,
) = range(19)  # fmt: skip
TESTED = BROKEN + CLAIM_COUNT
TALLY_COUNT = TESTED + CLAIM_COUNT
# The decay of the short and the long tallies at each turn of their seat. The short ones follow a
# player whose style has changed.
_KEPT = np.array([1 - 1 / 24, 1 - 1 / 300], np.float32)
SHORT, LONG, SPAN_COUNT = range(3)
SELF, LEFT, RIGHT, WATCHED_COUNT = range(4)

NOTES = np.dtype(
    [
        ("players", np.float32),
        ("drawer", np.float32),  # 1 plus the seat that may yet play the card it drew
        ("sizes", np.float32, MAX_PLAYERS),
        ("covered", np.float32, (WATCHED_COUNT, CLAIM_COUNT, SORT_COUNT)),
        ("tallies", np.float32, (WATCHED_COUNT, SPAN_COUNT, TALLY_COUNT)),
    ]
)

_SHARES = np.array([19, 6] * COLOR_COUNT + [4, 4]) / 108  # of the classic deck
_TALLY_OF = np.full(256, -1)  # by kind of event, with room for later ones
_TALLY_OF[[events.CHALLENGE, events.ACCEPT, events.BLUFF]] = CHALLENGES, ACCEPTS, BLUFFS
_TALLY_OF[[events.HONEST, events.SILENT, events.UNO]] = HONEST_PLAYS, SILENCES, CALLS
_TALLY_OF[[events.SPARE, events.CATCH]] = SPARES, CATCHES
_SAFE_HAND = 4  # with so many cards, nobody is about to go out
by_tally, _by_sort = loader(types.float64, TALLY_COUNT), loader(types.float64, SORT_COUNT)


@inlined
def sort_of(card: int) -> int:
    if card >= WILD:
        return DRAW_FOURS if card == WILD_DRAW_FOUR else WILDS
    return 2 * (card // RANK_COUNT) + (card % RANK_COUNT >= SKIP)


@inlined
def tally(tallies: Array, what: int, amount: float) -> None:
    """Add `amount` to both the short-term and the long-term tally of `what`."""
    for span in range(SPAN_COUNT):
        tallies[span, what] += amount


@inlined
def begin_turn(tallies: Array) -> None:
    """Decay a seat's tallies, and count one more turn."""
    for span in range(SPAN_COUNT):
        store(tallies[span], 0, by_tally(tallies[span], 0) * _KEPT[span])
    tally(tallies, TURNS, 1.0)


@inlined
def cover_color(covered: Array, claim: int, color: int, size: float) -> None:
    """Record a claim that `size` cards of the hand are not of this color."""
    covered[claim, 2 * color] = covered[claim, 2 * color + 1] = size


@kernel
def weigh_card(covered: Array, tallies: Array, sort: int, size: float, weight: float) -> None:
    """Tally how far a card of `sort`, seen in a hand of `size`, tests and breaks each claim."""
    for claim in range(CLAIM_COUNT):
        if not nonzero_bits(_by_sort(covered[claim], 0)):
            continue
        ruled_out = 0.0
        for other in range(SORT_COUNT):
            ruled_out += covered[claim, other] * _SHARES[other]
        tally(tallies, TESTED + claim, 2 * weight * ruled_out / size)
        share = min(covered[claim, sort] / size, 1.0)
        tally(tallies, BROKEN + claim, weight * math.log(1 - 0.95 * share) / math.log(0.05))
    if sort >= WILDS:
        tally(tallies, KEPT_WILDS, weight * covered[DREW, WILDS] / size)


@kernel
def remove_card(covered: Array, sort: int, size: float) -> None:
    """Update the claims after a card of `sort` leaves a hand of `size`.

    Claims cover the oldest cards. The card is taken to be any of those that could be of its sort.
    """
    for claim in range(CLAIM_COUNT):
        if not nonzero_bits(_by_sort(covered[claim], 0)):
            continue
        older = covered[claim, sort]
        if size - older < 0.5:
            older = covered[claim, sort] = 0
            covered[claim, sort ^ 1] = 0  # it was false of the whole color
        before = _by_sort(covered[claim], 0)
        shares = max(before - older, 0) / (size - older)
        store(covered[claim], 0, min(before - shares, size - 1))


@kernel
def note_draw(covered: Array, tallies: Array, color: int, size: float) -> None:
    """Record a draw on `color`, which claims that the hand has no such card and no wild one.

    The claim covers the new card too, unless that is then played.
    """
    begin_turn(tallies)
    tally(tallies, DRAWS, 1.0)
    tally(tallies, UNLIKELY_DRAWS, min(size - covered[DREW, 2 * color], 12) / 6)
    cover_color(covered, DREW, color, size + 1)
    covered[DREW, WILDS] = covered[DREW, DRAW_FOURS] = size + 1


@kernel
def note_choice(
    covered: Array, tallies: Array, card: int, color: int, size: float, fewest: float
) -> None:
    """Record the claims made by choosing to play `card` on `color`, with `size` cards left.

    `fewest` is the size of the smallest other hand.
    """
    sort, is_early = sort_of(card), min(size, fewest) >= _SAFE_HAND
    if card >= WILD:
        cover_color(covered, SPENT_WILD, color, size)
        tally(tallies, EARLY_WILDS if is_early else LATE_WILDS, 1.0)
        return
    if sort // 2 != color:
        cover_color(covered, SWITCHED, color, size)
        tally(tallies, SWITCHES, 1.0)
    covered[PLAYED_ACTION if sort & 1 else PLAYED_NUMBER, 2 * color + 1 - (sort & 1)] = size
    tally(tallies, EARLY_ACTIONS, 1.0 * (sort & 1) * is_early)


@kernel
def note_event(notes: Array, watched: int, event: Array) -> None:
    """Update the notes on the seat `watched` for one event. Call this before `count_cards`."""
    kind, seat, card, color = event[0], event[1], event[3], event[4]
    covered, tallies = notes["covered"][watched], notes["tallies"][watched]
    size, fewest = notes["sizes"][seat], math.inf
    for other in range(int(notes["players"])):
        fewest = fewest if other == seat else min(fewest, notes["sizes"][other])
    if kind in (events.DEAL, events.HAND):
        covered[:] = 0
    elif _TALLY_OF[kind & 255] >= 0:
        tally(tallies, _TALLY_OF[kind & 255], 1.0)
    elif kind == events.DRAW and color >= 0 and notes["drawer"] != seat + 1:
        note_draw(covered, tallies, color, size)
    elif kind == events.COLOR and color >= 0:
        covered[NAMED] = 0
        cover_color(covered, NAMED, color, size)
    elif card < 0 or size < 1:
        return
    elif kind == events.SHOW:
        weigh_card(covered, tallies, sort_of(card), size, 0.5)
    elif kind == events.PLAY and notes["drawer"] == seat + 1:
        tally(tallies, DRAWN_PLAYS, 1.0)
        tally(tallies, DRAWN_WILDS, 1.0 * (card >= WILD and fewest >= _SAFE_HAND - 1))
        for sort in range(SORT_COUNT):
            covered[DREW, sort] = min(covered[DREW, sort], size - 1)
    elif kind in (events.PLAY, events.JUMP, events.STACK, events.DISCARD):
        if kind == events.PLAY:
            begin_turn(tallies)
            weigh_card(covered, tallies, sort_of(card), size, 1.0)
        remove_card(covered, sort_of(card), size)
        if kind == events.PLAY and color >= 0:
            note_choice(covered, tallies, card, color, size - 1, fewest)


@kernel
def count_cards(notes: Array, event: Array) -> None:
    """Update the hand sizes in the notes, and who has just drawn, for one row of an event.

    An event has a row for each card that is seen, or one for all that are not.
    """
    kind, seat, card, number = event[0], event[1], event[3], event[5]
    if kind in (events.DEAL, events.HAND):
        notes["sizes"][seat], notes["drawer"] = number, 0
        notes["players"] = max(notes["players"], seat + 1)
    elif kind in (events.DRAW, events.PENALTY):
        notes["sizes"][seat] += number if card < 0 else 1
        notes["drawer"] = (seat + 1) * (kind == events.DRAW)
    elif kind in (events.PLAY, events.JUMP, events.STACK, events.DISCARD):
        notes["sizes"][seat], notes["drawer"] = max(notes["sizes"][seat] - 1, 0), 0


@entry_point
def take_notes(states: Array, new_events: Array) -> None:
    """Bring each row of `states` up to date with its padded events."""
    everyone = states.reshape(-1).view(NOTES)
    for row in range(len(new_events)):
        notes = everyone[row]
        for event in new_events[row]:
            seat = event[1]
            if event[0] == events.PADDING:
                break
            if 0 <= seat < MAX_PLAYERS:
                if seat <= LEFT or seat + 1 >= notes["players"]:
                    note_event(notes, min(seat, RIGHT), event)
                count_cards(notes, event)
