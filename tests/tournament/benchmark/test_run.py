import json
from pathlib import Path

import numpy as np
import pytest

from tests.runs.helpers import tiny_run
from tests.tournament.benchmark.small import TASKS, small_protocol  # noqa: F401
from tests.tournament.evaluating import snapshot, write_player
from uno_agents import TextPlayer, benchmark, exploitability, load
from uno_agents.support import processes
from uno_agents.support.storage import file_hash, locked
from uno_agents.tournament.play import ChunkRunner
from uno_env import ScriptedPlayer, UnoError
from uno_env.actions import DRAW, PASS

ONLY_FOR_TWO = """
from uno_env import ScriptedPlayer

def Player(rules):
    assert rules.players == 2, "it was trained for two"
    return ScriptedPlayer("greedy")
"""
READS_ITS_STYLE = """
from uno_env import ScriptedPlayer

def Player(rules):
    return ScriptedPlayer(open("style.txt").read())
"""


@pytest.fixture
def played(monkeypatch):
    chunks, play = [], ChunkRunner.play
    monkeypatch.setattr(ChunkRunner, "play", lambda self, c: chunks.append(c) or play(self, c))
    return chunks


class Counting:
    """`greedy`, as an object whose state changes as it plays."""

    calls = 0

    def act(self, observations, masks, rng):
        self.calls += 1
        return ScriptedPlayer("greedy").act(observations, masks, rng)


class Hoarder:
    def act(self, observations, masks, rng):
        stalling = np.where(masks[:, DRAW], DRAW, PASS)
        return np.where(masks[:, DRAW] | masks[:, PASS], stalling, masks.argmax(axis=1))


def test_the_command_writes_a_card_that_its_own_command_repeats(uno):
    status, stdout, _ = uno("benchmark mine=greedy --out first")
    card = json.loads(Path("first/card.json").read_text())
    assert (status, card["format"], card["protocol"]["version"]) == (0, 1, 1)
    assert f"mine: score {card['score']:.1f} ({card['low']:.1f} to {card['high']:.1f})" in stdout
    assert [(each["task"], each["games"]) for each in card["tasks"]] == [
        (each.name, 200) for each in TASKS
    ]
    assert uno(f"{card['command'].removeprefix('uno ')} --out second")[0] == 0
    assert json.loads(Path("second/card.json").read_text())["tasks"] == card["tasks"]


def test_the_player_has_one_seat_or_one_team_and_each_task_its_own_deals(played):
    benchmark("greedy")
    assert [(each.lineup.sides[0], each.lineup.held) for each in played] == [
        ("greedy", held) for held in [(1, 1), (1, 3), (2, 2)]
    ]
    assert len({seed for each in played for seed in each.game_seeds().tolist()}) == 100 + 50 + 50


def test_neither_the_label_nor_the_form_of_a_player_changes_its_result():
    players = {"a": "greedy", "z": ScriptedPlayer("greedy"), "object": Counting()}
    first, *others = benchmark(players).players
    assert [each["tasks"] for each in others] == [first["tasks"]] * 2


def test_a_share_is_the_first_deals_and_the_card_says_so(played):
    card = benchmark("greedy", share="10%", latex=True)
    assert [each.deals for each in played] == [range(10), range(5), range(5)]
    whole = benchmark("greedy")
    assert card.high - card.low > 2 * (whole.high - whole.low)
    files = (card.folder / name for name in ("card.json", "card.html", "latex/scores.tex"))
    for text in (repr(card), *(file.read_text().replace("\\%", "%") for file in files)):
        assert "only the first 10% of its deals" in text
    assert "--share 0.1" in card.command
    assert "only" not in repr(whole)


def test_games_that_are_cut_off_are_lost():
    card = benchmark(Hoarder())
    assert card.tasks[0]["truncated"] > 0
    assert card.tasks[0]["win_rate"] == 0
    assert card.tasks[0]["score"] == pytest.approx(-100 * 0.35 / 0.45)
    assert "games cut off. A cut-off game is lost" in repr(card)


def test_it_resumes_after_ctrl_c_and_plays_only_new_players(played, monkeypatch):
    expected, play = benchmark("greedy", out="whole").tasks, ChunkRunner.play

    def interrupted(self, chunk):
        if chunk.lineup.has_partners:
            raise KeyboardInterrupt
        return play(self, chunk)

    with monkeypatch.context() as patch:
        patch.setattr(ChunkRunner, "play", interrupted)
        with pytest.raises(KeyboardInterrupt):
            benchmark("greedy", out="out")
    played.clear()
    assert benchmark("greedy", out="out").tasks == expected
    assert len(played) == 1
    card = benchmark(["greedy", "saver"], out="out")
    assert [each.lineup.sides[0] for each in played[1:]] == ["saver"] * 3
    assert (card.score, card.players[0]["tasks"]) == (None, expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name a player"),
        ("gredy", "Did you mean 'greedy'"),
        ("greedy --track game", "Did you mean 'games'"),
        ("greedy --share 10", "--share must be a number from"),
        ("greedy --track exact --share 0.5", "Leave out --share"),
        ("greedy --track exact --ray-address auto", "Leave out --ray-address"),
        ("saver --out out", "--drop greedy"),
        ("greedy=saver --out out", "--replace greedy"),
        ("greedy --out out --track exact", "other than a benchmark on the track exact"),
        ("greedy --out out --share 0.01", "already holds"),
        ("greedy --out out/card.json", "other than a benchmark"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(uno, words, message):
    if "--out" in words:
        benchmark("greedy", out="out", share=0.1)
    before = snapshot(Path())
    status, _, stderr = uno(f"benchmark {words}")
    assert (status, stderr.count("\n")) == (2, 1)
    assert message in stderr
    assert snapshot(Path()) == before


def test_no_card_is_replaced_by_that_of_another_prefix_grouping_or_smaller_share():
    benchmark("a=greedy", track="exact", out="exact")
    with pytest.raises(UnoError, match="--replace a"):
        benchmark("a=search:greedy", track="exact", out="exact")
    benchmark("greedy", track="positions", share=0.02, out="positions")
    with pytest.raises(UnoError, match=r"already holds a card with --share 0\.02"):
        benchmark("greedy", track="positions", share=0.01, out="positions")
    runs = [ScriptedPlayer("greedy"), ScriptedPlayer("casual")]
    alone, grouped = benchmark(runs, track="exact"), benchmark(group={"g": runs}, track="exact")
    assert alone.folder != grouped.folder


def test_runs_that_happen_to_agree_are_no_surer_than_one():
    card = benchmark(group={"same": [Counting(), ScriptedPlayer("greedy")]}, share=0.1)
    (group,), run = card.groups, card.players[0]
    for each in (group, group["iqm"]):
        assert each["high"] - each["low"] == pytest.approx(run["high"] - run["low"])


def test_a_player_is_replaced_or_dropped_on_request():
    benchmark(["a=greedy", "b=casual"], out="out", share=0.1)
    card = benchmark("a=saver", out="out", share=0.1, replace="a", drop="b")
    assert card.tasks == benchmark("saver", share=0.1).tasks


def test_a_folder_in_use_is_left_to_its_job():
    first = benchmark("greedy", share=0.1).folder
    with locked(first):
        assert benchmark("greedy", share=0.1).folder.name == f"{first.name}-2"


@pytest.mark.slow
@pytest.mark.usefixtures("forked_children")
def test_code_whose_data_changed_never_gets_the_old_score():
    Path("mine.py").write_text(READS_ITS_STYLE)
    Path("style.txt").write_text("greedy")
    old = benchmark("mine.py:Player")
    assert old.players[0]["sha256"] == file_hash(Path("mine.py"))
    assert {"file": "style.txt", "hash": file_hash(Path("style.txt"))} in old.players[0]["files"]
    Path("style.txt").write_text("casual")
    with pytest.raises(UnoError, match="--replace"):
        benchmark("mine.py:Player", out=old.folder)
    new = benchmark("mine.py:Player")
    assert new.tasks == benchmark("casual").tasks
    assert json.loads((old.folder / "card.json").read_text())["tasks"] == old.tasks


@pytest.mark.slow
@pytest.mark.usefixtures("forked_children")
def test_a_player_that_changes_between_tasks_gets_no_card(monkeypatch):
    Path("mine.py").write_text(READS_ITS_STYLE)
    Path("style.txt").write_text("greedy")
    play = ChunkRunner.play

    def play_and_change(self, chunk):
        result = play(self, chunk)
        Path("style.txt").write_text("casual")
        return result

    monkeypatch.setattr(ChunkRunner, "play", play_and_change)
    with pytest.raises(UnoError, match=r"changed after the benchmark began: .*style\.txt"):
        benchmark("mine.py:Player", out="out")
    assert not Path("out/card.json").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("forked_children")
def test_a_player_for_one_table_has_only_that_part_until_it_is_mended(uno):
    Path("mine.py").write_text(ONLY_FOR_TWO)
    status, stdout, stderr = uno("benchmark mine.py:Player --out out")
    (player,) = json.loads(Path("out/card.json").read_text())["players"]
    assert (status, player["score"], player["other"]["score"]) == (1, None, None)
    assert player["classic"]["score"] == benchmark("greedy").tasks[0]["score"]
    assert "In four, teams: mine.py:Player cannot sit at this table" in stderr
    assert "it was trained for two" in stderr
    assert "no score" in stdout
    status, _, stderr = uno("benchmark mine.py:Player --track positions --share 0.02")
    assert (status, "cannot sit at this table" in stderr) == (1, True)
    write_player(Path("mine.py"))
    assert uno("benchmark mine.py:Player --out out")[0] == 0


def test_a_fault_fails_the_task_or_is_counted():
    class Clumsy:
        def act(self, observations, masks, rng):
            return np.where(masks[:, DRAW], -1, masks.argmax(axis=1))

    failed = benchmark(Clumsy(), share=0.1)
    assert failed.score is None
    assert "illegal action" in failed.players[0]["faults"][0]["problem"]
    card = benchmark(Clumsy(), share=0.1, on_fault="forfeit")
    assert card.players[0]["lapses"]["forfeits"] == 60 - sum(e["wins"] for e in card.tasks)
    assert "forfeited" in card.notes[1]
    assert "--on-fault forfeit" in card.command


@pytest.mark.slow
def test_one_worker_serves_all_tasks_and_changes_no_result(monkeypatch, played):
    monkeypatch.setattr("uno_agents.tournament.entrants.FAST_CHUNK", 8)
    alone = benchmark("greedy", out="alone").tasks
    chunks, children = len(played), []
    monkeypatch.setattr("uno_agents.tournament.workers.pool.usable_cores", lambda: 2)

    def ready_child(*arguments):
        children.append(processes.Child(*arguments))
        assert children[-1].pipe.poll(120)
        return children[-1]

    monkeypatch.setattr("uno_agents.tournament.workers.cores.Child", ready_child)
    assert benchmark("greedy", out="shared").tasks == alone
    assert len(children) == 1
    assert children[0].exit_status() is not None
    assert len(played) - chunks <= chunks - 2 * len(TASKS)


def test_exact_is_the_exploitability():
    card = benchmark("greedy", track="exact")
    assert card.low == card.score == card.high == exploitability("greedy", "tiny")
    assert "exploitability 0.0643\n" in repr(card)
    failed = benchmark("search:greedy", track="exact")
    assert failed.score is None
    assert "cannot tell its chances" in failed.players[0]["faults"][0]["problem"]


def test_a_group_is_scored_over_its_runs():
    group = {"good": [ScriptedPlayer("greedy"), ScriptedPlayer("saver")]}
    card = benchmark("random", group=group)
    runs, (good,), (pair,) = card.players[1:], card.groups, card.comparisons
    first, second = (each["score"] for each in runs)
    assert (good["score"], good["seeds"]) == (pytest.approx((first + second) / 2), 2)
    assert good["high"] - good["score"] >= 12.7 * abs(first - second) / 2  # Student's t for two
    middle = np.sort([task["score"] for each in runs for task in each["tasks"]]).repeat(2)[3:9]
    assert good["iqm"]["score"] == pytest.approx(middle.mean())
    assert (good["profile"][0]["share"], good["profile"][-1]["share"]) == (1, 0)
    assert (pair["player"], pair["opponent"], pair["chance"]) == ("good", "random", 1)
    assert pair["difference"] == pytest.approx(good["score"] - card.players[0]["score"])
    assert benchmark(group=group).score == good["score"]


def test_where_lower_is_better_the_lower_score_wins():
    group = {"good": [ScriptedPlayer("greedy"), ScriptedPlayer("casual")]}
    card = benchmark("random", group=group, track="exact")
    (good,), (pair,) = card.groups, card.comparisons
    assert (pair["chance"], pair["difference"] < 0) == (1, True)
    assert 0 <= good["iqm"]["low"] < good["iqm"]["score"] < good["iqm"]["high"] <= 0.5
    worst = max(good["profile"], key=lambda point: point["threshold"])
    assert (worst["threshold"] >= good["score"], worst["share"]) == (True, 1)


def test_a_group_with_a_failed_run_has_no_score():
    card = benchmark(
        group={"mine": [ScriptedPlayer("greedy"), load("search:greedy", "tiny")]}, track="exact"
    )
    assert (card.score, card.groups[0]["iqm"]["score"], card.comparisons) == (None, None, [])


@pytest.mark.slow
def test_a_card_has_a_runs_hash_and_cost_and_a_group_needs_two_seeds(quick_reports):
    first = tiny_run("runs/a-0", threads=1, seed=3)
    second = tiny_run("runs/a-1", threads=1, seed=3, init=first.folder)
    own, tuned = benchmark([first, second], share=0.02).players
    assert own["sha256"] == file_hash(Path("runs/a-0/policy.safetensors"))
    expected = {"steps": first.steps, "seed": 3, "cores": 1, "device": "cpu", "init": None}
    assert own["training"].items() >= expected.items()
    assert "a-0" in tuned["training"]["init"]
    assert "whose training is not counted" in repr(benchmark(second, share=0.02))
    with pytest.raises(UnoError, match="share one training seed"):
        benchmark(group=["a=runs/a-*"])


@pytest.mark.slow
def test_a_text_player_hears_its_calls_first_and_its_card_counts_them(capsys):
    card = benchmark(TextPlayer(lambda _: "no idea", concurrency=1), share=0.01)
    (player,) = card.players
    assert capsys.readouterr().err.startswith("Expect about")
    assert player["usage"]["calls"] == 2 * player["lapses"]["random_moves"] > 0
    assert f"{player['usage']['calls']:,} calls" in repr(card)
    assert "moved at random" in card.notes[1]


@pytest.mark.slow
def test_positions_are_graded_and_players_compared():
    card = benchmark(["greedy", "random"], track="positions", share=0.1)
    greedy, random = card.players
    assert greedy["low"] < greedy["score"] == pytest.approx(np.mean(greedy["losses"]))
    assert sum(each["positions"] for each in greedy["tasks"]) == greedy["positions"]
    assert card.verdicts[0]["difference"] == pytest.approx(abs(random["score"] - greedy["score"]))
    assert "model-labelled" in repr(card)
    assert "first 10% of its positions" in repr(card)
