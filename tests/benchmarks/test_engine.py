import sys

import pytest

import uno_env
from benchmarks import engine, first_start, peers, tournament
from benchmarks.__main__ import main


def test_the_command_prints_each_ratio_beside_its_target(monkeypatch, capsys):
    for peer in ("rlcard", "pyspiel", "pygame"):
        pytest.importorskip(peer)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "engine", "--quick"])
    main()
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    medians = {row[0]: row[1].split()[0].replace(",", "") for row in rows if len(row) > 1}
    ours, bare = float(medians["`GameBatch`"]), float(medians["a bare `step`"])
    zeroing = float(medians["zeroing the observations and masks"])
    for ratio, other in [
        ("RLCard", float(medians["RLCard UNO"])),
        ("the limit", 1 / (1 / bare + 1 / zeroing)),
    ]:
        assert float(medians[f"`GameBatch` / {ratio}"]) == pytest.approx(ours / other, rel=0.03)


def test_forced_decisions_can_be_left_out_of_the_count():
    every, choices = (engine.batch_steps(64, choices_only=only)().units for only in (False, True))
    skipping = engine.batch_steps(64, choices_only=True, skip_forced=True)().units
    assert choices < 0.8 * every < skipping <= every


def test_the_aec_loop_counts_only_decisions():
    decisions = []

    def choose(seen):
        decisions.append(int(seen["action_mask"].argmax()))
        return decisions[-1]

    assert peers.aec_steps(uno_env.env(), choose)().units == len(decisions)


def test_a_first_start_is_timed_with_an_empty_cache_and_then_with_the_same_one(tmp_path):
    program = f"""
import os, pathlib
cache = pathlib.Path(os.environ["NUMBA_CACHE_DIR"])
with open({str(tmp_path / "found")!r}, "a") as found:
    found.write(str(len(list(cache.iterdir()))))
(cache / "code").touch()
"""
    first_start.cold_and_warm_seconds(sys.executable, program)
    assert (tmp_path / "found").read_text() == "01"


def test_a_timed_tournament_counts_each_game_once():
    assert tournament._in_process(10) == 10


def test_a_missing_peer_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rlcard", None)
    with pytest.raises(uno_env.UnoError, match=r"\[benchmark\]"):
        peers.rlcard_steps()


def test_a_game_for_two_takes_under_two_and_a_half_kilobytes():
    assert 1 < engine.kilobytes_a_game() < 2.5 < engine.kilobytes_a_game(64, players=10)
