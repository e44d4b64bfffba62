import pytest

from benchmarks import positions
from tests.benchmarks.reading import measured, number, rows
from uno_agents.tournament.benchmark.positions import read_positions
from uno_agents.tournament.benchmark.protocol import PROTOCOL


@pytest.mark.slow
def test_the_suite_compares_the_same_losses_that_it_lists(quick_run):
    players, pairs, target = quick_run(positions)
    losses = {row["player"]: number(row["mean loss, in points"]) for row in rows(players)}
    assert list(losses.values()) == sorted(losses.values())
    for row in rows(pairs):
        better, worse = row["loses less"].split(" than ")
        assert number(row["by"]) == pytest.approx(losses[worse] - losses[better], abs=0.011)
    assert -1 <= measured(target)[0] <= 1


def test_making_the_protocols_file_goes_on_from_its_last_block(tmp_path, monkeypatch):
    shipped, blocks = read_positions(PROTOCOL.positions), []

    def find(seed, block):
        blocks.append(block)
        if blocks == [0, 1]:
            raise KeyboardInterrupt
        return shipped[500 * block : 500 * (block + 1)]

    monkeypatch.setattr(positions, "BLOCK", 500)
    monkeypatch.setattr(positions, "find_positions", find)
    with pytest.raises(KeyboardInterrupt):
        positions.make_protocol_file(tmp_path / "made.json")
    positions.make_protocol_file(tmp_path / "made.json")
    assert blocks == [0, 1, 1]
    assert (tmp_path / "made.json").read_text() == PROTOCOL.positions.read_text()
