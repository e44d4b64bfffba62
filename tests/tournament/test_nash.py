import csv
import itertools

import numpy as np
import pytest
from scipy import stats

import uno_agents
from tests.tournament.evaluating import evaluate, write_player
from uno_agents.players.player import Player
from uno_agents.tournament.nash import clear_cycles, max_entropy_nash, nash_averages
from uno_agents.tournament.play import ChunkRunner
from uno_agents.tournament.statistics import judge
from uno_env import ScriptedPlayer

RPS = {"ab": 0.1, "bc": 0.1, "ca": 0.1}


def verdicts(edges, unclear=()):
    """Verdicts from `{"ab": the edge of a over b}`."""
    return [
        {"player": pair[0], "opponent": pair[1], "edge": edge}
        | {"verdict": "not distinguishable" if pair in unclear or not edge else "better"}
        for pair, edge in edges.items()
    ]


def random_games(count, most_players):
    """Antisymmetric tables with many ties and clones, whose equilibria are seldom unique."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        size = rng.integers(2, most_players + 1)
        kinds = rng.integers(size, size=size)
        upper = np.triu(rng.integers(-2, 3, (size, size)) * (rng.random((size, size)) < 0.7), 1)
        yield (upper - upper.T)[np.ix_(kinds, kinds)] / 10


@pytest.mark.parametrize(
    ("edges", "weights", "averages"),
    [
        ({"ab": 0.1}, [1, 0], [0, -0.1]),
        ({"ab": 0}, [1 / 2, 1 / 2], [0, 0]),
        ({"ab": 0, "bc": 0, "ca": 0}, [1 / 3] * 3, [0] * 3),
        ({"ab": 0.5, "bc": 0.5, "ac": 0.5}, [1, 0, 0], [0, -0.5, -0.5]),
        ({"ab": 1e-9, "bc": 0.5, "ac": 0.5}, [1, 0, 0], [0, 0, -0.5]),
        (RPS, [1 / 3] * 3, [0] * 3),
        # Each weight is in proportion to the edge between the other two.
        ({"ab": 0.1, "bc": 0.2, "ca": 0.3}, [2 / 6, 3 / 6, 1 / 6], [0] * 3),
        # d is a clone of c. They share its weight, and no average moves.
        (RPS | {"bd": 0.1, "da": 0.1, "cd": 0}, [1 / 3, 1 / 3, 1 / 6, 1 / 6], [0] * 4),
        # d beats a by much, and so has the best mean edge, but it loses to the mix.
        (RPS | {"da": 0.11, "bd": 0.06, "cd": 0.08}, [1 / 3] * 3 + [0], [0, 0, 0, -0.01]),
        # b ties with a, and still has no weight, since c would gain by any.
        ({"ab": 0, "ac": 0, "cb": 0.1}, [1 / 2, 0, 1 / 2], [0, -0.05, 0]),
        # a and b tie, and c would beat any mix with over a quarter of b.
        ({"ab": 0, "ac": 0.1, "cb": 0.3}, [3 / 4, 1 / 4, 0], [0, 0, 0]),
    ],
)
def test_games_worked_by_hand(edges, weights, averages):
    labels = list("abcd"[: len(weights)])
    rows = sorted(nash_averages(labels, verdicts(edges)), key=lambda row: row["player"])
    assert [row["weight"] for row in rows] == pytest.approx(weights, abs=2e-6)
    assert [row["nash_average"] for row in rows] == pytest.approx(averages, abs=2e-6)


def test_there_are_no_averages_unless_all_pairs_met():
    assert nash_averages(list("abc"), verdicts({"ab": 0.1, "bc": 0.1})) == []


def test_nobody_beats_the_weights_and_the_order_of_the_players_does_not_matter():
    for payoffs in random_games(40, 64):
        weights = max_entropy_nash(payoffs)
        assert (payoffs @ weights).max() < 1e-8
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)
        assert max_entropy_nash(payoffs[::-1, ::-1])[::-1] == pytest.approx(weights, abs=1e-5)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_open_spiel_finds_the_same_weights_and_averages():
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python.algorithms.nash_averaging import nash_averaging

    for payoffs in random_games(30, 9):
        theirs, averages = nash_averaging(pyspiel.create_matrix_game(payoffs, -payoffs))
        weights = max_entropy_nash(payoffs)
        assert weights == pytest.approx(theirs.ravel(), abs=1e-3)
        assert payoffs @ weights == pytest.approx(averages.ravel(), abs=1e-4)


def test_a_cycle_needs_every_link_to_be_clear():
    labels, edges = list("abc"), {"ab": 0.1, "bc": 0.2, "ca": 0.3}
    assert clear_cycles(labels, verdicts(edges)) == [{"players": labels, "edges": [0.1, 0.2, 0.3]}]
    assert clear_cycles(labels, verdicts(edges, unclear=["ca"])) == []
    assert clear_cycles(labels, verdicts({"ab": 0.1, "bc": 0.1, "ac": 0.1})) == []


def test_each_player_gets_its_shortest_cycle_however_long():
    ring = {"ab": 0.1, "bc": 0.1, "cd": 0.1, "da": 0.1, "ac": 0, "bd": 0}
    for edges, cycles in ((ring, ["abcd"]), (ring | {"ac": 0.1}, ["abcd", "acd"])):
        found = clear_cycles(list("abcd"), verdicts(edges))
        assert ["".join(each["players"]) for each in found] == cycles


def test_noise_among_many_equal_players_makes_no_cycles():
    labels, rng = list("abcdefghijklmnopqrstuvwxyz"), np.random.default_rng(0)
    pairs, named = list(itertools.combinations(labels, 2)), {"corrected": 0, "uncorrected": 0}
    for _ in range(40):
        scores = rng.normal(size=len(pairs))
        edges = {
            pair[:: 1 if z > 0 else -1]: abs(z) / 100 for pair, z in zip(pairs, scores, strict=True)
        }
        p_values = 2 * stats.norm.sf(abs(scores))
        entries = verdicts(
            edges, {pair for pair, p in zip(edges, p_values, strict=True) if p > 0.05}
        )
        named["uncorrected"] += bool(clear_cycles(labels, entries))
        entries = [each | {"p_value": p} for each, p in zip(entries, p_values, strict=True)]
        judge(entries)
        named["corrected"] += bool(clear_cycles(labels, entries))
    assert named["corrected"] == 0 < named["uncorrected"]


def test_a_tournament_names_its_cycle_wherever_it_gives_the_weights(tmp_path, monkeypatch):
    def play(runner, chunk, usual=ChunkRunner.play):
        """Let `greedy` play for the side that wins at rock, paper, scissors."""
        sides = chunk.lineup.sides
        wins = " ".join(sides) in "rock scissors paper rock"
        for label, name in zip(sides, ("greedy", "random")[:: 1 if wins else -1], strict=True):
            runner.players[label] = Player(ScriptedPlayer(name))
        return usual(runner, chunk)

    monkeypatch.setattr(ChunkRunner, "play", play)
    players = (f"{label}=greedy" for label in ("rock", "paper", "scissors"))
    run = evaluate(tmp_path, *players, "--latex", games=200)
    assert [row["weight"] for row in run.results["nash"]] == pytest.approx([1 / 3] * 3, abs=0.02)
    (cycle,) = run.results["cycles"]
    assert " ".join(cycle["players"]) in "rock scissors paper rock scissors"
    files = ("report.html", "nash.csv", "latex/nash.tex")
    for text in (run.stdout, *((tmp_path / name).read_text() for name in files)):
        assert "which ratings hide: {} beats {}".format(*cycle["players"]) in text


@pytest.mark.parametrize(
    "table", [{}, {"players": 4, "set": {"scoring": "partners"}, "mixed": True}]
)
def test_the_best_of_a_ladder_has_all_the_weight(tmp_path, table):
    results = uno_agents.evaluate(["random", "greedy"], games=200, threads=1, out=tmp_path, **table)
    (verdict,) = results.verdicts
    assert results.nash == [
        {"player": "greedy", "weight": 1, "nash_average": 0},
        {"player": "random", "weight": 0, "nash_average": pytest.approx(-verdict["edge"])},
    ]
    assert results.cycles == []
    assert "rest on noise" not in repr(results)
    with (tmp_path / "nash.csv").open(newline="") as stream:
        assert [row["weight"] for row in csv.DictReader(stream)] == ["1.0", "0.0"]


def test_weights_that_rest_on_noise_say_so(tmp_path):
    assert "weights may rest on noise" in evaluate(tmp_path, "greedy", "saver", games=20).stdout


def test_a_table_of_three_has_no_weights(tmp_path):
    run = evaluate(tmp_path, "greedy", "casual", players=3, games=3)
    assert run.results["nash"] == run.results["cycles"] == []
    assert "Nash" not in run.stdout
    assert not (tmp_path / "nash.csv").exists()


@pytest.mark.usefixtures("forked_children")
def test_a_player_that_failed_is_left_out(tmp_path):
    bad = write_player(tmp_path / "bad.py", "1 / 0")
    run = evaluate(tmp_path / "out", f"bad={bad}", "greedy", "random", games=40)
    assert [(e["player"], e["weight"]) for e in run.results["nash"]] == [
        ("greedy", 1),
        ("random", 0),
    ]
