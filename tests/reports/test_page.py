import csv
import dataclasses

import pytest

import uno_agents
from tests.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.tournament.evaluating import entrant, evaluate, write_player
from uno_agents.reports.curves import curve_remarks
from uno_agents.reports.page import Axis, write_report
from uno_agents.reports.run_curves import curve_of
from uno_agents.reports.tables import print_summary
from uno_agents.support.terminal import console
from uno_agents.tournament.plan import TournamentPlan
from uno_env import Rules, ScriptedPlayer

MARKUP = '"><script>alert(1)</script>{{7*7}}[bold]'
FORMULA = "@SUM(A1),\x1b[2J\n" + "long" * 20
METRICS = (
    "\ufeffSteps,seconds,yardstick_games,win_rate,low,high\r\n0,0,500,.1,.08,.13\r\n5,1,,,,\r\n"
)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def run(out, tmp_path_factory):
    bad = write_player(tmp_path_factory.mktemp("bad") / "bad.py", "raise OSError('<img src=x>')")
    players = (f"{MARKUP}=greedy", f"{FORMULA}=saver", "casual", f"bad={bad}")
    return evaluate(out, *players, games=1000, record=1)


def test_labels_stay_text_in_the_terminal_and_the_csv(run, out):
    assert MARKUP in run.stdout
    assert "\x1b" not in run.stdout + run.stderr
    with (out / "results.csv").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    defused = "'@SUM(A1),\\x1b[2J\\n" + "long" * 20
    assert {row["player"] for row in rows} == {MARKUP, defused, "casual", "bad"}
    assert [int(row["wins"]) for row in rows] == [e["wins"] for e in run.results["matchups"]]
    assert run.results["players"][1]["player"] == FORMULA


@pytest.mark.parametrize("width", [60, 500])
def test_the_terminal_shows_every_figure_at_any_width(run, capsys, monkeypatch, width):
    for name, value in {"TTY_COMPATIBLE": 1, "TERM": "xterm", "COLUMNS": width}.items():
        monkeypatch.setenv(name, str(value))
    print_summary(run.results, console())
    shown = capsys.readouterr().out
    for entry in run.results["matchups"]:
        assert (
            entry["failed"] or f"({100 * entry['low']:.1f} to {100 * entry['high']:.1f})" in shown
        )


@pytest.mark.slow
@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_the_page_shows_the_results_offline_and_fits(run, out, open_page, size):  # noqa: F811
    page = open_page(out / "report.html", size)
    assert not scrolls_sideways(page)
    assert page.locator("script, img").count() == 0
    assert MARKUP in page.locator("#ratings .who b").all_inner_texts()
    assert "<img src=x>" in page.inner_text("#faults")
    assert page.locator("#win-rates .failed").count() == 6
    row = page.locator("#win-rates tr", has=page.locator("th[scope=row]", has_text="casual"))
    assert f"{run.matchup('casual', MARKUP)['win_rate']:.1%}" in row.inner_text()
    assert row.locator(".behind").count() == 2
    dots = [dot.bounding_box()["x"] for dot in page.locator("#ratings .dot").all()]
    assert dots == sorted(dots, reverse=True)
    assert "Forgets UNO" in page.inner_text("#behavior")
    assert "--games 1000 --seed 0" in page.inner_text("#reproduce")


@pytest.mark.slow
def test_the_page_links_to_the_replays(run, out, open_page):  # noqa: F811
    page = open_page(out / "report.html")
    page.locator("#recordings a").first.click()
    page.wait_for_url((out / run.results["recordings"][0]["replay"]).as_uri() + "*")
    assert "casual" in page.inner_text("body")
    page.click("#way-back")
    page.wait_for_url((out / "report.html").as_uri())


@pytest.mark.slow
def test_the_page_is_fair_to_long_names_cut_off_games_and_close_ratings(tmp_path, open_page):  # noqa: F811
    players = "champion=greedy", "challenger=saver", "casual", "random"
    results = evaluate(tmp_path, *players, "--set", "max_turns=30", games=400).results
    pair = next(
        e for e in results["matchups"] if (e["player"], e["opponent"]) == ("champion", "random")
    )
    assert pair["win_rate"] < 0.5 < pair["truncated"] / pair["games"]
    best, worst = results["ratings"][0], results["ratings"][-1]
    worst["high"] = best["low"] + 1
    results["recordings"] = [{"table": {"a": 2}, "games": 120, "records": "a", "replay": "b"}]
    write_report(tmp_path / "report.html", results, TournamentPlan(Rules.preset(), ()))
    page = open_page(tmp_path / "report.html", PHONE)
    assert "ahead" in page.get_attribute("[title^='champion against random']", "class")
    assert "behind" in page.get_attribute("[title^='random against champion']", "class")
    assert "overlap, and yet" in page.inner_text("#overlap")
    assert "the first 100 of 120 games" in page.inner_text("#recordings")
    lines = """(all) => all.map((cell) => {
      const text = new Range();
      text.selectNodeContents(cell);
      return text.getClientRects().length;
    })"""
    assert set(page.eval_on_selector_all("#win-rates th, th[scope=row]", lines)) == {1}


# The hyphen-separated parts of these names that are broken over two lines, anywhere on the page.
BROKEN_NAMES = """(names) => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) {
    for (const { 0: part, index } of texts.currentNode.data.matchAll(names.replaceAll("-", "|"))) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + part.length);
      if (range.getClientRects().length > 1) broken.push(texts.currentNode.parentNode.outerHTML);
    }
  }
  return broken;
}"""
# For each table: whether it has hidden columns, and whether its cue is in view.
CUES = """(all) => all.map((box) => {
  box.scrollLeft = 40;
  const [cue, frame] = [box.querySelector(".cue"), box].map((each) => each.getBoundingClientRect());
  const isInView = cue.height > 15 && cue.left >= frame.left - 1 && cue.right <= frame.right + 1;
  return [box.scrollWidth > box.clientWidth, isInView];
})"""


@pytest.mark.slow
def test_on_a_phone_hidden_columns_have_a_cue_and_names_stay_whole(tmp_path, open_page):  # noqa: F811
    names = ["champion-2", "WOMBAT-MAMMOTH", "runs/baseline-0", "lookahead_wide"]
    specs = ["greedy", "saver", "casual", "random"]
    uno_agents.evaluate(
        dict(zip(names, specs, strict=True)), games=4, record=1, out=tmp_path, threads=1
    )
    page, seen = open_page(tmp_path / "report.html"), set()
    page.click("text=Players and their files")
    for width in (320, 360, 700, 1280):
        page.set_viewport_size({"width": width, "height": 640})
        assert page.evaluate(BROKEN_NAMES, "-".join(names)) == []
        assert not scrolls_sideways(page)
        seen |= {*map(tuple, page.eval_on_selector_all(".scroll", CUES))}
    assert seen == {(True, True), (False, False)}


class Script:
    def __init__(self, name):
        self.act = ScriptedPlayer(name).act


@pytest.mark.slow
def test_truncated_games_are_named_beside_the_rates_of_groups(tmp_path, open_page):  # noqa: F811
    group = {"a": [Script("greedy"), Script("saver")], "b": [Script("casual"), Script("random")]}
    flags = {"games": 20, "set": {"max_turns": 40}, "latex": True, "threads": 1}
    results = uno_agents.evaluate(group=group, out=tmp_path, **flags)
    there, back = results.group_matchups
    cut_off = round(80 * (1 - there["win_rate"] - back["win_rate"]))
    assert there["truncated"] == back["truncated"] == cut_off > 0
    shown = open_page(tmp_path / "report.html", PHONE).inner_text("#groups")
    assert "won by nobody" in shown
    for text in (shown, repr(results), (tmp_path / "latex/groups.tex").read_text()):
        assert text.count(f"{cut_off} truncated") == 2


def trained(folder, metrics):
    """An entrant whose weights lie beside these metrics."""
    (folder / "metrics.csv").write_bytes(metrics.encode())
    return dataclasses.replace(entrant("greedy"), source=folder / "policy.safetensors")


@pytest.mark.slow
def test_a_run_brings_its_learning_curve(tmp_path, run, open_page):  # noqa: F811
    learner = trained(tmp_path, METRICS + "2000000,60,500,.64,.6,.68\r\n3000000,90,5")
    write_report(tmp_path / "report.html", run.results, TournamentPlan(Rules.preset(), (learner,)))
    page = open_page(tmp_path / "report.html", PHONE)
    assert "64.0% of 500 games" in page.inner_text("#curves")
    assert page.get_attribute("#curves polyline", "points").split() == ["0.0,87.5", "100.0,20.0"]
    assert page.locator("#curves .dot").count() == 2
    assert not scrolls_sideways(page)


def test_a_curve_names_its_truncated_games_and_a_late_start(tmp_path):
    header = "steps,seconds,win_rate,low,high,yardstick_cut_off,champion_cut_off\n"
    late = "131072,5,.5,.4,.6,18,99\n160000,6,.6,.5,.7,0,99\n"
    remarks = curve_remarks([curve_of(trained(tmp_path, header + late))])
    assert "step 131,072" in remarks
    assert "up to 18 games" in remarks
    (tmp_path / "start.csv").write_text(header + "0,0,.1,0,.2,0,0\n")
    curve = curve_of(trained(tmp_path, header + late.replace(",18,", ",0,")))
    assert ([point.steps for point in curve], curve_remarks([curve])) == ([0, 131072, 160000], "")


def test_a_long_curve_is_thinned_and_an_empty_one_left_out(tmp_path):
    rows = "".join(f"{step},1,500,.5,.4,.6\n" for step in range(1, 5000))
    curve = curve_of(trained(tmp_path, METRICS + rows))
    assert 200 < len(curve) <= 300
    assert (curve[0].steps, curve[-1].steps) == (0, 4999)
    assert curve_of(trained(tmp_path, "other,columns\n1,2\n")) == []


def test_the_headline_claims_no_winner_that_the_verdicts_do_not(tmp_path):
    evaluate(tmp_path, "greedy", "casual", games=1000)
    assert "<h1>greedy beats casual</h1>" in (tmp_path / "report.html").read_text()
    evaluate(tmp_path, "greedy", "casual", "twin=greedy", games=1000)
    assert "<h1>No clear winner</h1>" in (tmp_path / "report.html").read_text()


def test_axes_run_between_round_numbers():
    assert Axis.over([-712, 0, 88], 1).ticks == [-800, -600, -400, -200, 0, 200]
    assert Axis.over([0], 1).ticks == [0, 1]
