import pytest

from tests.records.games import EVERYTHING, played
from uno_agents.records.record import replayed
from uno_agents.ui.frames import FrameBuilder
from uno_env import Game, Rules

RUNNING_OUT = Rules.resolve(EVERYTHING, players=10, hand_size=9, reshuffle=False)


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(hand_size=2), RUNNING_OUT, Rules.preset("small")], ids=str)
def test_the_end_of_a_round_in_a_match_is_the_end_of_that_round_played_alone(rules):
    names = list("ABCDEFGHIJ")[: rules.players]
    for seed in range(8):
        record, match = played(rules, seed), Game(rules, seed, target_score=10**6)
        for viewer in (None, 1):
            game, alone, builder = (
                match.copy(),
                *(FrameBuilder(e, names, viewer) for e in (rules, match.rules)),
            )
            (end,) = [[*alone.frames(each)] for each in replayed(record)][-1]
            frames = [*builder.frames(game)]
            for move in record.moves:
                game.step(move.action)
                frames += builder.frames(game)
            closed, dealt = frames[-2:]
            for key in ("sizes", "top", "color", "direction", "pile", "scores"):
                assert closed[key] == end[key]
            if viewer is None:
                assert closed["hands"] == end["hands"]
            else:
                assert closed["hands"][viewer] == end["hands"][viewer]
                assert all(
                    set(a) <= set(b) for a, b in zip(closed["hands"], end["hands"], strict=True)
                )
            assert [closed["roundWinner"]] == end["winners"]
            assert dealt["events"][0][0].startswith("Round 2")
            assert builder.score_sheet == [end["scores"]]
