"""Version 1 of the protocol never changes, and nothing else plays its deals."""

import hashlib
import tomllib
from pathlib import Path

import numpy as np
import pytest

import uno_agents
from uno_agents.tournament.benchmark.protocol import PROTOCOL, PROTOCOLS, count_for
from uno_agents.tournament.schedule import Chunk, Lineup
from uno_env import Rules, ScriptedPlayer, UnoError
from uno_env.rules import OPTIONS
from uno_env.support.arrays import MAX_SEED


def deals_of(seed, count):
    return Chunk(Lineup(("a",), (1,)), seed, range(count)).game_seeds()


DEALS = np.concatenate([deals_of(e.seed, e.games // e.rules.players) for e in PROTOCOL.tasks])


def test_the_file_and_its_deals_are_pinned():
    assert PROTOCOL.sha256 == "488bc485a86a6c5d36422d5c0c6ce91543a19f51ff838b58f488fa67113388d6"
    assert hashlib.sha256(DEALS.astype("<u8").tobytes()).hexdigest()[:16] == "e8d366e36b992d28"
    assert (PROTOCOL.version, PROTOCOL.steps) == (1, 2_097_152)


def test_no_rule_is_left_to_a_default():
    stated = tomllib.loads((PROTOCOLS / "benchmark-1.toml").read_text())
    assert stated["rules"].keys() == {"preset", *OPTIONS} - {"deck"}


def test_a_solution_of_a_preset_can_sit_at_the_exact_tables():
    assert PROTOCOL.exact == {name: Rules.preset(name) for name in ("tiny", "small")}


def test_the_classic_part_is_the_classic_table_for_two():
    for task in PROTOCOL.tasks:
        is_classic = Rules.resolve(task.rules, max_turns=Rules().max_turns) == Rules()
        assert (task.part == "classic") == is_classic


def test_no_two_tasks_share_a_deal():
    assert len(np.unique(DEALS)) == len(DEALS)


@pytest.mark.parametrize("task", [PROTOCOL.tasks[0], PROTOCOL.tasks[-1]], ids=["first", "last"])
def test_no_seed_of_a_user_names_a_tasks_stream(task, tmp_path):
    greedy, out = ScriptedPlayer("greedy"), tmp_path / "out"
    for call in (
        lambda seed: uno_agents.win_rate(greedy, greedy, games=2, seed=seed),
        lambda seed: uno_agents.evaluate(["greedy", "saver"], games=2, seed=seed, out=out),
        lambda seed: uno_agents.train(steps=1, seed=seed, out=out),
    ):
        with pytest.raises(UnoError, match="seed"):
            call(task.seed)
    # Nor does the seed give the same deals once it is cut down to 64 bits.
    assert not np.isin(deals_of(task.seed & MAX_SEED, 1000), DEALS).any()


def test_the_anchors_were_measured_on_other_deals():
    for number, task in enumerate(PROTOCOL.tasks):
        measured = deals_of(PROTOCOL.anchor_seed + number, task.anchor_games // task.rules.players)
        assert not np.isin(DEALS, measured).any()


def test_a_share_is_rounded_up_but_not_for_a_floats_error():
    assert [count_for(share, 100) for share in (0.000001, 0.07, 0.071, 1)] == [1, 7, 8, 100]


@pytest.mark.slow
def test_a_script_wins_the_games_that_it_always_did(tmp_path, monkeypatch):
    """The scripted opponents' games are the same on any machine, and the anchors scale them."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unoai.zip").write_text("a user's file, which must not stand in for the opponent")
    card = uno_agents.benchmark("casual", share=0.02, threads=1)
    assert [each["wins"] for each in card.tasks if each["opponent"] != "champion"] == [30, 28]
    assert card.low < 0 < card.high


def test_the_manual_has_the_tasks():
    page = (Path(__file__).parents[3] / "docs/benchmark.md").read_text("utf-8")
    for task in PROTOCOL.tasks:
        rates = " | ".join(f"{rate:.1%}" for rate in task.anchors)
        assert (
            f"`{task.name}` | {task.table} | `{task.opponent}` | {task.games:,} | {rates}" in page
        )
