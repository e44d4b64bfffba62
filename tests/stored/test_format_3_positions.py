"""A set of positions and a player's answers to them, each in its first format."""

import shutil
from pathlib import Path

from uno_agents.players.faults import STRICT
from uno_agents.tournament.benchmark.candidate import Candidate
from uno_agents.tournament.benchmark.position_answers import answer_positions
from uno_agents.tournament.benchmark.positions import read_positions

SAMPLE = Path(__file__).parent / "format-3-positions"


def test_the_positions_replay_and_their_answers_are_not_asked_for_again(tmp_path, monkeypatch):
    positions = read_positions(SAMPLE / "positions.json")
    assert [each.game().legal_actions() for each in positions] == [[*e.values] for e in positions]
    monkeypatch.setattr("uno_env.ScriptedPlayer.act", None)
    casual = Candidate("casual", "casual", positions[0].rules, False, STRICT)
    answers = answer_positions(casual, positions, shutil.copytree(SAMPLE, tmp_path / "stored"))
    assert answers.moves == ["green-draw-two", "red-8", "pink-skip"]
