"""A benchmark's card in its first format, with the games behind it."""

import pytest

from tests.stored.samples import read_json, working_in
from uno_agents import benchmark
from uno_env import UnoError

stored = working_in("format-3-benchmark")


def test_its_card_is_not_replaced_by_another_players():
    with pytest.raises(UnoError, match="--replace mine"):
        benchmark("mine=saver", share=0.001, out="out")


@pytest.mark.slow
def test_its_games_give_the_same_card_without_being_played_again():
    earlier = read_json("out/card.json")
    card = benchmark("mine=greedy", share=0.001, out="out")
    assert card.players[0]["reused"] == earlier["players"][0]["games"]
    assert [each["wins"] for each in card.tasks] == [each["wins"] for each in earlier["tasks"]]
    assert card.score == pytest.approx(earlier["score"])
