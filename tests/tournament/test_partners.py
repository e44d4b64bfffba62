import io

import gymnasium
import numpy as np
import pytest

import uno_env
from tests.runs.helpers import learner_for, tiny_plan
from tests.tournament.evaluating import evaluate, write_player
from uno_agents import load, read_records, win_rate
from uno_agents.algorithms.episodes import Payouts
from uno_env import GameBatch, Rules

TEAMS = Rules(players=4, scoring="partners")
FLAGS = "--set", "scoring=partners"


@pytest.mark.slow
@pytest.mark.parametrize("players", [4, 6])
def test_results_are_those_of_the_recorded_teams(tmp_path, players):
    words = "greedy", "casual", "--mixed", "--latex", *FLAGS, "--set", "hand_size=2"
    run = evaluate(tmp_path, *words, players=players, games=24, record=24)
    teams, seats = {}, {}
    for entry in run.results["recordings"]:
        for record in read_records(tmp_path / entry["records"]):
            *_, end = record.positions()
            for first in range(2):
                team, rivals = sorted(record.players[first::2]), set(record.players[1 - first :: 2])
                if len(rivals) == 1 and set(team) != rivals:
                    teams.setdefault((*team, *rivals), []).append(first in end.winners)
                if "teams" not in entry and team[0] == "greedy":
                    seats.setdefault(first, []).append(first in end.winners)
    size, matchup = players // 2, run.matchup("greedy", "casual")
    assert (matchup["games"], matchup["wins"]) == (24, sum(teams[("greedy",) * size + ("casual",)]))
    by_seat = [each["win_rate"] for each in run.results["seats"] if each["player"] == "greedy"]
    assert by_seat == pytest.approx([np.mean(seats[seat % 2]) for seat in range(players)])
    (entry,) = (
        e
        for e in run.results["partnerships"]
        if (e["player"], e["partner"]) == ("greedy", "casual")
    )
    mixed = ("casual",) * (size - 1) + ("greedy",)
    assert entry["wins"] == sum(teams[(*mixed, "greedy")] + teams[(*mixed, "casual")])
    assert {each["games"] for each in run.results["partnerships"]} == {48}
    assert "Beside each partner" in run.stdout
    assert "Beside each partner" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "partners.csv").exists()
    assert (tmp_path / "latex/partners.tex").exists()


@pytest.mark.usefixtures("forked_children")
def test_a_forfeit_goes_to_the_other_team_also_beside_a_stranger(tmp_path):
    bad = write_player(tmp_path / "mine.py", "return None")
    run = evaluate(
        tmp_path / "out",
        f"bad={bad}",
        "casual",
        "--mixed",
        *FLAGS,
        players=4,
        games=8,
        on_fault="forfeit",
    )
    rates = {(e["player"], e["partner"]): e for e in run.results["partnerships"]}
    assert rates["casual", "bad"]["forfeits"] == 16 - rates["casual", "bad"]["wins"] >= 8
    assert run.matchup("bad", "casual")["wins"] == 0


@pytest.mark.slow
def test_equal_teams_win_half_and_search_plays_for_its_team():
    greedy = load("greedy")
    assert win_rate(greedy, greedy, TEAMS, 4000).rate == pytest.approx(0.5, abs=0.03)
    assert win_rate(load("search@16:casual", TEAMS), load("random"), TEAMS, 8).rate > 0.5


@pytest.mark.parametrize("reward", ["win", "points", "shaped"])
def test_partners_are_paid_alike_and_the_table_sums_to_zero(reward):
    batch, rng, paid = (
        GameBatch(TEAMS, 20, 0, reward=reward, target_score=100),
        np.random.default_rng(0),
        0,
    )
    for _ in range(300):
        rewards, _ = batch.step(load("greedy").act(*batch.observe(), rng))
        assert (rewards == rewards[:, :1] * [1, -1, 1, -1]).all()
        paid += abs(rewards).sum()
    assert paid > 0


@pytest.mark.parametrize("view", ["raw", "canonical"])
def test_only_these_tables_spaces_grow_and_the_learner_wins_with_its_team(view):
    env, usual = (gymnasium.make("uno_env/Uno-v0", rules=e, view=view) for e in (TEAMS, "classic"))
    assert (env.observation_space.high != usual.observation_space.high).sum() == 1
    assert uno_env.env(TEAMS).state_space != uno_env.env().state_space
    for seed in range(12):
        (_, info), is_over = env.reset(seed=seed), False
        while not is_over:
            observation, reward, is_over, _, info = env.step(info["action_mask"].argmax())
        assert env.observation_space.contains(observation)
        assert info["is_success"] == (reward == 1) == (info["seat"] in env.unwrapped.game.winners)


def test_a_learner_holds_its_whole_team_and_shares_its_wins():
    games = learner_for(
        tiny_plan(rules=TEAMS.to_dict(), opponents=("greedy",))
    ).driver.trainer.games[0]
    steps, rng = set(), np.random.default_rng(0)
    for _ in range(20):
        steps |= set((games.batch.to_move - np.arange(32)) % 4)
        games.step(games.batch.observe()[1].argmax(axis=1), rng)
    assert steps == {0, 2}
    payouts, row = (
        Payouts([Rules.resolve(TEAMS, target_score=500)], np.zeros(1, int)),
        np.zeros(1, int),
    )
    assert payouts.of_games(row, np.array([3])).tolist() == [[0, 0.5, 0, 0.5]]
    shares = payouts.of_rounds(row, np.array([[0.5, -0.5, 0.5, -0.5]]))
    assert shares.tolist() == [[0.375, 0.125, 0.375, 0.125]]


def test_a_person_plays_beside_a_partner(uno, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 500))
    status, output, _ = uno(
        "play greedy --players 4 --set scoring=partners --seed 0 --record g.jsonl"
    )
    assert (status, "greedy #2 (partner)" in output, "for the team!" in output) == (0, True, True)
    assert uno("replay g.jsonl --coach champion")[0] == 0
