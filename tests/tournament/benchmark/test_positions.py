import collections
import hashlib
import itertools
import json
from pathlib import Path

import pytest

from uno_agents import move_reward, move_values
from uno_agents.tournament.benchmark import position_search
from uno_agents.tournament.benchmark.position_search import (
    BLOCK,
    LABEL_DEALS,
    MIX,
    find_positions,
    has_clear_best,
)
from uno_agents.tournament.benchmark.positions import read_positions
from uno_agents.tournament.benchmark.protocol import PROTOCOL
from uno_env import Game
from uno_env.actions import PHASES

POSITIONS = read_positions(PROTOCOL.positions)


def test_the_protocols_positions_never_change():
    digest = hashlib.sha256(PROTOCOL.positions.read_text().encode()).hexdigest()
    assert digest == "e55976df261b81209a74a088ec8960a34845e91100f34b26773926038979c4ba"


@pytest.mark.slow
def test_each_position_replays_to_a_choice_with_a_value_for_every_legal_move():
    assert len({each.seed for each in POSITIONS}) == len(POSITIONS) == 1000
    for position in POSITIONS:
        game = position.game()
        assert (game.phase, game.legal_actions()) == (position.phase, list(position.values))
        *_, second, best = sorted(position.values.values())
        assert 0 <= second < best <= 1
        assert position.phase not in ("uno", "catch") or position.best == position.phase


def test_every_block_has_the_same_mix_of_tables_and_of_all_phases():
    mix = {(table, phase): count for table in MIX for phase, count in MIX[table].items()}
    assert {phase for _, phase in mix} == set(PHASES) - {"over"}
    for start in range(0, len(POSITIONS), BLOCK):
        block = POSITIONS[start : start + BLOCK]
        assert collections.Counter((each.table, each.phase) for each in block) == mix


@pytest.mark.slow
def test_the_stored_values_are_the_coachs():
    positions = POSITIONS[:3]
    found = move_values([each.game() for each in positions], deals=LABEL_DEALS, seed=9)
    assert found == [pytest.approx(each.values, abs=0.02) for each in positions]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hand", "is_clear"), [(["red-1"], True), (["yellow-5", "green-5", "blue-9"], False)]
)
def test_a_position_is_kept_only_if_one_move_stands_out(hand, is_clear):
    game = Game.from_position("classic", [hand, ["blue-1", "blue-2"]], "red-5", seed=0)
    assert has_clear_best(game) == is_clear


@pytest.fixture
def small_blocks(monkeypatch):
    """Blocks of three positions, from few games and deals."""
    slots = [("classic-2", "play"), ("classic-2", "color"), ("house-3", "target")]
    small = {"_SLOTS": slots, "BLOCK": 3, "_GAMES_AT_ONCE": 8, "_MOST_MOVES": 25}
    small |= {"SCREENINGS": ((16, 1),), "PLAIN_DEALS": 4, "LABEL_DEALS": 16}
    for name, value in small.items():
        monkeypatch.setattr(position_search, name, value)


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
def test_the_values_come_from_other_deals_than_those_that_chose_the_position(monkeypatch):
    seeds, appraise = collections.defaultdict(list), position_search.appraise

    def noted(coach, games, deals, seed, plain):
        seeds[games[0].seed].append(seed)
        return appraise(coach, games, deals, seed, plain)

    monkeypatch.setattr(position_search, "appraise", noted)
    position = next(find_positions(0, 0))
    *screenings, last = seeds[position.seed]
    assert screenings
    assert last not in screenings
    fresh = move_values(position.game(), deals=16, seed=last)
    assert position.values == pytest.approx(fresh, abs=1e-4)


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
def test_the_command_writes_rows_for_training_and_resumes(uno, monkeypatch):
    def rows(name):
        return [json.loads(line) for line in Path(name).read_text().splitlines()]

    assert uno("positions --count 5 --seed 1 --out whole.jsonl")[0] == 0
    whole = rows("whole.jsonl")
    columns = {key: [row[key] for row in whole] for key in whole[0]}
    assert columns["game"] == [0, 1, 2, 3, 4]
    assert all(origin.startswith("model-labelled") for origin in columns["origin"])
    for row in whole:
        assert max(zip(row["values"], row["legal_actions"], strict=True))[1] == row["action"]
    rewards = move_reward(completions=columns["completion"], **columns)
    assert all(map(float.__gt__, rewards, move_reward(completions=["Hm."] * 5, **columns)))

    blocks = []

    def interrupted(seed, block):
        blocks.append(block)
        if blocks == [0, 1]:
            raise KeyboardInterrupt
        return find_positions(seed, block)

    monkeypatch.setattr(position_search, "find_positions", interrupted)
    assert uno("positions --count 5 --seed 1")[0] == 130
    assert "differs in: seed" in uno("positions --count 5 --seed 2")[2]
    assert uno("positions --count 5 --seed 1")[0] == 0
    assert (rows("positions.jsonl"), blocks) == (whole, [0, 1, 1])
    assert "--overwrite" in uno("positions --count 5 --seed 1")[2]


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
def test_other_seeds_and_blocks_have_other_games(monkeypatch):
    monkeypatch.setattr(position_search, "has_clear_best", lambda _: True)
    found = [next(find_positions(*each)) for each in itertools.product((0, 1), repeat=2)]
    assert len({each.seed for each in found}) == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"--seed {2**64 + 100}", "not in the range"),  # the protocol's
        ("--count 0", "not in the range"),
        ("--out positions.npz", "Name a .jsonl file"),
    ],
)
def test_the_command_refuses(uno, flags, message):
    status, _, errors = uno(f"positions {flags}")
    assert status == 2
    assert message in errors
