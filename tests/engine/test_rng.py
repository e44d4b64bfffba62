"""Shuffles are uniform, and seeds are unrelated."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tests.engine.positions import all_cards_but, play, position
from uno_env import GameBatch, Rules

GAMES = 20_000
UNLIKELY = 1e-4
DECK = np.array(Rules.preset("classic").deck[:54])


def shuffled_decks(seeds):
    """The order of each new deck, read from the record, which keeps the dealt cards too."""
    return GameBatch("classic", GAMES, seeds, opening="number")._records["pile"][:, :108]


def is_independent(first, second):
    return stats.chi2_contingency(stats.contingency.crosstab(first, second).count).pvalue > UNLIKELY


def test_each_card_is_equally_likely_at_each_place_in_the_deck():
    counts = np.array([np.bincount(place) for place in shuffled_decks(0).T])
    expected = np.broadcast_to(GAMES * DECK / 108, counts.shape)
    statistic = ((counts - expected) ** 2 / expected).sum() * 107 / 108
    assert UNLIKELY < stats.chi2.sf(statistic, 107 * 53) < 1 - UNLIKELY


@pytest.mark.parametrize("seeds", [np.arange(GAMES), 7], ids=["neighboring seeds", "one batch"])
def test_neighboring_games_get_unrelated_deals(seeds):
    decks = shuffled_decks(seeds)
    assert len(np.unique(decks, axis=0)) == GAMES
    assert all(is_independent(decks[:-1:2, place], decks[1::2, place]) for place in (0, 106, 107))


def test_batches_of_neighboring_seeds_share_no_deal():
    first, second = shuffled_decks(0), shuffled_decks(1)
    assert len(np.unique(np.concatenate([first, second]), axis=0)) == 2 * GAMES
    assert is_independent(first[:, -1], second[:, -1])


def test_every_order_of_a_reshuffled_pile_is_equally_likely():
    hands, orders = ("b1", all_cards_but("b1 r5 g1 g2 g3 g4")), Counter()
    for seed in range(720):
        game = play(position(*hands, under="g1 g2 g3 g4", seed=seed), "draw")
        orders[game._field("pile")[:3].tobytes()] += 1
    assert len(orders) == 24
    assert stats.chisquare(list(orders.values())).pvalue > UNLIKELY


def test_every_way_to_deal_shuffled_hands_is_equally_likely():
    rules, deals = Rules.preset("classic-shuffle"), Counter()
    for seed in range(720):
        game = play(position("shuffle g1", "g2", "g3", "g4", rules=rules, seed=seed), "shuffle")
        deals[tuple(game.hand(seat)[0] for seat in range(4))] += 1
    assert len(deals) == 24
    assert stats.chisquare(list(deals.values())).pvalue > UNLIKELY


def test_a_seed_fixes_a_matchs_deals_however_the_rounds_are_played():
    quick = play(position("r1", "y1", target_score=500), "r1")
    slow = position("r1", "y1", target_score=500, rest="discard", to_move=1)
    play(slow, "draw")
    play(slow, "pass r1" if slow.phase == "drawn" else "r1")
    assert (quick.hand(0), quick.hand(1), quick.top) == (slow.hand(0), slow.hand(1), slow.top)
