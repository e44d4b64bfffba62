"""Commands keep the files, keys, columns and exit statuses of the released manual."""

import csv
import json
import signal
import threading
import time
from pathlib import Path

import pytest
from safetensors import safe_open

LAPSES = "asked_again random_moves forfeits"
BOTH_LAPSES = f"{LAPSES} opponent_asked_again opponent_random_moves opponent_forfeits"
RATE = "games wins win_rate low high"
HANDLING = "on_fault decision_seconds player_memory"
VERDICT = "player opponent verdict p_value p_holm"
ROWS = {
    "players": "player spec sha256",
    "matchups": f"player opponent {RATE} truncated rounds points_per_round failed {BOTH_LAPSES}",
    "ratings": "player elo low high",
    "verdicts": VERDICT,
    "groups": "group players",
    "group_matchups": f"player opponent runs opponent_runs games win_rate low high {BOTH_LAPSES}",
    "group_verdicts": f"{VERDICT} runs opponent_runs edge low high",
    "partnerships": f"player partner {RATE} {BOTH_LAPSES}",
    "behavior": "player draws_by_choice keeps_drawn_card bluffs challenges challenges_rightly "
    "forgets_uno catches",
    "seats": f"player seat {RATE}",
    "timing": "player decisions seconds_per_decision",
    "faults": "player problem position observation mask",
    "lapses": f"player decisions {LAPSES} first_fault",
    "recordings": "table games records replay",
}
RESULTS = f"format environment_version rules seed mixed games command versions anchor {HANDLING}"
PLAN = (
    "format environment_version uno_env algo rules mix opponent init seed settings budget commands "
    f"architecture code keep_every opponent_hashes {HANDLING}"
)
CHECKPOINT = (
    "format environment_version architecture options rules steps games seconds commands checksum"
)
METRICS = (
    "steps seconds games win_rate low high champion_win_rate champion_low champion_high "
    "steps_per_second policy_loss value_loss entropy approximate_kl clip_fraction "
    "explained_variance update_seconds"
)
PROBE = "games wins truncated rate low high opponent_lapses"
EXPLOIT = (
    f"rules opponent init seed steps seconds {PROBE} {HANDLING} opponent_lapses_in_training "
    "probes best_probe"
)
TRAIN = "train --steps 1 --threads 1 --tune minibatch=16 --tune horizon=2 --tune width=8"
QUICK = f"{TRAIN} --tune soap=0 --set max_turns=9"
BROKEN = "class Player:\n    def __init__(self, rules): ...\n    def act(self, *_): 1 / 0\n"


def assert_has(found, names):
    assert [name for name in names.split() if name not in found] == []


def read_json(path):
    return json.loads(Path(path).read_text())


def columns(path):
    with open(path, newline="") as file:
        return next(csv.reader(file))


def results_with(*tables):
    """Return `out/results.json`, after checking its keys and those of these tables' rows."""
    results = read_json("out/results.json")
    assert_has(results, " ".join([RESULTS, "sprt", *ROWS]))
    for table in tables:
        assert_has(results[table][0], ROWS[table])
    return results


def test_a_tournament_keeps_its_keys_and_columns(uno):
    assert uno("evaluate best=greedy casual --games 4 --record 1 --threads 1 --out out")[0] == 0
    results = results_with(
        *("players", "matchups", "ratings", "verdicts", "behavior", "seats", "timing", "recordings")
    )
    assert [each["player"] for each in results["players"]] == ["best", "casual"]
    assert (results["anchor"], results["games"], results["sprt"]) == ("casual", 4, None)
    assert results["verdicts"][0]["verdict"] == "not distinguishable"
    assert_has(results["behavior"][0]["bluffs"], "times chances rate")
    assert all(
        Path("out", results["recordings"][0][key]).is_file() for key in ("records", "replay")
    )
    assert_has(columns("out/results.csv"), ROWS["matchups"])


def test_a_sequential_test_keeps_its_keys(uno):
    assert uno("evaluate greedy random --sprt --margin 0.1 --threads 1 --out out")[0] == 0
    results = results_with("verdicts")
    assert_has(results["sprt"], "margin llr bound decided")
    assert results["verdicts"][0]["verdict"] == "better"


def test_partners_keep_their_table(uno):
    line = "greedy casual --players 4 --set scoring=partners --mixed --games 4 --threads 1"
    assert uno(f"evaluate {line} --out out")[0] == 0
    results_with("partnerships")
    assert_has(columns("out/partners.csv"), ROWS["partnerships"])


def test_groups_keep_their_tables(uno):
    for seed in (0, 1):
        assert uno(f"{QUICK} --seed {seed} --out runs/a-{seed}")[0] == 0
    line = "greedy --group 'a=runs/a-*' --set max_turns=9 --games 4 --latex --threads 1"
    assert uno(f"evaluate {line} --out out")[0] == 0
    results_with("groups", "group_matchups", "group_verdicts")
    assert_has(columns("out/groups.csv"), ROWS["group_matchups"])
    assert Path("out/latex/all.tex").is_file()


@pytest.mark.slow
def test_a_failed_player_exits_with_1_and_can_be_let_off_or_dropped(uno):
    Path("broken.py").write_text(BROKEN)
    line = "evaluate greedy casual --games 2 --set max_turns=9 --threads 1 --out out"
    assert uno(f"{line} bad=broken.py:Player")[0] == 1
    assert results_with("faults")["faults"][0]["player"] == "bad"
    assert uno(f"{line} bad=broken.py:Player --on-fault forfeit")[0] == 0
    assert sum(each["forfeits"] for each in results_with("lapses")["lapses"]) == 4
    assert uno(f"{line} --on-fault forfeit --drop bad")[0] == 0
    assert len(results_with()["players"]) == 2


@pytest.mark.slow
def test_a_failed_opponent_ends_training_with_1(uno):
    Path("broken.py").write_text(BROKEN)
    assert uno(f"{QUICK} --opponent broken.py:Player --out run")[0] == 1


def test_a_folder_with_other_work_is_refused_with_2(uno):
    line = "evaluate greedy casual --games 4 --threads 1 --out out"
    assert uno(line)[0] == 0
    before = Path("out/results.json").read_bytes()
    for change in ("--seed 1", "--rules barbie", "--games 2"):
        assert uno(f"{line} {change}")[0] == 2, change
    assert Path("out/results.json").read_bytes() == before


def test_a_terminated_tournament_exits_with_130(uno):
    has_ended = threading.Event()

    def terminate_once_it_plays():
        while not has_ended.is_set() and not Path("out/counts").exists():
            time.sleep(0.02)
        if not has_ended.is_set():
            signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=terminate_once_it_plays).start()
    try:
        assert uno("evaluate greedy casual --games 100000000 --threads 1 --out out")[0] == 130
    finally:
        has_ended.set()


def test_a_run_keeps_its_files_keys_and_columns(uno):
    assert uno(f"{QUICK} --keep-every 1 --out run")[0] == 0
    files = "policy.safetensors resume.safetensors run.json snapshots metrics.csv tensorboard"
    assert_has([path.name for path in Path("run").iterdir()], f"{files} curve.png")
    assert_has(read_json("run/run.json"), PLAN)
    assert read_json("run/run.json")["budget"]["steps"] == 1
    assert_has(columns("run/metrics.csv"), METRICS)
    with safe_open("run/policy.safetensors", "np") as file:
        assert_has(json.loads(file.metadata()["uno-env"]), CHECKPOINT)


def test_a_config_file_takes_flags_and_the_line_wins_key_by_key(uno):
    later = {"draw_cost": 0.004, "afterstates": 2, "soap": 0, "sync_every": 3, "pool": 2}
    Path("run.toml").write_text(
        'seed = 5\nopponent = ["self", "past"]\n[set]\nstacking = "same"\nmax_turns = 20\n'
        "[tune]\nminibatch = 64\nmodel.critic_width = 8\n"
        + "".join(f"{key} = {value}\n" for key, value in later.items())
    )
    assert uno(f"{TRAIN} --config run.toml --set max_turns=9 --out run")[0] == 0
    plan = read_json("run/run.json")
    assert (plan["seed"], plan["opponent"]) == (5, ["self", "past"])
    assert (plan["rules"]["stacking"], plan["rules"]["max_turns"]) == ("same", 9)
    assert plan["settings"].items() >= (later | {"minibatch": 16, "model.critic_width": 8}).items()


@pytest.mark.slow
def test_a_probe_keeps_its_keys(uno):
    assert uno(f"{TRAIN} --tune model.critic_width=8 --rules tiny --out target")[0] == 0
    line = "exploit target --rules tiny --steps 1 --games 20 --search-games 2 --threads 1 --out out"
    assert uno(line)[0] == 0
    result = read_json("out/exploit.json")
    assert_has(result, EXPLOIT)
    for probe in ("trained response", "local best response"):
        assert_has(result["probes"][probe], PROBE)
    assert result["best_probe"] in result["probes"]


def test_the_exact_commands_keep_their_answers(uno):
    status, printed, _ = uno("exploit greedy --rules tiny --exact")
    assert (status, "0.064" in printed) == (0, True)
    assert uno("solve --rules tiny --target 0.01 --out solved")[0] == 0
    assert uno("evaluate solved greedy --rules tiny --games 2 --threads 1")[0] == 0


@pytest.mark.parametrize(
    ("question", "move"),
    [
        ("--hand 'red 5, blue skip, wild' --top 'blue 7' --opponents 3,6", "skip"),
        ("--hand 'R5, W' --top +4 --color blue --facing 4 --previous-color red --opponents 2",
         "challenge"),
        ("--hand 'R5 B7' --top W --played --opponents 2", "yellow"),
        ("--hand 'R5 G7' --top B1 --drawn B9 --opponents 2", "keep"),
        ("--hand 'R5 G7' --top R5 --after 1 --opponents 2,2 --set jump_in=true", "jump"),
    ],
)  # fmt: skip
def test_advice_answers_each_kind_of_question(uno, question, move):
    status, printed, _ = uno(f"advise {question} --coach greedy --deals 4")
    assert status == 0
    assert move in printed.lower()
