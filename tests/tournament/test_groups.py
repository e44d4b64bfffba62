"""Groups of runs, and objects as entrants."""

import json
import shlex
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import stats

import uno_agents
from benchmarks import seed_coverage
from tests.runs.helpers import tiny_run
from tests.tournament.evaluating import measured
from uno_agents.reports.curves import Point
from uno_agents.reports.latex import escaped
from uno_agents.reports.run_curves import pooled_curve
from uno_agents.tournament.statistics import crossed_mean
from uno_env import ScriptedPlayer, UnoError

pytestmark = pytest.mark.usefixtures("forked_children")
NASTY = r"_[a]&b%$x^2$#~\{} --ε<é>|Ж猫'"


class Noisy:
    def __init__(self, noise):
        self.noise = noise

    def act(self, observations, masks, rng):
        good, bad = (ScriptedPlayer(n).act(observations, masks, rng) for n in ("greedy", "random"))
        return np.where(rng.random(len(masks)) < self.noise, bad, good)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("uno_agents.runs.reporter.BASELINE_GAMES", 20)
        patch.setattr("uno_agents.runs.reporter.draw_curves", lambda *_: None)
        for seed, name in enumerate(("a-0", "a-1", "b-0", "b-1")):
            tiny_run(folder / name, seed=seed)
    (folder / "a-0.log").touch()
    return folder


def test_one_axis_gives_students_interval():
    values = np.array([0.51, 0.55, 0.50])
    found, expected = crossed_mean(values[:, None]), stats.ttest_1samp(values, 0)
    assert found.interval[1:] == pytest.approx(expected.confidence_interval())
    assert found.p_value == pytest.approx(expected.pvalue)


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0, 0.02])
def test_intervals_over_seeds_cover_the_truth(spread):
    found = seed_coverage.simulate(3, spread, 0.0, 600, np.random.default_rng(0))
    assert min(found.covers_rate, found.covers_edge) > 0.93
    assert found.better < 0.07


@pytest.mark.slow
@pytest.mark.parametrize("table", [{}, {"players": 3, "mixed": True}], ids=str)
def test_a_verdict_rests_on_seeds_and_not_on_games(tmp_path, table):
    noise = {"steady": [0, 0.01, 0.02], "erratic": [0.03, 0.04, 1], "weak": [0.97, 0.98, 0.99]}
    group = {name: [Noisy(each) for each in amounts] for name, amounts in noise.items()}
    games = 60 if table else 300
    results = uno_agents.evaluate(
        group=group, games=games, threads=1, out=tmp_path, set={"max_turns": 60}, **table
    )
    verdicts = {frozenset((e["player"], e["opponent"])): e for e in results.group_verdicts}
    clear = verdicts[frozenset(("steady", "weak"))]
    assert (clear["player"], clear["verdict"]) == ("steady", "better")
    assert verdicts[frozenset(("steady", "erratic"))]["verdict"] == "not distinguishable"
    assert "With 3 and 3 seeds" in str(results)

    pooled = next(e for e in results.group_matchups if e["opponent"] == "weak")
    single = [
        e for e in results.matchups if (e["player"][:-2], e["opponent"][:-2]) == ("steady", "weak")
    ]
    assert pooled["win_rate"] == pytest.approx(np.mean([each["win_rate"] for each in single]))


@pytest.mark.slow
def test_groups_reach_the_report_the_command_and_a_paper(uno, runs, tmp_path):
    groups = shlex.join([f"--group={NASTY}={runs}/a-*", f"--group=b={runs}/b-?"])
    status, out, _ = uno(f"evaluate greedy {groups} --games 20 --set max_turns=60 --latex --out r")
    assert (status, "Verdicts over training seeds" in out) == (0, True)
    results = json.loads((tmp_path / "r/results.json").read_text())
    assert [len(each["players"]) for each in results["groups"]] == [2, 2]
    page = (tmp_path / "r/report.html").read_text()
    assert "Against champion, in training" in page
    assert "<é>" not in page
    assert len((tmp_path / "r/groups.csv").read_text().splitlines()) == 5

    assert uno(f"{results['command'].removeprefix('uno ')} --out again")[0] == 0
    assert measured(json.loads((tmp_path / "again/results.json").read_text())) == measured(results)

    folder = tmp_path / "r/latex"
    assert escaped(NASTY) in (folder / "groups.tex").read_text()
    assert (folder / "curves_champion.pdf").read_bytes().startswith(b"%PDF")
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-halt-on-error", "all"], cwd=folder, check=True)


def test_latex_gets_text_and_no_commands():
    assert escaped(r"a_b%\x") == r"{a\_b\%{\textbackslash}x}"
    assert escaped("[猫--") == "{[[U+732B]-{}-{}}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--group a", "NAME=PATTERN"),
        ("--group a=RUNS/c-*", "No run of the group 'a' matches"),
        ("--group a=RUNS/a-0", "has one run"),
        ("--group greedy=RUNS/a-*", "both a group and a player"),
        ("--group a=RUNS/a-* --group b=RUNS/*-0", "entered twice"),
        ("--group a=RUNS/a-0 --group a=RUNS/a-0/policy.safetensors", "the same player"),
    ],
)
def test_a_bad_group_is_refused(uno, runs, line, message):
    status, _, err = uno(f"evaluate greedy {line.replace('RUNS', str(runs))}")
    assert (status, message in err) == (2, True)


@pytest.mark.slow
def test_runs_that_share_a_seed_count_as_one_and_every_output_says_so(
    runs, tmp_path, quick_reports
):
    twin = tiny_run(tmp_path / "longer", 2)
    group = {"a": [runs / "a-0", twin, runs / "a-1"]}
    flags = {"games": 400, "set": {"hand_size": 2}, "latex": True, "threads": 1}
    results = uno_agents.evaluate(["random"], group=group, out=tmp_path / "out", **flags)
    first, again, other = (e["win_rate"] for e in results.matchups if e["opponent"] == "random")
    (pooled,) = results.group_matchups
    assert (pooled["runs"], pooled["seeds"]) == (3, 2)
    assert pooled["win_rate"] == pytest.approx(((first + again) / 2 + other) / 2)
    by_seed = stats.ttest_1samp([(first + again) / 2, other], 0).confidence_interval()
    assert pooled["low"] <= max(0, by_seed.low) + 1e-9
    files = ("groups.csv", "report.html", "latex/groups.tex", "latex/group_verdicts.tex")
    for text in (str(results), *((results.folder / name).read_text() for name in files)):
        assert "The 3 runs of a have 2 training seeds" in text

    group = {"a": [runs / "a-0", twin]}
    results = uno_agents.evaluate(["greedy"], group=group, out=tmp_path / "one", **flags)
    assert (results.group_matchups[0]["low"], results.group_matchups[0]["high"]) == (0, 1)
    assert results.group_verdicts[0]["verdict"] == "not distinguishable"


def test_runs_that_agree_on_one_deal_prove_nothing(tmp_path):
    group = {"a": [Noisy(0), Noisy(1e-9)], "b": [Noisy(1), Noisy(2)]}
    results = uno_agents.evaluate(group=group, games=2, threads=1, out=tmp_path)
    assert all(each["high"] - each["low"] > 0.9 for each in results.group_matchups)
    assert results.group_verdicts[0]["verdict"] == "not distinguishable"


def test_curves_are_pooled_where_all_runs_measured():
    def curve(*points):
        return [Point(steps, 0, 0, rate, 0, 1) for steps, rate in points]

    pooled = pooled_curve([[curve((0, 0.1), (10, 0.5), (30, 0.7))], [curve((5, 0.3), (15, 0.5))]])
    assert [(p.steps, round(p.win_rate, 3)) for p in pooled] == [(5, 0.3), (10, 0.45), (15, 0.525)]


def test_a_loaded_player_counts_as_its_spec_until_it_is_changed(tmp_path):
    def play(name, player):
        return uno_agents.evaluate({"a": player, "b": "greedy"}, games=200, out=tmp_path / name)

    champion = uno_agents.load("champion")
    assert play("object", champion).matchups == play("spec", "champion").matchups
    champion.network.leaning.data += 1
    with pytest.raises(UnoError, match="'a' has changed"):
        play("object", champion)


@pytest.mark.slow
def test_an_object_is_known_again_in_another_process_unless_its_code_differs():
    code = (
        "import torch\nfrom uno_agents.tournament.entrants import object_hash\n"
        "class Mine(torch.nn.Module):\n    def act(self): return super().eval() and {}\n"
        "mine = Mine(); mine.w = torch.nn.Parameter(torch.ones(2)); print(object_hash(mine))\n"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", "".join(map(code.format, each))]).split()
        for each in ((1, 2), (1,))
    )
    assert first[0] == second[0] != first[1]


def test_an_object_that_cannot_be_pickled_plays_here(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("uno_agents.tournament.workers.pool.usable_cores", lambda: 2)
    player = Noisy(0)
    player.lock = threading.Lock()
    results = uno_agents.evaluate([player, "casual"], games=4000, out=tmp_path)
    assert results.verdicts[0]["player"] == "Noisy"
    assert "one core plays" in capsys.readouterr().err
