import pytest

from benchmarks import harness
from benchmarks.harness import Rate, Target, Timed, figure, interleaved, target_table


def test_contenders_take_turns_after_a_warm_up(monkeypatch):
    calls = []
    monkeypatch.setattr(harness, "_clock", lambda: float(len(calls)))

    def whole():
        calls.append("whole")
        return 10

    def part():
        calls.append("part")
        return Timed(10, 0.25)

    rates = interleaved({"whole": whole, "part": part}, rounds=2, seconds=2)
    assert calls == ["whole", "part", *["whole", "whole", "part", "part"] * 2]
    assert rates == {"whole": Rate((10, 10)), "part": Rate((40, 40))}


def test_ratios_are_taken_round_by_round():
    assert str(Rate((10, 40, 90)) / Rate((10, 10, 45))) == "2.00 (1.00 to 4.00)"


@pytest.mark.parametrize(
    ("value", "text"), [(4_768_000, "4,770,000"), (0.33333, "0.333"), (0, "0")]
)
def test_figures_have_three_digits(value, text):
    assert figure(value) == text


def test_a_target_is_judged_by_the_median():
    targets = [Target("fast", Rate((1, 2, 9)), 3), Target("small", 1.1, 1.2, at_most=True)]
    assert str(target_table("Targets", targets)).splitlines()[-2:] == [
        "| fast | 2.00 (1.00 to 9.00) | 3 | missed |",
        "| small | 1.10 | at most 1.2 | met |",
    ]
