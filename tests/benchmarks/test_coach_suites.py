import collections

import numpy as np
import pytest

from benchmarks import advice, review
from tests.analysis.positions import sure_win
from tests.benchmarks.reading import interval, measured, number, rows
from uno_agents import load
from uno_agents.players.player import Player
from uno_env import Rules
from uno_env.actions import UNO

GREEDY = Player(load("greedy"))


@pytest.mark.slow
def test_the_review_is_judged_by_the_figures_in_its_tables(quick_run):
    losses, orders, order_target, own, own_targets, times, time_target = quick_run(review)
    means = [number(row["mean loss, in points"]) for row in rows(losses)]
    assert means == sorted(means)
    is_right = tuple(row[0] for row in losses.rows) == review.PLAYERS
    assert [interval(orders.rows[0][1])[1]] == measured(order_target) == [100 * is_right]
    assert [interval(row[-1])[1] for row in own.rows] == pytest.approx(
        measured(own_targets), abs=0.1
    )
    assert measured(time_target) == [pytest.approx(number(times.rows[0][1]), abs=0.011)]


def test_each_player_has_ten_games_on_deals_that_no_other_tournament_has():
    first, second = review.tournaments(review.QUICK_RULES, 2)
    players = collections.Counter(record.players[seat] for record, seat in first)
    assert players == dict.fromkeys(review.PLAYERS, 10)
    assert not {each.record.seed for each in first} & {each.record.seed for each in second}


def test_wins_rank_the_players_only_without_a_tie():
    # A player that has both seats wins the game.
    champion, greedy, casual = (
        [review.Entry(*review.played(Rules(), (e, e), [0]), seat) for seat in (0, 1)]
        for e in review.PLAYERS
    )
    assert review.wins_rank_them(2 * champion + greedy)
    assert not review.wins_rank_them(2 * champion + greedy + casual)
    assert not review.wins_rank_them(champion + 2 * greedy)


def test_advice_is_measured_from_the_true_hands():
    def wins(other, move):
        return advice.win_share(sure_win(other), move, [GREEDY] * 2, 200, [0])

    assert (wins("red-1", "red-skip"), wins("red-1", "red-3")) == (1, 0)
    assert 0.5 < wins("blue-1", "red-3") < 1


def test_only_the_advice_of_the_chosen_kinds_is_taken():
    class Blunderer:
        def act(self, observations, masks, rng):
            return np.where(masks[:, UNO], UNO, masks.argmax(axis=1))  # the 3 before the Skip

    deal = advice.Deal(GREEDY, [Player(Blunderer()), GREEDY], 0, sure_win("red-1"), is_quick=True)
    assert (deal.follow(["card"]), deal.follow(["draw or keep"])) == ((1, 1), (0, 0))


@pytest.mark.slow
def test_the_advice_suite_has_a_target_for_each_row(quick_run):
    table, targets = quick_run(advice)
    assert len(table.rows) == len(targets.rows) == len(advice.PLAYERS) * (len(advice.PHASES) + 1)
