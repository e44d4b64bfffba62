"""A quick sample of what `python -m tests.referee` checks at length."""

from collections import Counter

import pytest

from tests.referee.follow import Follower, follow
from uno_env import Rules
from uno_env.actions import PHASES
from uno_env.events import KINDS


@pytest.mark.slow
def test_the_engine_agrees_with_the_referee_at_random_tables():
    seen = sum((follow(number) for number in range(400)), Counter())
    corners = ["empty draw pile", "both piles empty", "truncated", "won", *PHASES[:-1]]
    assert min(seen[corner] for corner in corners) > 100
    assert {kind for kind in KINDS if not seen[f"told {kind}"]} == {
        "padding",
        "position",
        "forfeit",
    }
    assert seen["rounds"] > 1.5 * seen["won"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("tiny"),
        Rules.preset("small", target_score=100),
        Rules(players=6, scoring="partners", target_score=200, seven_zero=True),
        Rules(players=5, hand_size=3, jump_in=True, deck={f"red-{n}": 4 for n in range(6)}),
    ],
    ids=str,
)
def test_small_decks_and_partners(rules):
    assert sum(follow(number, rules)["won"] for number in range(20)) == 20


def test_two_players_who_only_ever_draw():
    seen = follow(0, Rules.preset(max_turns=300), habits=[1, 1])
    assert seen["truncated"]
    assert seen["both piles empty"] > 200


@pytest.mark.parametrize("preset", ["classic-swap", "classic-shuffle", "barbie"])
def test_ten_players_with_both_piles_empty(preset):
    rules = Rules.preset(preset, players=10, hand_size=9, max_turns=600)
    assert follow(0, rules, habits=[0.85] * 10)["both piles empty"] > 100


@pytest.mark.parametrize("field", ["hand", "pile", "undiscarded", "draw_streak", "lacks_rank"])
def test_the_referee_notices_one_wrong_number(field):
    follower = Follower(Rules.preset(), 0)
    follower.check(1)
    record = follower.game._records
    (record if field in record.dtype.names else record["seats"])[field].flat[0] += 1
    with pytest.raises(AssertionError):
        follower.check(1)


def test_the_referee_notices_a_wrong_card_in_an_event():
    follower = Follower(Rules.preset(), 0)
    follower.game._log[1] ^= 1 << 20  # the first card of seat 0's deal
    follower.check(1)
    with pytest.raises(AssertionError):
        follower.check(0)
