import json
from pathlib import Path

import pytest

from uno_env import Rules, UnoError
from uno_env.support.errors import real_number, whole_number
from uno_env.support.numerals import read_number
from uno_env.support.settings_file import key_values

NUMBERS = {
    "1e6": 10**6,
    "2.5E3": 2500,
    "10,000": 10_000,
    "1,500": 1500,
    "10_000": 10_000,
    "1\N{NARROW NO-BREAK SPACE}000 000": 10**6,
    " 07 ": 7,
    "+3": 3,
    "\N{MINUS SIGN}3": -3,
    "5.": 5,
    "2M": 2 * 10**6,
    "1.5k": 1500,
    "9223372036854775807": 2**63 - 1,
    ".004": 0.004,
    "3e-4": 0.0003,
    "0,004": 0.004,
    "2,5": 2.5,
    "0.5%": 0.005,
}


@pytest.mark.parametrize(("text", "number"), NUMBERS.items())
def test_a_number_is_read_as_meant(text, number):
    assert (read_number(text), type(read_number(text))) == (number, type(number))


@pytest.mark.parametrize(
    "text", ["", ".", "e6", "1,2,3", "10,0000", "1 2", "nan", "inf", "2m", "1e99999", "9" * 5000]
)
def test_anything_else_is_no_number(text):
    assert read_number(text) is None


@pytest.mark.parametrize("value", [1.5, "1.5", True, float("nan"), float("inf"), 1e300, None])
def test_only_a_whole_number_in_its_range_is_one(value):
    with pytest.raises(UnoError, match="n must be a whole number from 0 to 10"):
        whole_number("n", value, 0, 10)


def test_settings_are_read_as_meant_and_a_list_of_sizes_stays_text():
    given = key_values("--tune", ["rate=.004", "size=07", "batch=1,024", "layers=256,256"])
    assert given == {"rate": 0.004, "size": 7, "batch": "1,024", "layers": "256,256"}
    assert real_number("rate", "0,004", 0, 1) == 0.004
    assert whole_number("batch", given["batch"], 1, 2000) == 1024
    assert (
        Rules(players=4.0, max_turns="1e3").to_dict() == Rules(players=4, max_turns=1000).to_dict()
    )


def test_the_commands_read_numbers_as_meant(uno):
    assert uno("evaluate greedy casual --games 1,000 --seed 1e3 --set hand_size=07 --out a")[0] == 0
    results = json.loads(Path("a/results.json").read_text())
    assert (results["games"], results["seed"], results["rules"]["hand_size"]) == (1000, 1000, 7)
    line = "train --steps 1e2 --tune learning_rate=.004 --tune minibatch=3.2e1 --threads 01 --out b"
    assert uno(f"{line} --tune width=1.6e1 --tune depth=1.0")[0] == 0
    run = json.loads(Path("b/run.json").read_text())
    assert (run["budget"]["steps"], run["settings"]["learning_rate"]) == (100, 0.004)
    status, _, errors = uno("evaluate greedy casual --games 1.5")
    assert (status, "'1.5' is not a whole number" in errors) == (2, True)


def test_a_point_that_may_separate_thousands_is_refused_in_a_whole_number(uno):
    Path("rules.toml").write_text("target_score = 1.000")
    for flags in ("--games 1.000", "--set target_score=1.000", "--rules rules.toml"):
        status, _, errors = uno(f"evaluate greedy casual {flags}")
        assert (status, "1.000" in errors) == (2, True)
    assert real_number("rate", key_values("--tune", ["rate=1.000"])["rate"], 0, 1) == 1
