from collections import Counter

import numpy as np
import pytest

from uno_agents.tournament.schedule import Chunk, Lineup, mixed_lineups, one_against_the_rest
from uno_env import GameBatch, UnoError


@pytest.mark.parametrize("held", [(1, 1), (1, 3), (1, 9), (1, 1, 1), (2, 2), (2, 1, 2)])
def test_on_each_deal_every_player_has_each_seat_equally_often(held):
    chunk, seats = Chunk(Lineup(tuple("abc"[: len(held)]), held), 0, range(5, 25)), sum(held)
    seating, seeds = chunk.seating().reshape(20, seats, seats), chunk.game_seeds().reshape(20, -1)
    for side, count in enumerate(held):
        assert ((seating == side).sum(axis=1) == count).all()
        assert ((seating == side).sum(axis=2) == count).all()
    assert (seeds == seeds[:, :1]).all()
    assert len(set(seeds[:, 0])) == 20


def test_a_mixed_table_is_seated_in_every_order():
    seating = Chunk(Lineup(tuple("abcd"), (1, 1, 1, 1)), 0, range(200)).seating()
    assert len(set(map(tuple, seating))) == 24


def test_deals_depend_on_the_seed_and_their_number_alone():
    def seeds(sides, seed, deals):
        return Chunk(Lineup(sides, (1, 1)), seed, deals).game_seeds().tolist()

    assert seeds(("a", "b"), 0, range(10))[12:] == seeds(("c", "d"), 0, range(6, 10))
    others = [*seeds(("a", "b"), 1, range(1000)), *GameBatch(games=100, seed=0).seeds.tolist()]
    assert not set(seeds(("a", "b"), 0, range(1000))) & set(others)


def test_each_player_and_chunk_has_its_own_random_numbers():
    chunks = [Chunk(Lineup(("a", "b"), (1, 1)), 0, deals) for deals in (range(4), range(4, 8))]
    assert len({chunk.generator(side).random() for chunk in chunks for side in (0, 1)}) == 4


def test_both_orders_of_a_pair_share_a_table_only_at_two_seats():
    assert list(map(str, one_against_the_rest("ab", 2))) == ["a v b"]
    assert list(map(str, one_against_the_rest("ab", 4))) == ["a v 3 x b", "b v 3 x a"]


@pytest.mark.parametrize(("players", "seats"), [(2, 3), (2, 4), (3, 10), (4, 4), (6, 3)])
def test_mixed_tables_give_all_players_as_many_seats(players, seats):
    totals = Counter()
    for lineup in mixed_lineups("abcdef"[:players], seats):
        assert lineup.seats == seats
        assert np.ptp(lineup.held) <= 1
        totals.update(dict(zip(lineup.sides, lineup.held, strict=True)))
    assert len(totals) == players
    assert len(set(totals.values())) == 1


def test_too_many_mixed_tables_are_refused():
    with pytest.raises(UnoError, match="184,756 mixed line-ups"):
        mixed_lineups(list(map(str, range(20))), 10)
