import json
import zipfile

import numpy as np
import pytest

from tests.datasets.reading import arrays_in, rows_in
from tests.records.games import EVERYTHING
from uno_agents import dataset, load, record_arrays
from uno_agents.datasets.play import play
from uno_agents.players.player import Player
from uno_agents.records.record import Transcript, record_game
from uno_agents.tournament.schedule import Chunk, Lineup, reserved_seed
from uno_env import Rules, layout, to_canonical


def played(rules, games, seed=0, specs=("casual",), *, folder):
    players = [Player(load(spec), spec) for spec in specs]
    return play(players, [folder / spec for spec in specs], rules, seed, range(games))


@pytest.mark.parametrize(
    ("rules", "reward"),
    [
        (Rules(), "win"),
        (Rules(players=3), "shaped"),
        (Rules.resolve(EVERYTHING, target_score=150), "points"),
        (Rules(players=5, max_turns=9), "win"),
    ],
)
def test_the_arrays_are_those_of_the_records_without_the_forced_moves(rules, reward, tmp_path):
    games, records = played(rules, 6, folder=tmp_path), []
    for row, seed in enumerate(games.seeds):
        actions = Transcript(games.moves.actions[games.moves.games == row].tolist())
        records.append(record_game(rules, seed, ["casual"] * rules.players, actions, True))
    full, data = record_arrays(records, reward), games.transitions(reward)
    chosen = full.masks.sum(axis=1) > 1
    assert 0 < chosen.sum() < len(chosen)
    assert np.array_equal(data.observations * layout.UNITS, full.observations[chosen])
    for name in ("masks", "actions", "games", "seats", "players"):
        assert np.array_equal(getattr(data, name), getattr(full, name)[chosen])
    for game, seat in set(zip(data.games, data.seats, strict=True)):
        own, all_own = ((each.games == game) & (each.seats == seat) for each in (data, full))
        assert data.rewards[own].sum() == pytest.approx(full.rewards[all_own].sum(), abs=1e-5)
        for name in ("terminated", "truncated"):
            *earlier, last = getattr(data, name)[own]
            assert (any(earlier), last) == (False, getattr(full, name)[all_own][-1])


def test_the_views_hold_the_same_decisions(tmp_path):
    raw, compact, canonical = (
        arrays_in(dataset("greedy", tmp_path / f"{view}.npz", 900, view=view))
        for view in ("raw", "compact", "canonical")
    )
    assert {len(each) for data in (raw, compact, canonical) for each in data} == {900}
    assert (raw.observations.dtype, compact.observations.dtype) == (np.float32, np.int8)
    assert np.array_equal(compact.observations * layout.UNITS, raw.observations)
    observations, masks, action_ids = to_canonical(raw.observations, raw.masks)
    assert np.array_equal(canonical.observations, observations)
    assert np.array_equal(canonical.masks, masks)
    assert np.array_equal(action_ids[np.arange(900), canonical.actions], raw.actions)
    assert load("greedy").action_chances(raw.observations, raw.masks)[range(900), raw.actions].all()


@pytest.mark.parametrize("decisions", [1, 7, 333])
def test_every_episode_has_an_end(decisions, tmp_path):
    data = arrays_in(dataset("casual", tmp_path / "a.npz", decisions, players=3))
    is_last = np.append((np.diff(data.games) != 0) | (np.diff(data.seats) != 0), True)
    assert np.array_equal(data.terminated ^ data.truncated, is_last)
    assert not data.truncated[:-1].any()


@pytest.mark.parametrize(("options", "held"), [({}, 1), ({"scoring": "partners"}, 2)])
def test_an_opponents_decisions_are_left_out(options, held, tmp_path):
    table = {"players": 4, "set": options, "opponent": "casual"}
    data = arrays_in(dataset("mine=greedy", tmp_path / "a.npz", 600, **table))
    assert load("greedy").action_chances(*data[:2])[range(600), data.actions].all()
    assert (set(data.players), set(data.seats)) == ({"mine"}, {0, 1, 2, 3})
    assert max(len(set(data.seats[data.games == game])) for game in set(data.games)) == held


def test_the_comment_says_how_the_file_was_made(tmp_path):
    with zipfile.ZipFile(dataset("saver", tmp_path / "a.npz", 5, rules="barbie", seed=3)) as file:
        about = json.loads(file.comment)
    assert (about["origin"], about["seed"]) == ("model-labelled: moves by saver", 3)
    assert Rules.resolve(about["rules"]) == Rules.preset("barbie")


def test_no_deal_is_repeated_nor_one_of_a_tournament_or_the_benchmark(tmp_path):
    own = [e for seed in (0, 1) for e in played(Rules(), 300, seed, folder=tmp_path).seeds.tolist()]
    seeds = (0, 1, *map(reserved_seed, range(20)))
    others = [Chunk(Lineup(("a", "b"), (1, 1)), seed, range(10_000)).game_seeds() for seed in seeds]
    assert len(set(own)) == 600
    assert not np.isin(np.array(own, np.uint64), others).any()


def test_a_player_with_a_memory_has_the_same_decisions_in_both_kinds_of_file(tmp_path):
    data = arrays_in(dataset("argmax:champion-2", tmp_path / "a.npz", 300, view="compact"))
    rows = rows_in(dataset("argmax:champion-2", tmp_path / "a.jsonl", 300))
    whole = [row for row in rows if row["game"] < rows[-1]["game"]]
    whole.sort(key=lambda row: (row["game"], row["seat"]))
    assert len(whole) > 100
    assert [Rules().action_id(row["action"]) for row in whole] == list(data.actions[: len(whole)])
