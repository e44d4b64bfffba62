import hashlib

import numpy as np
import pytest
import torch

from tests.players.play import TABLES, games_in_play
from uno_agents.models.layers import CPU, padded
from uno_agents.models.memory import Memory
from uno_agents.models.move_scorer.features.declared import as_records, size_of
from uno_agents.models.note_taker.features import notes
from uno_agents.models.note_taker.features.declared import MOVE, SEAT, SITUATION
from uno_agents.models.note_taker.features.seats import write_seats
from uno_agents.models.note_taker.network import NoteTaker
from uno_env import Game, GameBatch, Rules, ScriptedPlayer, layout

MODEL = NoteTaker()
MORE_TABLES = [
    Rules.preset("tiny"),
    Rules(players=4, scoring="partners", target_score=100, draw_until_playable=True),
    Rules(players=3, scoring="lowest", target_score=50, jump_in=True, seven_zero=True),
]


def states_of(events):
    states = np.zeros((len(events), MODEL.state_size), np.float32)
    MODEL.update_state(states, np.ascontiguousarray(events, np.int32))
    return states


def notes_on_left(game):
    (seen,) = as_records(states_of(game.events(0)[None]), notes.NOTES)
    return seen["covered"][notes.LEFT], seen["tallies"][notes.LEFT, notes.SHORT]


def features(game):
    games = GameBatch.from_games([game])
    compact, masks = games.observe(compact=True)
    decisions = MODEL.prepare_with_state(
        compact, masks, states_of(game.events(game.to_move)[None]), CPU
    )
    seats = MODEL.critic_inputs(games, np.arange(1), compact, CPU)
    parts = (decisions.situations, SITUATION), (decisions.moves, MOVE), (seats, SEAT)
    return [as_records(rows.numpy(), kind) for rows, kind in parts]


@pytest.mark.parametrize("rules", TABLES + MORE_TABLES, ids=str)
def test_notes_follow_the_game_however_often_they_are_read(rules):
    games, rng = GameBatch(rules, 64, 0, events=True), np.random.default_rng(0)
    memory, rows = Memory(MODEL.state_size), np.arange(64)
    for step in range(150):
        compact, masks = games.observe(compact=True)
        states = memory.advance(MODEL, games.context())
        sizes = layout.FIELDS["hand_sizes"].of(compact)
        assert np.array_equal(as_records(states, notes.NOTES)["sizes"], sizes)
        decisions = MODEL.prepare_with_state(compact, masks, states, CPU)
        for each in (*decisions[:2], MODEL.critic_inputs(games, rows, compact, CPU)):
            assert each.abs().max() < 50
        if step % 50 == 49:
            assert np.array_equal(states, states_of(games.events()))
        games.step(ScriptedPlayer("casual" if step % 4 else "random").act(compact, masks, rng))


@pytest.mark.parametrize(("held", "broken"), [("red-9", 1), ("blue-2", 0)])
def test_a_draw_claims_a_color_and_a_later_card_keeps_or_breaks_the_claim(held, broken):
    hands = [["red-2", "green-1", "green-3"], [held, "yellow-7", "yellow-8"]]
    game = Game.from_position("classic", hands, "red-5", draw_pile=["green-4"], to_move=1)
    game.step("draw")
    covered, tallies = notes_on_left(game)
    assert covered[notes.DREW].tolist() == [4, 4, 0, 0, 0, 0, 0, 0, 4, 4]
    assert tallies[notes.DRAWS] == 1
    game.step("red-2")
    game.step(held)
    assert notes_on_left(game)[1][notes.BROKEN + notes.DREW] == pytest.approx(broken)


def test_a_run_of_cards_that_keep_the_turn_is_seen_to_go_out():
    hands = [["red-skip", "blue-skip", "blue-3", "red-1"], ["green-1", "green-2"]]
    game = Game.from_position("classic", hands, "red-5")
    runs = dict(zip(game.legal_actions(), features(game)[1]["outlook"]["run"], strict=True))
    assert runs["red-skip"] == 0.5
    del hands[0][-1]
    for players, expected in ((2, 1), (3, 0)):
        game = Game.from_position(Rules(players=players), [*hands, ["green-3"]][:players], "red-5")
        assert features(game)[0]["outlook"]["goes_out"] == expected


@pytest.mark.parametrize("wilds_block", [False, True])
def test_the_critic_knows_a_bluff_by_the_rules_in_force(wilds_block):
    hands = [["wild-draw-four", "wild", "blue-1"], ["green-1", "green-2"]]
    game = Game.from_position(Rules(wilds_block_draw_four=wilds_block), hands, "red-5")
    game.step("wild-draw-four")
    game.step("color:blue")
    assert features(game)[2]["is_bluffing"].tolist() == [wilds_block, 0]


def test_the_critic_does_not_depend_on_the_order_of_the_colors():
    rng, numbers = np.random.default_rng(0), np.arange(1, 5)
    for _ in range(20):
        cards = rng.permutation([(color, rank) for color in range(4) for rank in numbers])[:11]
        found = []
        for colors in (Rules().colors, rng.permutation(Rules().colors)):
            top, *names = (f"{colors[color]}-{rank}" for color, rank in cards)
            found.append(features(Game.from_position("classic", [names[:6], names[6:]], top))[2])
        first, second = (each.view(np.float32) for each in found)
        assert first == pytest.approx(second, abs=1e-6)


def test_padding_leaves_few_shapes_and_only_in_bfloat16():
    rows = torch.ones(1001, 3)
    assert padded(rows) is rows
    with torch.autocast("cpu", torch.bfloat16):
        assert len({len(padded(torch.ones(count, 1))) for count in range(4096, 8192, 7)}) <= 9
        assert padded(rows)[:1001].sum(0, dtype=torch.float32).tolist() == [1001] * 3
        assert not padded(rows)[1001:].any()


def test_a_memory_reuses_the_room_of_forgotten_games():
    memory = Memory(1)
    for first in range(1, 1000, 10):
        keys = np.arange(first, first + 10)
        assert not memory.recall(keys).any()
        memory.keep(keys, keys[:, None])
        assert memory.recall(keys)[:, 0].tolist() == keys.tolist()
        memory.forget(keys)
    assert len(memory._states) <= 16


def test_every_feature_is_the_one_that_the_weights_learned_on_bit_for_bit():
    games, rng = games_in_play(TABLES + MORE_TABLES, games=3000, steps=90), np.random.default_rng(0)
    compact, masks = games.observe(compact=True)
    # Real notes hold logarithms, whose last bit may differ between machines.
    states = (rng.integers(0, 30, (3000, MODEL.state_size)) / 7).astype(np.float32)
    decisions = MODEL.prepare_with_state(compact, masks, states, CPU)
    seats = np.empty((compact[:, layout.PLAYERS].sum(), size_of(SEAT)), np.float32)
    write_seats(compact, np.arange(3000), games.to_move, games.hands, games.known, seats)
    found = decisions.situations.numpy(), decisions.moves.numpy(), seats
    digests = [hashlib.sha256(each.tobytes()).hexdigest()[:16] for each in found]
    assert digests == ["87caf931489a63d4", "7cfc7a439334f58e", "051a010919ae5caf"]
