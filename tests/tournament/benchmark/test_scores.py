import numpy as np
import pytest

from tests.tournament.benchmark.small import TASKS
from uno_agents.tournament.benchmark.games import scores_of
from uno_agents.tournament.benchmark.protocol import PROTOCOL
from uno_agents.tournament.benchmark.track import weighted_sum
from uno_agents.tournament.counts import Counts


def counts_of(deals_by_wins):
    """Counts in which the player won 0, 1, ... games on so many deals."""
    histogram, seats = np.array(deals_by_wins), len(deals_by_wins) - 1
    wins = np.zeros((1, 2, seats), int)
    wins[0, :, 0] = histogram @ np.arange(seats + 1), histogram[::-1] @ np.arange(seats + 1)
    unused = dict.fromkeys(Counts.__dataclass_fields__)
    known = {"deals": histogram.sum(keepdims=True), "wins": wins, "deals_by_wins": [histogram]}
    return Counts(**unused | known)


def test_the_score_is_the_mean_of_the_scaled_win_rates():
    two, four, teams = TASKS  # their anchors are 0.35 and 0.8, 0.25 and 0.4, 0.4 and 0.7
    counts = {two: counts_of([0, 4, 6]), four: counts_of([0, 9, 0, 0, 0])}
    result = scores_of(TASKS, counts | {teams: counts_of([0, 0, 8, 2, 0])})
    assert [each["score"] for each in result["tasks"]] == pytest.approx([100, 0, 50])
    scores = [result["score"], result["classic"]["score"], result["other"]["score"]]
    assert scores == pytest.approx([50, 100, 25])
    unfinished = scores_of(TASKS, counts)
    assert (unfinished["score"], unfinished["classic"]) == (None, result["classic"])


def test_a_difference_takes_the_opposite_end_of_the_second_interval():
    first, second = {"score": 10, "low": 7, "high": 15}, {"score": 4, "low": -8, "high": 8}
    assert weighted_sum([first, second], [1, -1]) == (6, 6 - 5, 6 + 13)


@pytest.mark.parametrize("games_alike", [False, True])
@pytest.mark.parametrize("share", [0.0005, 1])
def test_the_interval_covers_the_true_score(share, games_alike):
    """A player half-way between the anchors, whose games on a deal are independent or all alike."""
    rng, covered, trials = np.random.default_rng(0), 0, 200
    for _ in range(trials):
        counts = {}
        for task in PROTOCOL.tasks:
            seats, rate = task.rules.players, np.mean(task.anchors)
            chances = np.array([1 - rate, *[0] * (seats - 1), rate])
            if not games_alike:
                chances = np.polynomial.polynomial.polypow([1 - rate, rate], seats)
            counts[task] = counts_of(rng.multinomial(task.games_for(share) // seats, chances))
        result = scores_of(PROTOCOL.tasks, counts)
        covered += result["low"] <= 50 <= result["high"]
    assert 0.92 <= covered / trials <= (0.985 if share == 1 else 1)


def test_the_half_width_is_under_two_points_at_the_noisiest_win_rates():
    counts = {}
    for task in PROTOCOL.tasks:  # at four seats, a rate far above any player's
        seats, teams = task.rules.players, task.rules.teams
        rate = 0.5 if teams < 4 else 0.35
        # Partners meet each deal twice in the same seats, and may play both games alike.
        chances = np.zeros(seats + 1)
        chances[:: seats // teams] = np.polynomial.polynomial.polypow([1 - rate, rate], teams)
        counts[task] = counts_of(np.rint(chances * task.games / seats).astype(int))
    result = scores_of(PROTOCOL.tasks, counts)
    assert max(result["high"] - result["score"], result["score"] - result["low"]) < 1.9
