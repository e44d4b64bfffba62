import numpy as np
import pytest

from uno_agents.players.player import Player
from uno_agents.tournament.counts import BLOCKS, HABITS, Counts
from uno_agents.tournament.play import ChunkRunner
from uno_agents.tournament.schedule import Chunk, Lineup
from uno_env import Game, Rules, ScriptedPlayer, layout

GREEDY, CASUAL = ScriptedPlayer("greedy"), ScriptedPlayer("casual")
PAIR = Lineup(("a", "b"), (1, 1))


def runner_of(rules, players):
    return ChunkRunner(rules, {label: Player(each, label) for label, each in players.items()})


def replay(rules, seed, moves):
    game = Game(rules, int(seed))
    for action in moves:
        game.step(action)
        while len(legal := game.legal_actions()) == 1:
            game.step(legal[0])
    assert game.phase == "over"
    return game


def without_clock(counts):
    return counts.to_dict() | {"nanoseconds": None}


@pytest.mark.parametrize(
    "options", [{}, {"players": 3, "max_turns": 40}, {"players": 3, "target_score": 100}]
)
def test_counts_are_those_of_the_games_played_one_by_one(options):
    rules = Rules.preset(**options)
    seats = rules.players
    chunk = Chunk(Lineup(("a", "b"), (1, seats - 1)), 3, range(250, 262), recorded=12 * seats)
    played = runner_of(rules, {"a": GREEDY, "b": CASUAL}).play(chunk)
    moves = [each.actions for each in played.transcripts]
    games = [replay(rules, *each) for each in zip(chunk.game_seeds(), moves, strict=True)]
    wins, points = np.zeros((BLOCKS, 2, seats), int), np.zeros(2, int)
    for number, (game, sides) in enumerate(zip(games, chunk.seating(), strict=True)):
        np.add.at(points, sides, game.scores)
        if game.winner is not None:
            wins[(250 + number // seats) % BLOCKS, sides[game.winner], game.winner] += 1
    counts, by_deal = played.counts, wins.sum(axis=2)[played.counts.deals > 0]
    assert (counts.wins == wins).all()
    assert (counts.points == points).all()
    assert counts.games == len(games)
    assert counts.rounds == sum(game.rounds for game in games)
    assert counts.truncated == sum(game.truncated for game in games)
    assert counts.decisions.sum() == sum(map(len, moves))
    assert (counts.deals_by_wins[0] == np.bincount(by_deal[:, 0], minlength=seats + 1)).all()
    assert counts.deals_by_lead @ np.arange(-seats, seats + 1) == (by_deal @ [1, -1]).sum()


def test_a_chunk_does_not_depend_on_what_was_played_before():
    def runner():
        return runner_of(Rules.preset("classic-swap"), {"a": GREEDY, "b": ScriptedPlayer("random")})

    used, chunk = runner(), Chunk(PAIR, 0, range(20))
    used.play(Chunk(PAIR, 1, range(30)))
    assert without_clock(used.play(chunk).counts) == without_clock(runner().play(chunk).counts)


def test_counts_add_up_without_growing():
    runner = runner_of(Rules.preset(), {"a": GREEDY, "b": CASUAL})
    few, many = (runner.play(Chunk(PAIR, 0, part)).counts for part in (range(3), range(3, 600)))
    total = Counts.from_dict((few + many).to_dict())
    assert total.games == 1200
    assert total.wins.sum() == 1200
    for name in total.to_dict():
        assert getattr(total, name).shape == getattr(few, name).shape


def test_habits_belong_to_the_player_that_has_them():
    rules = Rules.preset()

    class Suspicious:
        def act(self, observations, masks, rng):
            actions = GREEDY.act(observations, masks, rng)
            actions[actions == rules.action_id("accept")] = rules.action_id("challenge")
            actions[actions == rules.action_id("uno")] = rules.action_id("pass")
            return actions

    counts = (
        runner_of(rules, {"a": Suspicious(), "b": CASUAL}).play(Chunk(PAIR, 0, range(100))).counts
    )
    odd, plain = (dict(zip(HABITS, side, strict=True)) for side in counts.habits.tolist())
    for habit in ("challenges", "forgets_uno"):
        assert odd[habit][0] == odd[habit][1] > 0 == plain[habit][0] < plain[habit][1]
    assert odd["challenges_rightly"] == [0, odd["challenges"][0]]
    assert plain["catches"] == odd["forgets_uno"]


def test_a_player_that_overwrites_its_inputs_changes_nothing():
    class Vandal:
        def __init__(self, is_active):
            self.is_active, self.kept = is_active, []

        def act(self, observations, masks, rng):
            assert (observations.dtype, masks.dtype) == (np.float32, np.int8)
            assert (observations <= layout.HIGHS).all()
            self.kept += [observations, masks]
            actions = GREEDY.act(observations, masks, rng)
            for array in self.kept * self.is_active:
                array[:] = 99
            return actions

    calm, wild = (
        runner_of(Rules.preset(), {"a": Vandal(active), "b": Vandal(False)}).play(
            Chunk(PAIR, 0, range(20))
        )
        for active in (False, True)
    )
    assert without_clock(calm.counts) == without_clock(wild.counts)
